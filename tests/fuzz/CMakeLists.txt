# The fuzzers need clang's libFuzzer, and find little without AddressSanitizer.
if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang" OR NOT FARSIDE_SANITIZE MATCHES "address")
  return()
endif()

# A second copy of the library, which reports its coverage. Warnings are left to the first.
get_target_property(sources farside_objects SOURCES)
list(FILTER sources EXCLUDE REGEX "src/launch/")
add_library(fuzz_library STATIC ${sources})
set_target_properties(fuzz_library PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(fuzz_library PRIVATE -fsanitize=fuzzer-no-link -w)
target_compile_definitions(fuzz_library
                           PRIVATE $<TARGET_PROPERTY:farside_objects,COMPILE_DEFINITIONS>)
target_include_directories(fuzz_library
                           PRIVATE $<TARGET_PROPERTY:farside_objects,INCLUDE_DIRECTORIES>)
# Linked directly, that target would add its own, uninstrumented objects to the archive.
target_link_libraries(fuzz_library INTERFACE farside_objects)

# fuzz_<name>_seeds fills <name>_corpus with valid inputs; the test is a short run from those.
function(farside_fuzzer name runs)
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_library ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_executable(fuzz_${name}_seeds ${name}_seeds.c)
  target_link_libraries(fuzz_${name}_seeds PRIVATE unit_library)
  add_test(NAME fuzz.${name}
           COMMAND sh -c "rm -rf $0 && mkdir $0 && $1 $0 && $2 -seed=1 -runs=${runs} $0"
                   ${name}_corpus $<TARGET_FILE:fuzz_${name}_seeds> $<TARGET_FILE:fuzz_${name}>)
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 600)
endfunction()

farside_fuzzer(type_decoder 100000)
target_link_libraries(fuzz_type_decoder_seeds PRIVATE unit_model)
farside_fuzzer(frames 5000 unit_cluster fake_ucp)
