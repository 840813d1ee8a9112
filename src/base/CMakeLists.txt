target_sources(farside_objects PRIVATE heap.c log.c map.c mutex.c process.c quantity.c ranges.c settings.c
                                       sized.c status.c topology.c)
