# mca_osc_farside.so: farside as a one-sided component of the Open MPI that a preload is built for.

if(NOT TARGET farside_mpi_openmpi)
  return()
endif()
get_target_property(includes farside_mpi_openmpi INTERFACE_INCLUDE_DIRECTORIES)
find_path(ompi_headers ompi/mca/osc/osc.h PATHS ${includes} PATH_SUFFIXES openmpi NO_DEFAULT_PATH NO_CACHE)
find_file(ompi_mpi_h mpi.h PATHS ${includes} NO_DEFAULT_PATH NO_CACHE)
file(STRINGS ${ompi_mpi_h} is_four REGEX "^#define OMPI_MAJOR_VERSION 4$")
if(NOT ompi_headers OR NOT is_four)
  message(STATUS "No Open MPI component: it needs Open MPI 4, configured --with-devel-headers")
  return()
endif()

get_target_property(libmpi farside_mpi_openmpi IMPORTED_LOCATION)
cmake_path(GET libmpi PARENT_PATH libdir)
find_library(opal NAMES open-pal HINTS ${libdir} NO_CACHE REQUIRED)
get_property(translation GLOBAL PROPERTY FARSIDE_MPI_SOURCES)
get_property(portable GLOBAL PROPERTY FARSIDE_MPI_PORTABLE_SOURCES)
# Open MPI loads a component privately, so no program could reach the MPIX_ calls.
list(FILTER translation EXCLUDE REGEX "notify\\.c$")

add_library(mca_osc_farside MODULE component.c operation.c request.c sync.c window.c ${translation}
                                   ${portable})
set_target_properties(mca_osc_farside PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden C_EXTENSIONS ON
                                                 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/openmpi)
target_include_directories(mca_osc_farside PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(mca_osc_farside SYSTEM PRIVATE ${ompi_headers})
target_link_libraries(mca_osc_farside PRIVATE farside farside_mpi_openmpi ${opal})
# Datatypes and threads keep callbacks into it after Open MPI has closed it.
target_link_options(mca_osc_farside PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete
                    LINKER:--no-undefined)
if(FARSIDE_INSTALL)
  install(TARGETS mca_osc_farside LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/openmpi)
endif()
