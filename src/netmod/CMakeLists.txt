# The target mpich-netmod: MPICH configured --with-farside, installed in mpich/ of the build tree.
# MPICH itself is compiled once, into a cache; after that a change costs one link.

if(DEFINED ENV{XDG_CACHE_HOME})
  set(default_cache $ENV{XDG_CACHE_HOME}/farside)
else()
  set(default_cache $ENV{HOME}/.cache/farside)
endif()
set(FARSIDE_CACHE ${default_cache} CACHE PATH "Where builds of MPICH and of its tests are kept")
set(FARSIDE_MPICH_SOURCE "" CACHE PATH "MPICH's tarball or directory; by default, Debian's 4.2.1")
set(FARSIDE_MPICH_OPTIONS "" CACHE STRING "More options for MPICH's configure, as a list")
set(FARSIDE_YAKSA_NESTING 1 CACHE STRING
    "The depth of datatypes for which MPICH's engine gets kernels; empty for MPICH's own, 3")
find_program(FARSIDE_HYDRA mpiexec.hydra DOC "MPICH's launcher; it is built if there is none")

set(prefix ${PROJECT_BINARY_DIR}/mpich)
set(process_manager hydra)
set(hydra "")
if(FARSIDE_HYDRA)
  set(process_manager none)
  set(hydra ${FARSIDE_HYDRA})
endif()
pkg_get_variable(ucx_prefix ucx prefix)
if(UCX_ROOT)
  set(ucx_prefix ${UCX_ROOT})
endif()
set(options
    --with-device=ch4:ucx --with-ucx=${ucx_prefix} --with-hwloc --with-pm=${process_manager}
    --enable-fast=O2,ndebug --enable-fortran=all --disable-static --disable-doc
    "--with-custom-version-string= with farside" "MPICHLIB_CFLAGS=-w -fno-semantic-interposition"
    FFLAGS=-fallow-argument-mismatch FCFLAGS=-fallow-argument-mismatch ${FARSIDE_MPICH_OPTIONS})
# MPICH turns a GPU on when it finds the headers, and then fails if the compiler is missing.
foreach(gpu_and_compiler "cuda;nvcc" "hip;hipcc")
  list(POP_FRONT gpu_and_compiler gpu compiler)
  find_program(FARSIDE_${compiler} ${compiler})
  if(NOT FARSIDE_${compiler} AND NOT FARSIDE_MPICH_OPTIONS MATCHES "-${gpu}")
    list(APPEND options --without-${gpu})
  endif()
endforeach()

# A cache entry is named after everything that MPICH's own objects and makefile depend on.
get_property(translation GLOBAL PROPERTY FARSIDE_MPI_SOURCES)
file(GLOB glue CONFIGURE_DEPENDS *.c)
file(GLOB headers CONFIGURE_DEPENDS *.h ../mpi/*.h ${PROJECT_SOURCE_DIR}/include/farside/*.h)
file(GLOB recipe CONFIGURE_DEPENDS add_to_mpich.py module/*.*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipe})
execute_process(COMMAND gfortran -dumpfullversion OUTPUT_VARIABLE gcc_version ERROR_QUIET)
string(REPLACE ${PROJECT_SOURCE_DIR} "" key "${glue} ${translation}")
string(APPEND key "${FARSIDE_MPICH_SOURCE} ${options} ${FARSIDE_YAKSA_NESTING} ${gcc_version}")
foreach(file IN LISTS recipe)
  file(SHA256 ${file} hash)
  string(APPEND key ${hash})
endforeach()
string(SHA256 key "${key}")
string(SUBSTRING ${key} 0 12 key)
set(entry ${FARSIDE_CACHE}/mpich-${key})

# As much of an installation as --with-farside looks at.
set(staged ${CMAKE_CURRENT_BINARY_DIR}/farside)
farside_write_pkg_config(${staged}/lib/pkgconfig/farside.pc ../.. lib include)
add_custom_command(
  OUTPUT ${prefix}/lib/libmpi.so ${PROJECT_BINARY_DIR}/mpich-compile-flags
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:farside> ${staged}/lib
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/include ${staged}/include
  COMMAND ${CMAKE_COMMAND} -E env SOURCE=${FARSIDE_MPICH_SOURCE} HYDRA=${hydra}
          YAKSA_NESTING=${FARSIDE_YAKSA_NESTING} ${CMAKE_CURRENT_SOURCE_DIR}/build-mpich ${entry}
          ${staged} ${prefix} ${options}
  COMMAND ${CMAKE_COMMAND} -E touch ${prefix}/lib/libmpi.so
  DEPENDS farside ${glue} ${translation} ${headers} ${recipe}
  COMMENT "Building MPICH in ${entry}"
  USES_TERMINAL VERBATIM)
add_custom_target(mpich-netmod DEPENDS ${prefix}/lib/libmpi.so)

# MPICH's build shows no warnings, so this compiles the module with ours, and for clang-tidy.
add_library(mpich-module OBJECT EXCLUDE_FROM_ALL ${glue})
add_dependencies(mpich-module mpich-netmod)
set_target_properties(mpich-module PROPERTIES C_EXTENSIONS ON)
target_include_directories(mpich-module PRIVATE ${PROJECT_SOURCE_DIR}/src
                                                ${PROJECT_SOURCE_DIR}/include)
target_compile_options(mpich-module PRIVATE @${PROJECT_BINARY_DIR}/mpich-compile-flags)

if(FARSIDE_INSTALL)
  set(home ${CMAKE_INSTALL_DATADIR}/farside/src)
  install(DIRECTORY ./ DESTINATION ${home}/netmod FILES_MATCHING REGEX "/module/|\\.[ch]$")
  install(DIRECTORY ../mpi DESTINATION ${home} FILES_MATCHING PATTERN *.[ch] PATTERN portable EXCLUDE)
  install(FILES ../base/compiler.h ../base/mutex.h DESTINATION ${home}/base)
  install(PROGRAMS add_to_mpich.py DESTINATION ${home}/netmod)
  file(RELATIVE_PATH script ${CMAKE_INSTALL_FULL_BINDIR}
       ${CMAKE_INSTALL_FULL_DATADIR}/farside/src/netmod/add_to_mpich.py)
  file(CREATE_LINK ${script} ${CMAKE_CURRENT_BINARY_DIR}/farside-add-to-mpich SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/farside-add-to-mpich TYPE BIN)
endif()
