# These tests have one thread and many stacks, which ThreadSanitizer cannot follow.
if(FARSIDE_SANITIZE MATCHES "thread")
  return()
endif()

add_library(unit_cluster OBJECT cluster.c fibers.c phantoms.c)
target_include_directories(unit_cluster PUBLIC .)
target_link_libraries(unit_cluster PUBLIC fake_ucp)
foreach(function clock_gettime sched_yield fs_topology_load)
  target_link_options(unit_cluster INTERFACE LINKER:--wrap=${function})
endforeach()

foreach(name calls card order failures hostile pressure bounds scale detours)
  farside_unit_test(rma ${name} unit_cluster fake_ucp)
endforeach()

add_executable(unit_rma_gpudirect test_gpudirect.c)
target_link_libraries(unit_rma_gpudirect PRIVATE unit_cluster fake_ucp unit_library gpu_test_runtime)
foreach(fake cuda hip6)
  if(TARGET fake_${fake})
    add_test(NAME unit.rma.gpudirect.${fake} COMMAND unit_rma_gpudirect $<TARGET_FILE:fake_${fake}>)
    set_tests_properties(unit.rma.gpudirect.${fake} PROPERTIES LABELS unit TIMEOUT 120)
  endif()
endforeach()

# The scale test makes its window through the MPI translation, which needs only an mpi.h.
if(TARGET farside_mpi_mpich)
  get_target_property(mpi_headers farside_mpi_mpich INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(unit_rma_scale SYSTEM PRIVATE ${mpi_headers})
  target_compile_definitions(unit_rma_scale PRIVATE WITH_MPI)
  foreach(source error.c hints.c window.c)
    target_sources(unit_rma_scale PRIVATE ${PROJECT_SOURCE_DIR}/src/mpi/${source})
  endforeach()
endif()
