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
