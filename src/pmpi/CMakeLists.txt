# The preload libraries: the same sources, compiled once for each MPI's ABI.

include(FindHosts.cmake)
farside_find_mpis(families)
set_property(GLOBAL PROPERTY FARSIDE_MPI_FAMILIES ${families})
get_property(translation GLOBAL PROPERTY FARSIDE_MPI_SOURCES)
get_property(portable GLOBAL PROPERTY FARSIDE_MPI_PORTABLE_SOURCES)
get_property(report GLOBAL PROPERTY FARSIDE_MPI_REPORT_SOURCES)

set(sources
    alltoall.c attributes.c ballot.c creation.c devices.c entry.c errors.c exchange.c
    finalize.c hook.c host.c imports.c info.c lifetime.c
    lookup.c memory.c notify.c operation.c progress.c report.c request.c roll_call.c runtime.c spawn.c
    ledger.c metered.c ${report} sync.c tools.c transfer.c wait.c window.c window_memory.c ${portable}
    channel.c fiber.c handover.c setup.c side.c)
set(mpich_sources bindings_mpich.c)
set(openmpi_sources bindings_openmpi.c handles.c)
set(abi_sources handles.c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# Where dlopen finds UCX and hwloc in a process that has none of its own.
set(run_path ${UCX_LIBRARY_DIRS} ${HWLOC_LIBRARY_DIRS})
list(REMOVE_ITEM run_path ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})

foreach(family IN LISTS families)
  set(glue farside_${family}_objects)
  add_library(${glue} OBJECT ${translation} ${sources} ${${family}_sources})
  target_link_libraries(${glue} PRIVATE farside_mpi_${family} farside_objects)
  # nm must see real symbols.
  set_target_properties(${glue} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${glue} PRIVATE -fno-lto -include ${CMAKE_CURRENT_SOURCE_DIR}/abi.h)
  get_target_property(host farside_mpi_${family} IMPORTED_LOCATION)
  target_compile_definitions(${glue} PRIVATE FS_BUILT_FOR="${host}")

  set(objects $<TARGET_OBJECTS:${glue}> $<TARGET_OBJECTS:farside_objects>)
  add_custom_command(
    OUTPUT imports_${family}.c
    COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${objects}" -DOUTPUT=imports_${family}.c -P
            ${CMAKE_CURRENT_SOURCE_DIR}/Imports.cmake
    DEPENDS Imports.cmake ${glue} farside_objects ${objects}
    COMMENT "Listing the imports of libfarside-${family}.so"
    VERBATIM)

  set(preload farside-${family})
  add_library(${preload} SHARED ${objects} imports_${family}.c)
  target_link_libraries(${preload} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
  target_include_directories(${preload} PRIVATE ${PROJECT_SOURCE_DIR}/src
                             INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_options(${preload} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
  if(NOT FARSIDE_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
    target_link_options(${preload} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(
    ${preload}
    PROPERTIES LINK_DEPENDS ${exports}
               C_VISIBILITY_PRESET hidden
               INTERPROCEDURAL_OPTIMIZATION OFF
               BUILD_RPATH "${run_path}"
               INSTALL_RPATH "${run_path}")
  if(FARSIDE_INSTALL)
    install(TARGETS ${preload} LIBRARY)
  endif()
endforeach()
