# These need the target mpich-netmod, and are skipped until that has been built.

# netmod_cases(NAME ARGUMENT...): the arguments are those of tests/mpi/run.py.
function(netmod_cases name)
  add_test(NAME netmod.cases.${name}
           COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tests/mpi/run.py --netmod
                   ${PROJECT_BINARY_DIR}/mpich ${ARGN})
  set_tests_properties(netmod.cases.${name} PROPERTIES LABELS mpi SKIP_RETURN_CODE 77 TIMEOUT 300
                                                       PROCESSORS 2)
endfunction()

if(Python3_FOUND)
  netmod_cases(shm --network shm cases hook glue lost_peer fortran notified_fortran lifetimes)
  netmod_cases(reports falls_back stalls named_errors no_descriptors)
  netmod_cases(tcp --network tcp cases hook glue finalize)
  netmod_cases(rdma --routes rdma cases)
  netmod_cases(applications global_arrays coarray_components)
endif()
