# Finds MPI libraries through their compiler wrappers. CMake's FindMPI finds only one.

set(FARSIDE_MPICC "" CACHE STRING
    "MPI compiler wrappers to build preload libraries for; empty to search, OFF for none")

# farside_probe_mpi(WRAPPER): if it is the first of its family, makes the target farside_mpi_FAMILY,
# whose properties MPICC and MPIEXEC name its programs, and adds FAMILY to `families`.
function(farside_probe_mpi wrapper)
  execute_process(COMMAND ${wrapper} -show OUTPUT_VARIABLE line RESULT_VARIABLE failed ERROR_QUIET)
  separate_arguments(words UNIX_COMMAND "${line}")
  foreach(flag D I L l)
    set(${flag}_values ${words})
    list(FILTER ${flag}_values INCLUDE REGEX "^-${flag}.")
    list(TRANSFORM ${flag}_values REPLACE "^-${flag}" "")
  endforeach()
  list(FILTER l_values INCLUDE REGEX "^mpi(ch|_abi)?$")
  find_file(header mpi.h PATHS ${I_values} NO_DEFAULT_PATH NO_CACHE)
  if(l_values)
    find_library(library NAMES ${l_values} HINTS ${L_values} NO_CMAKE_PATH NO_CACHE)
  endif()
  if(header)
    file(STRINGS ${header} mark REGEX "^#define (OPEN_MPI|MPICH_NUMVERSION|MPI_ABI_VERSION) ")
  endif()
  if(failed OR NOT library OR NOT mark)
    if(FARSIDE_MPICC)
      message(FATAL_ERROR "FARSIDE_MPICC names ${wrapper}, but `${wrapper} -show` leads to no "
                          "mpi.h and library of MPICH, Open MPI or the standard ABI.")
    endif()
    return()
  endif()

  set(family mpich)
  if(l_values STREQUAL mpi_abi)
    set(family abi)
  elseif(mark MATCHES OPEN_MPI)
    set(family openmpi)
  endif()
  if(family IN_LIST families)
    if(FARSIDE_MPICC)
      message(FATAL_ERROR "FARSIDE_MPICC names two wrappers for ${family}. Give each its own "
                          "build directory.")
    endif()
    return()
  endif()

  add_library(farside_mpi_${family} SHARED IMPORTED GLOBAL)
  string(REGEX REPLACE "mpicc([^/]*)$" "mpiexec\\1" mpiexec ${wrapper})
  string(REGEX REPLACE "_abi$" "" mpiexec ${mpiexec})
  list(FILTER D_values INCLUDE REGEX "^MPI_")
  set_target_properties(
    farside_mpi_${family}
    PROPERTIES IMPORTED_LOCATION ${library}
               INTERFACE_INCLUDE_DIRECTORIES "${I_values}"
               INTERFACE_COMPILE_DEFINITIONS "${D_values}"
               MPICC ${wrapper}
               MPIEXEC ${mpiexec})
  message(STATUS "Preload library for ${family}: ${library}")
  set(families ${families} ${family} PARENT_SCOPE)
endfunction()

function(farside_find_mpis result)
  set(families "")
  set(names ${FARSIDE_MPICC})
  if(FARSIDE_MPICC STREQUAL "")
    set(names mpicc.mpich mpicc.openmpi mpicc mpicc_abi)
  elseif(NOT FARSIDE_MPICC)
    set(names "")
  endif()
  foreach(name IN LISTS names)
    unset(wrapper)
    find_program(wrapper ${name} NO_CACHE)
    if(wrapper)
      farside_probe_mpi(${wrapper})
    elseif(FARSIDE_MPICC)
      message(FATAL_ERROR "FARSIDE_MPICC names ${name}, which is no program.")
    endif()
  endforeach()
  if(NOT families)
    message(STATUS "No preload library: no MPICH or Open MPI was found. Install one with its "
                   "headers, or name its mpicc in FARSIDE_MPICC, and configure again.")
  endif()
  set(${result} ${families} PARENT_SCOPE)
endfunction()
