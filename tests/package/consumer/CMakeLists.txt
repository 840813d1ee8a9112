# Someone else's project, which uses an installed farside or, given a URL, fetches it.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

if(GIT_URL)
  set(watched CMAKE_C_FLAGS CMAKE_BUILD_TYPE CMAKE_C_STANDARD CMAKE_POSITION_INDEPENDENT_CODE
              CMAKE_LIBRARY_OUTPUT_DIRECTORY BUILD_SHARED_LIBS BUILD_TESTING)
  foreach(variable IN LISTS watched)
    set(before_${variable} "${${variable}}")
  endforeach()

  include(FetchContent)
  FetchContent_Declare(farside GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(farside)

  foreach(variable IN LISTS watched)
    if(NOT "${${variable}}" STREQUAL "${before_${variable}}")
      message(FATAL_ERROR "farside changed its parent's ${variable} to ${${variable}}")
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY ${farside_SOURCE_DIR} SUBDIRECTORIES)
  if(folders MATCHES "-src/(tests|docs|src/tools)")
    message(FATAL_ERROR "farside builds more than its library: ${folders}")
  endif()
else()
  find_package(farside 1.0 REQUIRED)
endif()

foreach(library farside shared)
  add_executable(c_${library} ../../../docs/examples/hello.c)
  add_executable(cxx_${library} hello.cpp)
  target_link_libraries(c_${library} PRIVATE farside::${library})
  target_link_libraries(cxx_${library} PRIVATE farside::${library})
endforeach()

# The archive is meant to end up inside a shared library, such as an MPI.
add_library(embedding SHARED ../../../docs/examples/hello.c)
target_link_libraries(embedding PRIVATE farside::farside)
target_link_options(embedding PRIVATE LINKER:--no-undefined)
