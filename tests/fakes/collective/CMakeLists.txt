# The targets fake_<name> and hollow_<name> both have the real library's soname.
function(add_fake_collective name version driver)
  if(NOT TARGET farside_${name}_headers)
    return()
  endif()
  add_library(fake_${name} SHARED collective.c)
  target_link_libraries(fake_${name} PRIVATE farside_${name}_headers ${driver})
  add_library(hollow_${name} SHARED hollow.c)
  foreach(target fake_${name} hollow_${name})
    set_target_properties(
      ${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                           LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${target})
  endforeach()
endfunction()

add_fake_collective(nccl 2 fake_cuda)
add_fake_collective(rccl 1 fake_hip5)
