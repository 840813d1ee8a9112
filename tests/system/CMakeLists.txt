add_library(
  system_support STATIC
  support/check.c
  support/element.c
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
target_link_libraries(system_support PUBLIC farside)

add_executable(
  system-tests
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
  suites/locks.c
  suites/notify.c
  suites/order.c
  suites/patience.c
  suites/progress.c
  suites/property.c
  suites/requests.c
  suites/scale.c
  suites/shared.c
  suites/threads.c
  suites/traces.c
  suites/transfer.c
  suites/verbs.c
  suites/windows.c)
target_link_libraries(system-tests PRIVATE system_support)
