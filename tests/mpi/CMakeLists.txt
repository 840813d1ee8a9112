# Plain MPI programs, built for each MPI that has a preload library and run under it.

find_package(Python3 3.10 COMPONENTS Interpreter)
get_property(families GLOBAL PROPERTY FARSIDE_MPI_FAMILIES)
get_property(cases GLOBAL PROPERTY FARSIDE_MPI_CASES)

# farside_mpi_test(FAMILY NAME LABELS SCRIPT ARGUMENT...)
function(farside_mpi_test family name labels script)
  get_target_property(mpicc farside_mpi_${family} MPICC)
  get_target_property(mpiexec farside_mpi_${family} MPIEXEC)
  add_test(NAME mpi.${family}.${name}
           COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/${script} --preload
                   $<TARGET_FILE:farside-${family}> --mpicc ${mpicc} --mpiexec ${mpiexec} ${ARGN})
  set_tests_properties(mpi.${family}.${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77
                                                        TIMEOUT 900 PROCESSORS 2)
endfunction()

if(families)
  list(GET families 0 first_family)
endif()
set(guest_checks float_traps large_thread_locals memcheck)

foreach(family IN LISTS families)
  add_executable(mpi_test_${family} ${cases})
  target_include_directories(mpi_test_${family} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(mpi_test_${family} PRIVATE farside_mpi_${family} Threads::Threads)
  add_executable(lifetime_${family} lifetime.c)
  target_link_libraries(lifetime_${family} PRIVATE farside_mpi_${family})
  if(NOT Python3_FOUND)
    message(STATUS "The tests under ${family} are left out: they need Python 3.10")
    continue()
  endif()

  set(own run.py --programs ${CMAKE_CURRENT_BINARY_DIR})
  # Slow checks of code that the families share. The quickstart runs them on the first.
  set(once mpi)
  if(NOT family STREQUAL first_family)
    list(APPEND once long)
  endif()
  farside_mpi_test(${family} cases mpi ${own} cases hook)
  farside_mpi_test(${family} tcp mpi ${own} --network tcp cases)
  farside_mpi_test(${family} library mpi ${own} symbols no_window subprocesses lifetimes
                   late_to_finalize)
  farside_mpi_test(${family} finding mpi ${own} late_host tools wrong_library unknown_release
                   other_name)
  farside_mpi_test(${family} declining mpi ${own} no_context no_memory_files out_of_reach
                   foreign_fabric foreign_gpu bypassing_tool hosts_memory)
  farside_mpi_test(${family} other_ranks "${once}" ${own} spawned_ranks absent_ranks late_rank)
  farside_mpi_test(${family} reports "${once}" ${own} report report_without_windows stalls named_errors
                   no_descriptors statistics report_on_windows report_on_kinds report_on_requests)
  farside_mpi_test(${family} plans mpi ${own} plans)
  farside_mpi_test(${family} fortran mpi ${own} fortran notified_fortran both_in_fortran)
  farside_mpi_test(${family} mpi4py mpi ${own} mpi4py)
  farside_mpi_test(${family} process mpi ${own} process_state handled_faults)
  farside_mpi_test(${family} guest "mpi;long" ${own} ${guest_checks} address_sanitizer)
  farside_mpi_test(${family} guest_tcp "mpi;long" ${own} --network tcp ${guest_checks})
  farside_mpi_test(${family} threads "mpi;long" ${own} threads)
  farside_mpi_test(${family} soak "mpi;long" ${own} soak)
  farside_mpi_test(${family} rdma "mpi;long" ${own} --routes rdma cases)
  farside_mpi_test(${family} disabled_and_linked "${once}" ${own} disable linked)
  farside_mpi_test(${family} nwchem "mpi;long" nwchem.py)
  farside_mpi_test(${family} coarrays "mpi;long" coarrays.py)
  farside_mpi_test(${family} applications "mpi;long" ${own} global_arrays coarray_components
                   coarray_arrays)
endforeach()

if(Python3_FOUND)
  foreach(family IN LISTS families)
    if(family MATCHES "^(mpich|openmpi)$")
      add_test(NAME mpi.${family}.table
               COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tests/applications/run.py --short
                       --libraries $<TARGET_FILE_DIR:farside-${family}> --mpi ${family})
      set_tests_properties(mpi.${family}.table PROPERTIES LABELS "mpi;long" SKIP_RETURN_CODE 77
                                                          TIMEOUT 900 PROCESSORS 2)
    endif()
  endforeach()
endif()

# component_test(NAME LABELS ARGUMENT...)
function(component_test name labels)
  get_target_property(mpicc farside_mpi_openmpi MPICC)
  get_target_property(mpiexec farside_mpi_openmpi MPIEXEC)
  add_test(NAME mpi.component.${name}
           COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/run.py --component
                   $<TARGET_FILE:mca_osc_farside> --mpicc ${mpicc} --mpiexec ${mpiexec} --programs
                   ${CMAKE_CURRENT_BINARY_DIR} ${ARGN})
  set_tests_properties(mpi.component.${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77
                                                        TIMEOUT 900 PROCESSORS 2)
endfunction()

if(TARGET mca_osc_farside AND Python3_FOUND)
  component_test(cases mpi cases hook lifetimes falls_back stalls named_errors mpi4py)
  component_test(report mpi report_on_component)
  component_test(process mpi process_state)
  component_test(guest "mpi;long" handled_faults large_thread_locals falls_back_alone)
  component_test(guest_tcp "mpi;long" --network tcp falls_back_alone)
  component_test(tcp "mpi;long" --network tcp cases)
  component_test(threads "mpi;long" threads)
  component_test(applications "mpi;long" global_arrays)
endif()
