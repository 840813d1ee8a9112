# How farside's code is compiled. All of it is scoped to this folder, so a parent project is unaffected.

include(CheckCCompilerFlag)

get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT CMAKE_BUILD_TYPE AND NOT multi_config)
  if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  elseif(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
    add_compile_options(-O2)
  endif()
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# An installed farside keeps using the UCX that it was built against.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wvla>")
if(FARSIDE_WERROR)
  add_compile_options(-Werror)
endif()

# Position-independent code need not be slower: calls to UCX skip the PLT, and one public function
# may inline another. The TLS model stays general, because Python loads an MPI with dlopen.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fno-plt>")
check_c_compiler_flag(-fno-semantic-interposition FARSIDE_HAVE_NO_INTERPOSITION)
if(FARSIDE_HAVE_NO_INTERPOSITION)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fno-semantic-interposition>")
endif()

if(FARSIDE_SANITIZE)
  add_compile_options(-fsanitize=${FARSIDE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FARSIDE_SANITIZE})
endif()
