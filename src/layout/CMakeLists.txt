target_sources(
  farside_objects PRIVATE construct_listed.c construct_regular.c cursor.c draft.c element.c
                          kernel_avx2.c kernel_portable.c object.c pattern.c seal.c walk.c)
