cmake_minimum_required(VERSION 3.22)
project(farside VERSION 1.0.0 DESCRIPTION "One-sided communication over UCX" LANGUAGES C)

option(FARSIDE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FARSIDE_WERROR "Treat compiler warnings as errors" OFF)
set(FARSIDE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(GNUInstallDirs)

add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla>")
if(FARSIDE_WERROR)
  add_compile_options(-Werror)
endif()
if(FARSIDE_SANITIZE)
  add_compile_options(-fsanitize=${FARSIDE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${FARSIDE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UCX REQUIRED IMPORTED_TARGET ucx>=1.13)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)

# The library's code with its internals still visible, and without libucp: unit tests link it
# against a fake. Each folder adds its own sources.
add_library(farside_objects OBJECT)
set_target_properties(farside_objects PROPERTIES C_VISIBILITY_PRESET hidden)
target_include_directories(farside_objects PUBLIC include src . ${UCX_INCLUDE_DIRS})
target_link_libraries(farside_objects PUBLIC PkgConfig::HWLOC Threads::Threads ${CMAKE_DL_LIBS})

add_library(farside STATIC $<TARGET_OBJECTS:farside_objects>)
target_include_directories(farside PUBLIC include)
target_link_libraries(farside PUBLIC PkgConfig::UCX PkgConfig::HWLOC Threads::Threads
                                     ${CMAKE_DL_LIBS})

foreach(folder src/base src/layout gpu src/net rma src/launch src/tools src/mpi src/pmpi src/netmod)
  add_subdirectory(${folder})
endforeach()

if(FARSIDE_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  foreach(folder fakes/ucp fakes/gpu unit/layout unit/rma unit/gpu system gpu exchange tools mpi
                 netmod)
    add_subdirectory(tests/${folder})
  endforeach()
endif()
