# Each fake has a folder of its own, for LD_LIBRARY_PATH: cuda, hip5, hip6 and hip7. Their targets
# are fake_cuda and so on, where the back end is built.

add_library(fake_gpu_header INTERFACE)
target_include_directories(fake_gpu_header INTERFACE .)

if(NOT TARGET farside_cuda_headers AND NOT TARGET farside_hip_headers)
  return()
endif()

add_library(fake_gpu_model OBJECT control.c kernel.c memory.c stream.c)
target_include_directories(fake_gpu_model PUBLIC ${PROJECT_SOURCE_DIR})
# The kernel stands for a device: it rounds as one, and the thread sanitizer would not see into it.
set_source_files_properties(
  kernel.c PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off;-fno-sanitize=thread")
target_link_libraries(fake_gpu_model PUBLIC Threads::Threads)

function(add_fake_gpu folder source headers name version)
  add_library(fake_${folder} SHARED ${source})
  target_link_libraries(fake_${folder} PRIVATE fake_gpu_model ${headers} INTERFACE fake_gpu_header)
  # Each keeps to its own model when both are in one process.
  target_link_options(fake_${folder} PRIVATE LINKER:-Bsymbolic)
  set_target_properties(
    fake_${folder} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                              LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
endfunction()

if(TARGET farside_cuda_headers)
  add_fake_gpu(cuda cuda.c farside_cuda_headers cuda 1)
endif()
if(TARGET farside_hip_headers)
  foreach(major 5 6 7)
    add_fake_gpu(hip${major} hip.c farside_hip_headers amdhip64 ${major})
    target_compile_definitions(fake_hip${major} PRIVATE FAKE_HIP_MAJOR=${major})
  endforeach()
endif()
