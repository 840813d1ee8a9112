cmake_minimum_required(VERSION 3.22)

# The version is written down once, in the public header.
file(STRINGS include/farside/version.h version_lines REGEX "^#define FARSIDE_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_numbers "${version_lines}")
list(JOIN version_numbers . version)
project(farside VERSION ${version} DESCRIPTION "One-sided communication over UCX" LANGUAGES C)

option(FARSIDE_PROGRAMS "Build the tools, the preload libraries and the examples"
       ${PROJECT_IS_TOP_LEVEL})
set(FARSIDE_TESTS AUTO CACHE STRING "Build the tests: ON, OFF, or AUTO for wherever CMocka is")
option(FARSIDE_INSTALL "Add farside to the install target" ${PROJECT_IS_TOP_LEVEL})
option(FARSIDE_WERROR "Treat compiler warnings as errors" OFF)
set(FARSIDE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
if(FARSIDE_TESTS STREQUAL "AUTO" AND NOT FARSIDE_PROGRAMS)
  set(FARSIDE_TESTS OFF)
elseif(FARSIDE_TESTS AND NOT FARSIDE_PROGRAMS)
  message(FATAL_ERROR "FARSIDE_TESTS needs FARSIDE_PROGRAMS: turn one off or the other on.")
endif()

include(GNUInstallDirs)
include(cmake/Choice.cmake)
include(cmake/Flags.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

if(FARSIDE_TESTS)
  enable_testing()
endif()

foreach(folder src/base src/layout gpu src/net rma src/launch)
  add_subdirectory(${folder})
endforeach()
include(cmake/Exchange.cmake)

if(FARSIDE_PROGRAMS)
  foreach(folder src/tools src/mpi src/pmpi src/osc src/netmod docs)
    add_subdirectory(${folder})
  endforeach()
endif()

if(FARSIDE_TESTS)
  foreach(folder fakes/ucp fakes/gpu fakes/collective fakes/xpmem unit/base unit/layout unit/rma
                 unit/gpu fuzz sim system exchange gpu tools mpi netmod package docs)
    add_subdirectory(tests/${folder})
  endforeach()
endif()

if(FARSIDE_INSTALL)
  include(cmake/Install.cmake)
endif()
