# What the library and its tests need. Optional dependencies are found by the folders that use them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# farside_require(PREFIX MODULE DEBIAN_PACKAGE): defines PkgConfig::PREFIX, or says what to install.
function(farside_require prefix module package)
  pkg_check_modules(${prefix} IMPORTED_TARGET ${module})
  if(NOT ${prefix}_FOUND)
    message(FATAL_ERROR "pkg-config does not find ${module}. On Debian and Ubuntu it is in "
                        "${package}; elsewhere, add its prefix to CMAKE_PREFIX_PATH.")
  endif()
endfunction()

# UCX_ROOT names the prefix of UCX alone, whatever else is installed there.
function(farside_require_ucx)
  if(UCX_ROOT)
    if(NOT EXISTS ${UCX_ROOT}/include/ucp/api/ucp.h)
      message(FATAL_ERROR "UCX_ROOT is ${UCX_ROOT}, which has no include/ucp/api/ucp.h.")
    endif()
    set(saved_path "$ENV{PKG_CONFIG_PATH}")
    set(ENV{PKG_CONFIG_PATH} "${UCX_ROOT}/lib/pkgconfig:${UCX_ROOT}/lib64/pkgconfig:${saved_path}")
  endif()
  if(NOT "${UCX_ROOT}" STREQUAL "${FARSIDE_FOUND_UCX_ROOT}")
    foreach(cached UCX_FOUND pkgcfg_lib_UCX_ucp pkgcfg_lib_UCX_uct pkgcfg_lib_UCX_ucs
                   pkgcfg_lib_UCX_ucm)
      unset(${cached} CACHE)
    endforeach()
    set(FARSIDE_FOUND_UCX_ROOT "${UCX_ROOT}" CACHE INTERNAL "")
  endif()
  farside_require(UCX ucx>=1.13 libucx-dev)
  if(UCX_ROOT)
    set(ENV{PKG_CONFIG_PATH} "${saved_path}")
  endif()
endfunction()

farside_require_ucx()
farside_require(HWLOC hwloc>=2 libhwloc-dev)
if(FARSIDE_TESTS)
  pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
  if(NOT CMOCKA_FOUND AND FARSIDE_TESTS STREQUAL "AUTO")
    message(STATUS "The tests are left out: they need CMocka (libcmocka-dev)")
    set(FARSIDE_TESTS OFF)
  elseif(NOT CMOCKA_FOUND)
    message(FATAL_ERROR "The tests need CMocka (libcmocka-dev). Install it, or configure with "
                        "-DFARSIDE_TESTS=OFF.")
  endif()
endif()
if(FARSIDE_TESTS)
  find_package(Python3 3.10 COMPONENTS Interpreter)
  if(NOT Python3_FOUND)
    message(STATUS "No Python 3.10: the tests that are written in it are left out")
  endif()
endif()
