set(FARSIDE_TEST_HIP_RUNTIMES "" CACHE STRING "Real HIP runtimes to test besides the installed one")

function(add_gpu_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE farside_objects gpu_test_runtime PkgConfig::UCX
                                        PkgConfig::CMOCKA)
endfunction()

function(add_gpu_unit_test name)
  add_test(NAME unit.gpu.${name} COMMAND ${ARGN})
  set_tests_properties(unit.gpu.${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endfunction()

function(add_startup_test name)
  add_gpu_unit_test(${name} gpu_startup ${ARGN})
  set_tests_properties(unit.gpu.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped: ")
endfunction()

function(add_skipped_test name reason)
  add_gpu_unit_test(${name} sh -c "echo 'skipped: ${reason}' && exit 77")
endfunction()

add_gpu_program(gpu_unit main.c fixture.c copy.c ipc.c locate.c manners.c queue.c
                reduce.c)
add_gpu_program(gpu_startup startup.c fixture.c)
target_link_options(gpu_startup PRIVATE LINKER:--wrap=access,--wrap=dl_iterate_phdr)

add_startup_test(no_driver no_driver)
foreach(fake cuda hip5 hip6 hip7)
  if(TARGET fake_${fake})
    set(library $<TARGET_FILE:fake_${fake}>)
    add_dependencies(gpu_unit fake_${fake})
    add_gpu_unit_test(fake_${fake} gpu_unit ${library})
    add_startup_test(fake_${fake}.host_only host_only ${library})
    add_startup_test(fake_${fake}.no_device no_device ${library})
    set_tests_properties(unit.gpu.fake_${fake}.no_device PROPERTIES ENVIRONMENT FAKE_GPU_DEVICES=0)
  endif()
endforeach()

if(TARGET fake_cuda AND TARGET fake_hip6)
  add_startup_test(both_vendors both_vendors $<TARGET_FILE:fake_cuda> $<TARGET_FILE:fake_hip6>)
endif()

set(kernel ${PROJECT_SOURCE_DIR}/gpu/kernel)
add_gpu_unit_test(ptx_is_current ${CMAKE_COMMAND} -DFOLDER=${kernel} -P
                  ${CMAKE_CURRENT_SOURCE_DIR}/ptx-is-current.cmake)

if(TARGET farside_cuda_headers)
  add_gpu_unit_test(real_cuda gpu_unit cuda)
  add_startup_test(fake_cuda.initialised_later initialised_later $<TARGET_FILE:fake_cuda>)

  cmake_path(GET FARSIDE_CUDA_INCLUDE_DIR PARENT_PATH toolkit)
  find_file(FARSIDE_TEST_CUDA_STUB libcuda.so PATHS ${toolkit}/lib64/stubs ${toolkit}/lib/stubs
            ${toolkit}/lib/${CMAKE_LIBRARY_ARCHITECTURE}/stubs NO_DEFAULT_PATH)
  if(FARSIDE_TEST_CUDA_STUB)
    add_startup_test(cuda_stub no_device ${FARSIDE_TEST_CUDA_STUB})
  else()
    add_skipped_test(cuda_stub "the toolkit has no stubs/libcuda.so")
  endif()

  find_program(FARSIDE_TEST_PTXAS ptxas HINTS ${toolkit}/bin)
  foreach(architecture sm_75 sm_86)
    if(FARSIDE_TEST_PTXAS)
      add_gpu_unit_test(ptxas.${architecture} ${FARSIDE_TEST_PTXAS} --warning-as-error -arch
                        ${architecture} ${kernel}/kernel.ptx -o ${architecture}.cubin)
    else()
      add_skipped_test(ptxas.${architecture} "there is no ptxas")
    endif()
  endforeach()
endif()

if(TARGET farside_hip_headers)
  add_gpu_program(gpu_compile compile.c)
  add_gpu_unit_test(real_hip gpu_unit hip)
  add_startup_test(fake_hip6.devices_chosen_later devices_chosen_later $<TARGET_FILE:fake_hip6>)
  add_startup_test(fake_hip6.loaded_later loaded_later $<TARGET_FILE:fake_hip6>)

  find_library(FARSIDE_TEST_HIP_LIBRARY amdhip64 HINTS ${FARSIDE_HIP_INCLUDE_DIR}/../lib)
  foreach(library ${FARSIDE_TEST_HIP_LIBRARY} ${FARSIDE_TEST_HIP_RUNTIMES})
    if(library)
      file(REAL_PATH ${library} library)
      string(REGEX MATCH "[0-9]+\\.[0-9]+[^/]*$" version ${library})
      string(REGEX MATCH "^[0-9]+\\.[0-9]+" version "${version}")
      add_startup_test(hip_${version}.no_device no_device ${library})
      add_gpu_unit_test(hip_${version}.compile gpu_compile ${library} --gpu-architecture=gfx90a)
    endif()
  endforeach()
endif()
