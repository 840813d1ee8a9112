add_library(
  system_support STATIC
  support/check.c
  support/element.c
  support/fail.c
  support/harness.c
  support/hosts.c
  support/process.c
  support/property.c
  support/setup.c
  support/shape.c
  support/window.c
  support/world.c)
set_target_properties(system_support PROPERTIES ARCHIVE_OUTPUT_DIRECTORY
                                                ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(system_support PUBLIC .)
target_link_libraries(system_support PUBLIC farside ${CMAKE_DL_LIBS})

add_library(
  system_suites OBJECT
  main.c
  suites/accumulate.c
  suites/active.c
  suites/atomicity.c
  suites/backlog.c
  suites/diagnostics.c
  suites/dynamic.c
  suites/epochs.c
  suites/errors.c
  suites/exhaustion.c
  suites/failure.c
  suites/isolation.c
  suites/locks.c
  suites/memory.c
  suites/notify.c
  suites/order.c
  suites/overlap.c
  suites/packets.c
  suites/patience.c
  suites/progress.c
  suites/property.c
  suites/recycling.c
  suites/requests.c
  suites/scale.c
  suites/scattered.c
  suites/shared.c
  suites/single_copy.c
  suites/threads.c
  suites/traces.c
  suites/transfer.c
  suites/verbs.c
  suites/windows.c
  suites/xpmem.c)
target_link_libraries(system_suites PUBLIC system_support)
add_executable(system-tests)
target_link_libraries(system-tests PRIVATE system_suites system_support)

add_executable(system-tests-xpmem)
target_link_libraries(system-tests-xpmem PRIVATE system_suites system_support -Wl,--no-as-needed
                                                 fake_xpmem)

add_executable(system-tests-64k large_pages.c)
target_link_libraries(system-tests-64k PRIVATE system_suites system_support)
foreach(function sysconf getpagesize mmap munmap madvise mincore)
  target_link_options(system-tests-64k PRIVATE LINKER:--wrap=${function})
endforeach()

# system_test(NAME WORDS ARGUMENT... [LONG]): docs/testing.md explains the words.
function(system_test name words)
  cmake_parse_arguments(PARSE_ARGV 2 test LONG "" "")
  string(REPLACE , - setup ${words})
  set(test system.${name}.${setup})
  add_test(NAME ${test} COMMAND system-tests --with ${words} ${test_UNPARSED_ARGUMENTS})
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300 LABELS system)
  if(test_LONG)
    set_tests_properties(${test} PROPERTIES TIMEOUT 900 LABELS "system;long")
  endif()
endfunction()

set(data transfer windows errors requests accumulate dynamic notify)
set(sync atomicity order locks active epochs shared)

foreach(words shm tcp hosts tcp,rdma,tiny mixed,manual,lazy,lookup)
  system_test(data ${words} ${data})
  system_test(sync ${words} ${sync})
  system_test(property ${words} property)
endforeach()
foreach(words shm tcp)
  system_test(progress ${words} progress overlap)
  system_test(threads ${words},threads threads)
  system_test(trouble ${words} diagnostics exhaustion traces)
endforeach()
add_test(NAME system.large_pages COMMAND system-tests-64k --with shm transfer windows dynamic shared
                                         locks memory single_copy)
# The fake reaches no memory that a test finds for itself, as some of order and dynamic do.
add_test(NAME system.fake_xpmem COMMAND system-tests-xpmem --with xpmem --flavor create xpmem transfer
                                        requests accumulate notify atomicity locks active epochs
                                        shared property)
set_tests_properties(system.large_pages system.fake_xpmem PROPERTIES TIMEOUT 300 LABELS system)
system_test(progress manual progress)
system_test(single_copy shm single_copy)
system_test(scattered shm scattered)
system_test(scattered threads scattered)
system_test(paused mixed atomicity/paused_accumulate_stalls_no_other_window)
foreach(words frames rdma threads)
  system_test(polling ${words} progress/polling_loops_call_the_host)
endforeach()
system_test(property direct --flavor allocate property)
system_test(property frames,tiny --flavor allocate property)
system_test(property rdma --flavor create property)
system_test(traces rdma traces)
system_test(directory hosts,lazy --flavor create windows active)
system_test(directory tcp,lazy --flavor create windows active)
system_test(words rdma --flavor allocate accumulate/hinted_words)
system_test(routes rdma,threads order/change_of_route_keeps_the_order)
system_test(refusal rdma --flavor create failure/holding_an_exclusive_lock)
system_test(failure shm failure)
system_test(failure hosts --flavor allocate failure)
system_test(privacy shm privacy)
system_test(memory shm memory)
system_test(recycling shm recycling)
system_test(isolation shm isolation)
system_test(property ringless --flavor create property)
system_test(failure ringless --flavor create failure/in_a_request failure/in_a_flush)

foreach(words direct rdma frames,tiny tcp,manual hosts,threads,lazy,lookup)
  system_test(all ${words} ${data} ${sync} property LONG)
endforeach()
foreach(words shm tcp tcp,rdma)
  system_test(backlog ${words} backlog LONG)
  system_test(scale ${words} scale LONG)
  system_test(huge ${words} --timeout 400 huge LONG)
endforeach()
foreach(words tcp tcp,rdma rdma mixed,manual hosts,cut)
  system_test(failure ${words} --flavor create failure LONG)
endforeach()
system_test(patience shm patience LONG)
system_test(patience hosts patience LONG)
system_test(soak hosts --flavor allocate --seconds 20 soak LONG)

# For verbs/run.
add_executable(rails verbs/rails.c)
target_link_libraries(rails PRIVATE farside_objects PkgConfig::UCX)
