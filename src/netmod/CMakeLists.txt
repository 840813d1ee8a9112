# The target mpich-netmod: MPICH 4.0.2 with farside as its RMA, installed in mpich/ of the build tree.
# MPICH itself is compiled once, into a cache; only the glue and the final link belong to this tree.

if(DEFINED ENV{XDG_CACHE_HOME})
  set(default_cache $ENV{XDG_CACHE_HOME}/farside)
else()
  set(default_cache $ENV{HOME}/.cache/farside)
endif()
set(FARSIDE_CACHE ${default_cache} CACHE PATH "Where builds of MPICH and of its tests are kept")
set(FARSIDE_MPICH_SOURCE "" CACHE PATH "MPICH 4.0.2's tarball or directory; by default, Debian's")
find_program(FARSIDE_HYDRA mpiexec.hydra DOC "MPICH's launcher; it is built if there is none")

set(prefix ${PROJECT_BINARY_DIR}/mpich)
set(process_manager hydra)
if(FARSIDE_HYDRA)
  set(process_manager none)
endif()
pkg_get_variable(ucx_prefix ucx prefix)
if(UCX_ROOT)
  set(ucx_prefix ${UCX_ROOT})
endif()

# A cache entry is named after everything that its contents depend on.
file(GLOB recipe CONFIGURE_DEPENDS build-mpich seam/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipe})
execute_process(COMMAND gfortran -dumpfullversion OUTPUT_VARIABLE gcc_version ERROR_QUIET)
set(key "${FARSIDE_MPICH_SOURCE} ${ucx_prefix} ${process_manager} ${gcc_version}")
foreach(file IN LISTS recipe)
  file(SHA256 ${file} hash)
  string(APPEND key ${hash})
endforeach()
string(SHA256 key "${key}")
string(SUBSTRING ${key} 0 12 key)
set(entry ${FARSIDE_CACHE}/mpich-${key})

add_custom_target(
  mpich-cached
  COMMAND ${CMAKE_COMMAND} -E env SOURCE=${FARSIDE_MPICH_SOURCE} UCX_PREFIX=${ucx_prefix}
          PROCESS_MANAGER=${process_manager} ${CMAKE_CURRENT_SOURCE_DIR}/build-mpich ${entry}
  COMMENT "Looking for MPICH in ${entry}"
  USES_TERMINAL VERBATIM)

# shortcut.c and bindings.c define these. MPICH's versions, which check every argument, get other names.
set(shortcuts
    Put Get Rput Rget Accumulate Get_accumulate Fetch_and_op Compare_and_swap Win_lock Win_unlock
    Win_flush Win_flush_local Win_flush_all Win_flush_local_all Win_sync Wait Waitall Win_free
    Win_create Win_create_c Win_allocate Win_allocate_c Win_allocate_shared Win_allocate_shared_c)
set(renames)
foreach(name IN LISTS shortcuts)
  list(APPEND renames --redefine-sym=PMPI_${name}=fs_mpich_checked_${name}
       --localize-symbol=MPI_${name})
endforeach()

set(core ${CMAKE_CURRENT_BINARY_DIR}/libmpich-core.a)
add_custom_command(
  OUTPUT ${core} ${prefix}/bin/mpicc
  COMMAND ${CMAKE_COMMAND} -DFROM=${entry}/install -DPREFIX=${prefix} -DHYDRA=${FARSIDE_HYDRA} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/relocate.cmake
  COMMAND ${CMAKE_OBJCOPY} ${renames} ${entry}/libmpich-core.a ${core}
  DEPENDS mpich-cached relocate.cmake
  COMMENT "Installing MPICH in ${prefix}"
  VERBATIM)
set(headers ${PROJECT_SOURCE_DIR}/include/farside/mpix.h
            ${PROJECT_SOURCE_DIR}/include/farside/version.h)
add_custom_command(
  OUTPUT ${prefix}/include/farside/mpix.h
  COMMAND ${CMAKE_COMMAND} -E make_directory ${prefix}/include/farside
  COMMAND ${CMAKE_COMMAND} -E copy ${headers} ${prefix}/include/farside
  DEPENDS ${headers}
  VERBATIM)
add_custom_target(mpich-installed DEPENDS ${core} ${prefix}/include/farside/mpix.h)

get_property(translation GLOBAL PROPERTY FARSIDE_MPI_SOURCES)
add_library(
  mpich-netmod SHARED EXCLUDE_FROM_ALL
  bindings.c context.c darray.c datatype.c error.c memory.c notify.c operation.c request.c
  shortcut.c sync.c window.c
  ${translation})
add_dependencies(mpich-netmod mpich-installed)
set_target_properties(
  mpich-netmod
  PROPERTIES OUTPUT_NAME mpi
             VERSION 12.2.2
             SOVERSION 12
             LIBRARY_OUTPUT_DIRECTORY $<1:${prefix}/lib>
             C_VISIBILITY_PRESET hidden
             C_EXTENSIONS ON
             LINK_DEPENDS "${core};${CMAKE_CURRENT_SOURCE_DIR}/libmpi.map")
target_include_directories(mpich-netmod PRIVATE ${PROJECT_SOURCE_DIR}/src)
# MPICH's headers still declare the inline functions that the seam has taken away.
target_compile_options(mpich-netmod PRIVATE @${entry}/compile-flags -Wno-unused-function)
target_link_libraries(mpich-netmod PRIVATE -Wl,--whole-archive,${core},--no-whole-archive farside)
target_link_options(mpich-netmod PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libmpi.map)
# Where the glue only adds to what MPICH does, it wraps MPICH's function.
foreach(name MPID_Alloc_mem MPID_Free_mem MPID_Type_commit_hook MPID_Type_free_hook MPID_Finalize
             MPIR_pmi_barrier MPIR_Request_free_impl MPIR_Request_get_status_impl
             MPIR_Request_completion_processing MPIR_Err_return_comm MPII_Typerep_convert_darray
             MPIDI_UCX_mpi_comm_commit_pre_hook)
  target_link_options(mpich-netmod PRIVATE LINKER:--wrap=${name})
endforeach()
