# An example must succeed and print a line that matches.
function(add_example_test example line)
  add_test(NAME docs.${example} COMMAND sh -c "output=$(\"$0\") && echo \"$output\" | grep \"$1\""
                                        $<TARGET_FILE:example_${example}> ${line})
  set_tests_properties(docs.${example} PROPERTIES TIMEOUT 60 ENVIRONMENT UCX_NET_DEVICES=lo)
endfunction()

add_example_test(halo "rank 2: 0 wrong values in 100 steps")
add_example_test(hello "rank 1 got hello")
add_example_test(tasks "add up to 332833500")
add_example_test(transpose "rank 2: 0 of 3 transposes wrong")

add_executable(print_settings print_settings.c)
target_link_libraries(print_settings PRIVATE farside::shared)

if(Python3_FOUND)
  add_test(NAME docs.manual COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_manual.py
                                    $<TARGET_FILE:print_settings>)
endif()
