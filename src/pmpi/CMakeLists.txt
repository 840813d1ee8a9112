# The preload libraries: the same sources, compiled once for each MPI's ABI.

include(FindHosts.cmake)
farside_find_mpis(families)
set_property(GLOBAL PROPERTY FARSIDE_MPI_FAMILIES ${families})
get_property(translation GLOBAL PROPERTY FARSIDE_MPI_SOURCES)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
foreach(family IN LISTS families)
  set(preload farside-${family})
  add_library(
    ${preload} SHARED
    ${translation} atomic.c attributes.c bindings_${family}.c contents.c errors.c handles.c host.c
    info.c notify.c operation.c progress.c request.c runtime.c sync.c transfer.c types.c wait.c
    window.c)
  target_link_libraries(${preload} PRIVATE farside_mpi_${family} farside_objects PkgConfig::UCX)
  target_include_directories(${preload} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${preload} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${preload} PROPERTIES LINK_DEPENDS ${exports})
  if(FARSIDE_INSTALL)
    install(TARGETS ${preload} LIBRARY)
  endif()
endforeach()
