# The tools see the public API alone.

add_library(farside_tool OBJECT json.c preloads.c tool.c)
target_link_libraries(farside_tool PUBLIC farside)
file(RELATIVE_PATH libdir_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(farside_tool PUBLIC "FS_LIBDIR_FROM_BINDIR=\"${libdir_from_bindir}\"")

add_library(
  farside_benchmarks OBJECT
  bench/atomics.c bench/bench.c bench/buffer.c bench/busy.c bench/catalog.c bench/creation.c
  bench/device.c bench/footprint.c bench/gups.c bench/hash.c bench/layout.c bench/main.c
  bench/notify.c bench/options.c bench/peers.c bench/reference.c bench/report.c bench/scaling.c
  bench/stream.c bench/sync.c bench/threads.c bench/timing.c bench/transfer.c bench/transpose.c
  bench/usage.c)
target_link_libraries(farside_benchmarks PUBLIC farside)
# The loops that farside is compared with get the compiler's best, in any type of build.
set_source_files_properties(bench/reference.c PROPERTIES COMPILE_OPTIONS -O3)

add_executable(farside-bench $<TARGET_OBJECTS:farside_benchmarks>)
add_executable(farside-info info/facts.c info/main.c info/routes.c)
add_executable(farside-run run/detect.c run/main.c run/program.c)

foreach(tool farside-bench farside-info farside-run)
  target_link_libraries(${tool} PRIVATE farside_tool)
  set_target_properties(${tool} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  if(FARSIDE_INSTALL)
    install(TARGETS ${tool})
    install(FILES ${PROJECT_SOURCE_DIR}/docs/man/${tool}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endforeach()

# These two compile their programs with the user's own MPI, so they are scripts with sources.
# farside-accept's are the project's own MPI cases.
set(checks ${PROJECT_SOURCE_DIR}/tests/mpi)
set(CHECK_SOURCES accepted.c alltoall.c atomics.c cases.c completion.c datatypes.c errors.c harness.c
                  netmod.c notify.c objects.c requests.c soak.c)
set_property(GLOBAL PROPERTY FARSIDE_MPI_CASES ${CHECK_SOURCES})

function(write_scripts destination bindir workloads checks include)
  file(RELATIVE_PATH SOURCE_FROM_BINDIR ${bindir} ${workloads}/workloads.c)
  file(RELATIVE_PATH CHECKS_FROM_BINDIR ${bindir} ${checks})
  file(RELATIVE_PATH INCLUDE_FROM_BINDIR ${bindir} ${include})
  configure_file(compare/compare.py ${destination}/farside-compare @ONLY)
  configure_file(compare/accept.py ${destination}/farside-accept @ONLY)
endfunction()

write_scripts(${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/compare
              ${checks} ${PROJECT_SOURCE_DIR}/include)
if(FARSIDE_INSTALL)
  set(data ${CMAKE_INSTALL_FULL_DATADIR}/farside)
  write_scripts(${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_INSTALL_FULL_BINDIR} ${data} ${data}/checks
                ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(TRANSFORM CHECK_SOURCES PREPEND ${checks}/)
  install(FILES ${CHECK_SOURCES} ${checks}/harness.h ${checks}/fortran_handles.h
          DESTINATION ${CMAKE_INSTALL_DATADIR}/farside/checks)
  install(FILES compare/workloads.c DESTINATION ${CMAKE_INSTALL_DATADIR}/farside)
  foreach(tool farside-compare farside-accept)
    install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/${tool} TYPE BIN)
    install(FILES ${PROJECT_SOURCE_DIR}/docs/man/${tool}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endforeach()
endif()
