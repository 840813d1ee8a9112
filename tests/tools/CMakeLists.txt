add_executable(test_launch test_launch.c rank.c)
target_link_libraries(test_launch PRIVATE farside PkgConfig::CMOCKA)
add_test(NAME tools.launch COMMAND test_launch)
set_tests_properties(tools.launch PROPERTIES TIMEOUT 120)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "farside: without Python 3.10, the tools' tests are left out")
  return()
endif()

add_executable(joined joined.c rank.c)
target_link_libraries(joined PRIVATE farside)

add_executable(faulty-bench faults.c)
target_link_libraries(faulty-bench PRIVATE farside_benchmarks farside_tool)
foreach(call put_bytes get_bytes put accumulate get_accumulate fetch_and_op put_notify exchange_run)
  target_link_options(faulty-bench PRIVATE LINKER:--wrap=farside_${call})
endforeach()

file(RELATIVE_PATH libdir_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(environment BUILD_FOLDER=${PROJECT_BINARY_DIR} C_COMPILER=${CMAKE_C_COMPILER}
                LIBDIR_FROM_BINDIR=${libdir_from_bindir} HAVE_PMIX=${FARSIDE_HAVE_PMIX})
if(TARGET fake_cuda)
  list(APPEND environment FAKE_CUDA_FOLDER=$<TARGET_FILE_DIR:fake_cuda>)
endif()
if(TARGET fake_hip6)
  list(APPEND environment FAKE_HIP_FOLDER=$<TARGET_FILE_DIR:fake_hip6>)
endif()

# add_tool_test(NAME LABEL UNITTEST_NAME...)
function(add_tool_test name label)
  add_test(NAME tools.${name} COMMAND Python3::Interpreter -B -m unittest -v ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(tools.${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${label}"
                                                TIMEOUT 300 PROCESSORS 2)
endfunction()

add_tool_test(bench "" test_bench.Output test_bench.Combinations test_bench.Mistakes)
add_tool_test(bench_devices "" test_bench.Devices)
add_tool_test(bench_scaling "" test_bench.Scaling)
add_tool_test(info "" test_info)
add_tool_test(run "" test_run)
add_tool_test(scripts "" test_scripts)
add_tool_test(pmix mpi test_launchers.Pmix)
add_tool_test(preloads mpi test_launchers.Preloads)
add_tool_test(accept "mpi;long" test_launchers.Accept)
add_tool_test(compare mpi test_launchers.Compare)
