foreach(example halo hello tasks transpose)
  add_executable(example_${example} ${example}.c)
  set_target_properties(example_${example} PROPERTIES OUTPUT_NAME ${example})
  target_link_libraries(example_${example} PRIVATE farside::shared)
endforeach()

# The tests build this one with each MPI's own wrapper; here it gets the project's warnings.
if(TARGET farside_mpi_mpich)
  add_executable(example_pencil pencil.c)
  target_link_libraries(example_pencil PRIVATE farside_mpi_mpich m)
endif()
