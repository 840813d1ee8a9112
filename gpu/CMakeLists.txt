# A back end needs only its vendor's headers; the libraries are loaded at run time. For each one
# that is built there is an interface target, farside_cuda_headers or farside_hip_headers.

# Decides FARSIDE_<vendor>, and makes the target if the back end is to be built.
function(farside_find_backend vendor)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGES" "HEADERS;VARIABLES;PREFIXES")
  farside_choice(FARSIDE_${vendor} "Build the ${vendor} back end" choice)
  if(NOT choice)
    message(STATUS "${vendor} back end: off")
    return()
  endif()

  set(hints "")
  foreach(variable IN LISTS arg_VARIABLES)
    list(APPEND hints ${${variable}} $ENV{${variable}})
  endforeach()
  list(GET arg_HEADERS 0 main_header)
  set(folder FARSIDE_${vendor}_INCLUDE_DIR)
  find_path(${folder} ${main_header} HINTS ${hints} PATHS ${arg_PREFIXES} PATH_SUFFIXES include
            DOC "The folder that holds ${main_header}")
  set(problem "")
  foreach(header IN LISTS arg_HEADERS)
    if(NOT problem AND NOT EXISTS "${${folder}}/${header}")
      set(problem "${header} was not found")
    endif()
  endforeach()
  if(NOT problem)
    cmake_language(CALL farside_check_${vendor}_version ${${folder}} problem)
  endif()

  if(NOT problem)
    message(STATUS "${vendor} back end: headers in ${${folder}}")
    string(TOLOWER farside_${vendor}_headers target)
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${target} INTERFACE ${${folder}})
    target_compile_definitions(${target} INTERFACE FS_HAVE_${vendor})
  elseif(choice STREQUAL "AUTO")
    message(STATUS "${vendor} back end: off, because ${problem}")
  else()
    list(JOIN arg_VARIABLES ", " variables)
    list(JOIN arg_PREFIXES ", " prefixes)
    message(FATAL_ERROR
            "FARSIDE_${vendor} is ON, but ${problem}. The search is in ${folder} if that is set "
            "(it is \"${${folder}}\"); otherwise under ${variables}, in the system's include "
            "folders and under ${prefixes}. Install ${arg_PACKAGES}, set one of those variables, "
            "or configure with -DFARSIDE_${vendor}=OFF.")
  endif()
endfunction()

function(farside_check_CUDA_version folder problem)
  file(STRINGS ${folder}/cuda.h line REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${line}")
  if(NOT version GREATER_EQUAL 11040)
    set(${problem} "${folder}/cuda.h is older than CUDA 11.4" PARENT_SCOPE)
  endif()
endfunction()

function(farside_check_HIP_version folder problem)
  file(STRINGS ${folder}/hip/hip_version.h lines REGEX "^#define HIP_VERSION_M(AJ|IN)OR ")
  string(REGEX MATCHALL "[0-9]+" numbers "${lines}")
  list(JOIN numbers "." version)
  if(NOT version VERSION_GREATER_EQUAL 5.2)
    set(${problem} "the headers in ${folder} are older than HIP 5.2" PARENT_SCOPE)
  endif()
endfunction()

# Adds a file of kernel/ to the library as a string.
function(farside_embed symbol file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernel/${file})
  file(READ kernel/${file} hex HEX)
  string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${hex}")
  file(CONFIGURE OUTPUT ${symbol}.c CONTENT "const char ${symbol}[] = {\n${bytes}0};\n")
  target_sources(farside_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
endfunction()

farside_find_backend(
  CUDA
  HEADERS cuda.h
  VARIABLES CUDAToolkit_ROOT CUDA_HOME CUDA_PATH
  PREFIXES /usr/local/cuda /opt/cuda
  PACKAGES "the CUDA toolkit's headers (cuda-cudart-dev, or Debian's nvidia-cuda-dev)")
farside_find_backend(
  HIP
  HEADERS hip/hip_runtime_api.h hip/hiprtc.h hip/hip_version.h
  VARIABLES ROCM_PATH HIP_PATH
  PREFIXES /opt/rocm
  PACKAGES "HIP's headers (ROCm's hip-dev, or Debian's libamdhip64-dev)")

set(sources device.c engine.c ipc.c issue.c loader.c pattern.c pipeline.c queue.c registry.c
            stand_in.c symbols.c transfer.c)
if(TARGET farside_cuda_headers)
  list(APPEND sources cuda.c)
  farside_embed(fs_kernel_ptx kernel.ptx)
  target_link_libraries(farside_objects PRIVATE $<BUILD_INTERFACE:farside_cuda_headers>)
endif()
if(TARGET farside_hip_headers)
  target_compile_definitions(farside_hip_headers INTERFACE __HIP_PLATFORM_AMD__)
  list(APPEND sources hip.c hip_compile.c)
  farside_embed(fs_kernel_source kernel.c)
  farside_embed(fs_kernel_header job.h)
  target_link_libraries(farside_objects PRIVATE $<BUILD_INTERFACE:farside_hip_headers>)
endif()
target_sources(farside_objects PRIVATE ${sources})
set_source_files_properties(
  ${sources} TARGET_DIRECTORY farside_objects
  PROPERTIES COMPILE_OPTIONS "-Werror=enum-conversion;-Werror=enum-compare")
