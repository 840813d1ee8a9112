# mca_osc_farside.so: farside as a one-sided component of the Open MPI that a preload is built for.

if(NOT TARGET farside_mpi_openmpi)
  return()
endif()
get_target_property(includes farside_mpi_openmpi INTERFACE_INCLUDE_DIRECTORIES)
set(FARSIDE_OMPI_INCLUDE_DIR "" CACHE PATH
    "Open MPI's internal headers (the folder with ompi_config.h), if they are not beside its mpi.h")
find_path(ompi_headers ompi/mca/osc/osc.h PATHS ${FARSIDE_OMPI_INCLUDE_DIR} ${includes}
          PATH_SUFFIXES openmpi NO_DEFAULT_PATH NO_CACHE)
find_file(ompi_mpi_h mpi.h PATHS ${includes} NO_DEFAULT_PATH NO_CACHE)
file(STRINGS ${ompi_mpi_h} is_known REGEX "^#define OMPI_MAJOR_VERSION [45]$")
if(NOT ompi_headers OR NOT is_known)
  set(level STATUS)
  if(FARSIDE_OMPI_INCLUDE_DIR)
    set(level FATAL_ERROR)
  endif()
  message(${level} "No Open MPI component: it needs Open MPI 4 or 5 with its internal headers "
                   "(--with-devel-headers, or FARSIDE_OMPI_INCLUDE_DIR)")
  return()
endif()

get_target_property(libmpi farside_mpi_openmpi IMPORTED_LOCATION)
cmake_path(GET libmpi PARENT_PATH libdir)
find_library(opal NAMES open-pal HINTS ${libdir} NO_CACHE REQUIRED)
get_property(translation GLOBAL PROPERTY FARSIDE_MPI_SOURCES)
get_property(portable GLOBAL PROPERTY FARSIDE_MPI_PORTABLE_SOURCES)
# Open MPI loads a component privately, so no program could reach the MPIX_ calls.
list(FILTER translation EXCLUDE REGEX "/notify[a-z_]*\\.c$")

set(objects $<TARGET_OBJECTS:farside_objects>)
set(script ${PROJECT_SOURCE_DIR}/src/pmpi/Imports.cmake)
add_custom_command(
  OUTPUT imports.c
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${objects}" -DOUTPUT=imports.c -DLINKS_MPI=ON -P
          ${script}
  DEPENDS ${script} farside_objects ${objects}
  COMMENT "Listing the imports of mca_osc_farside.so"
  VERBATIM)

# Where dlopen finds UCX and hwloc in a process that has none of its own.
set(run_path ${UCX_LIBRARY_DIRS} ${HWLOC_LIBRARY_DIRS})
list(REMOVE_ITEM run_path ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})

add_library(mca_osc_farside MODULE component.c fallback.c operation.c request.c sync.c window.c
                                   ../mpi/report/figures.c ${translation} ${portable} ${objects} imports.c)
set_target_properties(mca_osc_farside PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden C_EXTENSIONS ON
                                                 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/openmpi)
set_target_properties(mca_osc_farside PROPERTIES BUILD_RPATH "${run_path}" INSTALL_RPATH "${run_path}"
                                                 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(mca_osc_farside PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
# Those of Open MPI 5 include PMIx's, though nothing of it is used here.
pkg_check_modules(ompi_pmix QUIET pmix)
target_include_directories(mca_osc_farside SYSTEM PRIVATE ${ompi_headers} ${ompi_pmix_INCLUDE_DIRS})
target_link_libraries(mca_osc_farside PRIVATE farside_mpi_openmpi ${opal} Threads::Threads ${CMAKE_DL_LIBS} m)
# Datatypes and threads keep callbacks into it after Open MPI has closed it.
target_link_options(mca_osc_farside PRIVATE LINKER:-z,nodelete LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(FARSIDE_INSTALL)
  install(TARGETS mca_osc_farside LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/openmpi)
endif()
