target_sources(farside_objects PRIVATE memory.c)
