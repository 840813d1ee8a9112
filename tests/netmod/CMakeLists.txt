# This needs the target mpich-netmod, and is skipped until that has been built.

add_test(NAME netmod.glue COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-glue-tests
                                  ${PROJECT_BINARY_DIR}/mpich)
set_tests_properties(netmod.glue PROPERTIES LABELS mpi SKIP_RETURN_CODE 77 TIMEOUT 300 PROCESSORS 2)
