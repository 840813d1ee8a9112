target_sources(farside_objects PRIVATE board.c fork.c launch.c member.c pin.c)

# Only PMIx's headers are needed here; its library is loaded at run time.
farside_choice(FARSIDE_PMIX "Join the jobs of mpirun and srun through PMIx" wanted)
if(wanted)
  pkg_check_modules(PMIX QUIET pmix>=3)
endif()

if(wanted AND PMIX_FOUND)
  message(STATUS "farside: PMIx ${PMIX_VERSION}")
  target_sources(farside_objects PRIVATE join.c relay.c)
  list(REMOVE_ITEM PMIX_INCLUDE_DIRS ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM PMIX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pmix_flags)
  set_source_files_properties(
    join.c TARGET_DIRECTORY farside_objects
    PROPERTIES COMPILE_OPTIONS "${pmix_flags}" COMPILE_DEFINITIONS
                                               "FS_PMIX_LIBDIR=\"${PMIX_LIBDIR}\"")
  set(FARSIDE_HAVE_PMIX ON PARENT_SCOPE)
elseif(wanted AND NOT wanted STREQUAL AUTO)
  message(FATAL_ERROR "FARSIDE_PMIX is ${FARSIDE_PMIX}, but pkg-config does not find pmix 3 or "
                      "later. On Debian and Ubuntu it is in libpmix-dev; elsewhere, add its prefix "
                      "to CMAKE_PREFIX_PATH.")
else()
  message(STATUS "farside: no PMIx")
  target_sources(farside_objects PRIVATE join_absent.c)
endif()
