# The unit tests and the fake UCX use these too.
add_library(sim_fibers STATIC machine/events.c machine/fiber.c)
set_target_properties(sim_fibers PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(sim_fibers PUBLIC machine ${PROJECT_SOURCE_DIR}/src)

# The simulation has one thread and many stacks, which ThreadSanitizer cannot follow.
if(FARSIDE_SANITIZE MATCHES "thread")
  return()
endif()

# A second copy of the library, on the simulated machine. Kernels and GPU back ends need no seams.
set(support ${PROJECT_SOURCE_DIR}/tests/system/support)
set(without_seams "/gpu/|/src/layout/kernel")
get_target_property(sources farside_objects SOURCES)
list(FILTER sources EXCLUDE REGEX "${without_seams}|/src/launch/|/rma/exchange/")
add_library(sim_library OBJECT ${sources} ${support}/check.c ${support}/element.c ${support}/shape.c)
target_compile_options(sim_library PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/machine/seams.h
                                           -U_FORTIFY_SOURCE -w)
target_compile_definitions(sim_library
                           PRIVATE $<TARGET_PROPERTY:farside_objects,COMPILE_DEFINITIONS>)
target_include_directories(sim_library
                           PUBLIC $<TARGET_PROPERTY:farside_objects,INCLUDE_DIRECTORIES> ${support})

add_executable(
  farside-sim
  access.c
  buffer.c
  cluster.c
  epochs.c
  generate.c
  host.c
  locks.c
  main.c
  operation.c
  plan.c
  print.c
  run.c
  setup.c
  shrink.c
  verdict.c
  windows.c
  workloads.c
  machine/calls.c
  machine/files.c
  machine/mappings.c
  machine/arena.c
  machine/scheduler.c
  machine/xpmem.c
  $<TARGET_OBJECTS:fake_ucp>
  $<FILTER:$<TARGET_OBJECTS:farside_objects>,INCLUDE,${without_seams}>)
add_dependencies(farside-sim fake_ucp farside_objects)
set_target_properties(farside-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(farside-sim PRIVATE ../fakes/ucp ../unit/base)
target_link_libraries(farside-sim PRIVATE sim_library sim_fibers PkgConfig::HWLOC ${system_libraries})
# The library hashes addresses, so they must not change from one run to the next.
target_link_options(farside-sim PRIVATE -no-pie)
foreach(function fs_fork_hook_add fs_fork_hook_remove fs_thread_start fs_threads_prepare
                 fs_threads_restore fs_topology_load fs_xpmem_library fs_guard_add fs_guard_remove
                 fs_map_for_large_pages)
  target_link_options(farside-sim PRIVATE LINKER:--wrap=${function})
endforeach()

add_test(NAME sim.seeds COMMAND farside-sim --jobs 1 1-1000)
add_test(NAME sim.repeats COMMAND farside-sim --jobs 1 --repeat 1-50)
add_test(NAME sim.cluster COMMAND farside-sim --ranks 128 --cluster)
add_test(NAME sim.more_seeds COMMAND farside-sim 1001-20000)
add_test(NAME sim.1024_ranks COMMAND farside-sim --jobs 1 --ranks 1024 1-2)
set_tests_properties(sim.cluster sim.more_seeds sim.1024_ranks PROPERTIES LABELS long)

find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME sim.mutations_apply COMMAND Python3::Interpreter
                                            ${CMAKE_CURRENT_SOURCE_DIR}/mutate.py --check)
endif()
