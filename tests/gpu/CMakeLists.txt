add_library(gpu_test_runtime STATIC runtime.c)
set_target_properties(gpu_test_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY
                                                  ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gpu_test_runtime PUBLIC .)
target_link_libraries(gpu_test_runtime PUBLIC fake_gpu_header ${CMAKE_DL_LIBS})
