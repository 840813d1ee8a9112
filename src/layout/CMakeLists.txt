target_sources(
  farside_objects
  PRIVATE construct_listed.c construct_regular.c cursor.c draft.c element.c kernel_avx2.c
          kernel_avx512.c kernel_portable.c object.c pattern.c plain.c seal.c walk.c)

# At -O2, GCC vectorises no loop of unknown length.
set_source_files_properties(plain.c seal.c TARGET_DIRECTORY farside_objects
                            PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
