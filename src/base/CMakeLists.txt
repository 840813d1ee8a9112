target_sources(farside_objects PRIVATE log.c sized.c status.c)
