# These need the target mpich-netmod, and are skipped until that has been built.

add_test(NAME netmod.glue COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-glue-tests
                                  ${PROJECT_BINARY_DIR}/mpich)
set_tests_properties(netmod.glue PROPERTIES LABELS mpi SKIP_RETURN_CODE 77 TIMEOUT 300 PROCESSORS 2)

if(Python3_FOUND)
  foreach(network shm tcp)
    add_test(NAME netmod.cases.${network}
             COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tests/mpi/run.py --netmod
                     ${PROJECT_BINARY_DIR}/mpich --network ${network} cases hook)
    set_tests_properties(netmod.cases.${network} PROPERTIES LABELS mpi SKIP_RETURN_CODE 77
                                                            TIMEOUT 300 PROCESSORS 2)
  endforeach()
  add_test(NAME netmod.cases.rdma
           COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tests/mpi/run.py --netmod
                   ${PROJECT_BINARY_DIR}/mpich --routes rdma cases)
  set_tests_properties(netmod.cases.rdma PROPERTIES LABELS mpi SKIP_RETURN_CODE 77 TIMEOUT 300
                                                    PROCESSORS 2)
endif()
