add_library(fake_xpmem SHARED xpmem.c)
target_link_libraries(fake_xpmem PRIVATE Threads::Threads)
set_target_properties(fake_xpmem PROPERTIES OUTPUT_NAME xpmem SOVERSION 0 C_VISIBILITY_PRESET default
                                            LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
