add_library(gpu_test_runtime STATIC runtime.c)
set_target_properties(gpu_test_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY
                                                  ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gpu_test_runtime PUBLIC .)
target_link_libraries(gpu_test_runtime PUBLIC fake_gpu_header ${CMAKE_DL_LIBS})

add_executable(gpu-tests system.c driver.c operations.c pairings.c)
target_link_libraries(gpu-tests PRIVATE system_support gpu_test_runtime)

# What each test program is given: a fake's path, or the name of a vendor for its real library.
set(runtimes "")
foreach(fake cuda hip5 hip6)
  if(TARGET fake_${fake})
    list(APPEND runtimes fake_${fake})
    set(fake_${fake}_argument $<TARGET_FILE:fake_${fake}>)
    add_dependencies(gpu-tests fake_${fake})
  endif()
endforeach()
foreach(vendor cuda hip)
  if(TARGET farside_${vendor}_headers)
    list(APPEND runtimes real_${vendor})
    set(real_${vendor}_argument ${vendor})
  endif()
endforeach()

set(quick fake_cuda.shm fake_cuda.tcp fake_hip5.shm fake_hip6.tcp,rdma real_cuda.shm real_hip.shm)
foreach(runtime IN LISTS runtimes)
  set(suites pairings operations)
  if(runtime MATCHES fake)
    list(APPEND suites driver)
  endif()
  foreach(setup shm tcp tcp,rdma frames,tiny tcp,rdma,tiny mixed,lazy manual,threads hosts)
    set(name gpu.${runtime}.${setup})
    add_test(NAME ${name} COMMAND gpu-tests ${${runtime}_argument} --with ${setup} ${suites})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 PROCESSORS 2)
    if(NOT ${runtime}.${setup} IN_LIST quick)
      set_tests_properties(${name} PROPERTIES LABELS long)
    endif()
  endforeach()
endforeach()

# add_mpi_test(HOST ARGUMENT...): the arguments tell tests/mpi/run.py of the host.
function(add_mpi_test host)
  foreach(runtime IN LISTS runtimes)
    add_test(NAME gpu.${runtime}.${host}
             COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tests/mpi/run.py ${ARGN} --programs
                     ${CMAKE_CURRENT_BINARY_DIR} gpu)
    set_tests_properties(
      gpu.${runtime}.${host} PROPERTIES LABELS mpi TIMEOUT 240 PROCESSORS 2 SKIP_RETURN_CODE 77
                                        ENVIRONMENT GPU_RUNTIME=${${runtime}_argument})
  endforeach()
endfunction()

find_package(Python3 3.10 COMPONENTS Interpreter)
get_property(families GLOBAL PROPERTY FARSIDE_MPI_FAMILIES)
list(REMOVE_ITEM runtimes fake_hip5)
foreach(family IN LISTS families)
  add_executable(gpu_test_${family} mpi_cases.c ../mpi/harness.c)
  target_link_libraries(gpu_test_${family} PRIVATE gpu_test_runtime farside_mpi_${family})
  get_target_property(mpiexec farside_mpi_${family} MPIEXEC)
  if(Python3_FOUND)
    add_mpi_test(${family} --preload $<TARGET_FILE:farside-${family}> --mpiexec ${mpiexec})
  endif()
  if(Python3_FOUND AND family STREQUAL mpich)
    add_mpi_test(netmod --netmod ${PROJECT_BINARY_DIR}/mpich)
    add_mpi_test(netmod.tcp --netmod ${PROJECT_BINARY_DIR}/mpich --network tcp)
  endif()
endforeach()

if(TARGET farside-bench)
  add_custom_target(
    gpu-pack
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${PROJECT_BINARY_DIR}/farside-gpu.tar.gz
            ${UCX_LIBDIR} $<TARGET_FILE:gpu_unit> $<TARGET_FILE:gpu-tests>
            $<TARGET_FILE:farside-bench> $<TARGET_FILE:farside-info>
    VERBATIM)
  add_dependencies(gpu-pack gpu_unit gpu-tests farside-bench farside-info)
endif()
