# These tests have one thread and many stacks, which ThreadSanitizer cannot follow.
if(FARSIDE_SANITIZE MATCHES "thread")
  return()
endif()

add_library(unit_cluster OBJECT cluster.c fibers.c phantoms.c)
target_include_directories(unit_cluster PUBLIC .)
target_link_libraries(unit_cluster PUBLIC fake_ucp)
foreach(function clock_gettime sched_yield fs_topology_load)
  target_link_options(unit_cluster INTERFACE LINKER:--wrap=${function})
endforeach()

foreach(name calls order failures hostile pressure scale)
  farside_unit_test(rma ${name} unit_cluster fake_ucp)
endforeach()
