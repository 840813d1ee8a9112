# Exchange plans, and the collective libraries that they can use. Only the libraries' headers are
# needed; for each that is built there is an interface target, farside_{nccl,rccl}_headers.

target_sources(farside_objects PRIVATE ${PROJECT_SOURCE_DIR}/gpu/collective.c)

function(farside_find_collective library vendor header packages)
  farside_choice(FARSIDE_${library} "Let exchange plans use ${library}" choice)
  if(NOT choice)
    message(STATUS "${library}: off")
    return()
  endif()

  string(TOLOWER ${library} name)
  string(TOLOWER farside_${vendor}_headers vendor_headers)
  set(folder FARSIDE_${library}_INCLUDE_DIR)
  set(problem "")
  if(NOT TARGET ${vendor_headers})
    set(problem "the ${vendor} back end is not built")
  else()
    find_path(${folder} ${header} PATH_SUFFIXES include DOC "The folder that holds ${header}"
              HINTS ${${library}_ROOT} ENV ${library}_ROOT ENV ${library}_HOME
                    ${FARSIDE_${vendor}_INCLUDE_DIR})
    if(NOT EXISTS "${${folder}}/${header}")
      string(CONCAT problem "${header} (in ${packages}) is not in ${folder}, under ${library}_ROOT or "
                    "${library}_HOME, beside ${vendor}'s headers or in the system's folders")
    else()
      # The header includes more of the vendor's toolkit than the back end does.
      get_target_property(definitions ${vendor_headers} INTERFACE_COMPILE_DEFINITIONS)
      list(TRANSFORM definitions PREPEND -D)
      file(WRITE ${PROJECT_BINARY_DIR}/CMakeFiles/${name}.c
           "#include <${header}>\nint main(void) { return sizeof(&ncclSend) == 0; }\n")
      try_compile(compiles ${PROJECT_BINARY_DIR} ${PROJECT_BINARY_DIR}/CMakeFiles/${name}.c
                  CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${${folder}};${FARSIDE_${vendor}_INCLUDE_DIR}"
                  COMPILE_DEFINITIONS ${definitions})
      if(NOT compiles)
        string(CONCAT problem "${${folder}}/${header} is older than 2.7, or does not compile with "
                      "the headers in ${FARSIDE_${vendor}_INCLUDE_DIR}")
      endif()
      unset(compiles CACHE)
    endif()
  endif()

  if(NOT problem)
    message(STATUS "${library}: header in ${${folder}}")
    add_library(farside_${name}_headers INTERFACE IMPORTED GLOBAL)
    target_include_directories(farside_${name}_headers INTERFACE ${${folder}})
    target_compile_definitions(farside_${name}_headers INTERFACE FS_HAVE_${library})
    target_link_libraries(farside_${name}_headers INTERFACE ${vendor_headers})
    target_link_libraries(farside_objects PRIVATE farside_${name}_headers)
    target_sources(farside_objects PRIVATE ${PROJECT_SOURCE_DIR}/gpu/collective_${name}.c)
  elseif(choice STREQUAL "AUTO")
    message(STATUS "${library}: off, because ${problem}")
  else()
    message(FATAL_ERROR "FARSIDE_${library} is ON, but ${problem}.")
  endif()
endfunction()

farside_find_collective(NCCL CUDA nccl.h libnccl-dev)
farside_find_collective(RCCL HIP rccl/rccl.h "rccl-dev or librccl-dev")
