# As an archive, the library gives a test only the objects that it uses, so most need no ucp.
add_library(unit_library STATIC $<TARGET_OBJECTS:farside_objects> allocations.c)
set_target_properties(unit_library PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(unit_library PUBLIC .)
target_link_libraries(unit_library PUBLIC farside_objects PkgConfig::CMOCKA)
foreach(function malloc calloc realloc aligned_alloc posix_memalign strdup open_memstream fclose
                 free)
  target_link_options(unit_library INTERFACE LINKER:--wrap=${function})
endforeach()

# Builds test_<name>.c, linked with the remaining arguments, as the test unit.<group>.<name>.
function(farside_unit_test group name)
  add_executable(unit_${group}_${name} test_${name}.c)
  target_link_libraries(unit_${group}_${name} PRIVATE ${ARGN} unit_library)
  add_test(NAME unit.${group}.${name} COMMAND unit_${group}_${name})
  set_tests_properties(unit.${group}.${name} PROPERTIES LABELS unit TIMEOUT 120)
endfunction()

farside_unit_test(base settings)
farside_unit_test(base advice)
farside_unit_test(base containers)
farside_unit_test(base heap)
farside_unit_test(base large_pages)
farside_unit_test(base cgroup)
target_link_options(unit_base_cgroup PRIVATE LINKER:--wrap=fopen)
farside_unit_test(base fd_server)
farside_unit_test(base outbox)
farside_unit_test(base thread)
farside_unit_test(base placement)
target_link_options(unit_base_placement PRIVATE LINKER:--wrap=hwloc_get_cpubind
                    LINKER:--wrap=hwloc_set_area_membind)
farside_unit_test(base cards)
target_link_options(unit_base_cards PRIVATE LINKER:--wrap=hwloc_get_cpubind)
