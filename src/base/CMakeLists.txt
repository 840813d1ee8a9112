target_sources(
  farside_objects
  PRIVATE advice.c cgroup.c fork.c guard.c heap.c heap_file.c heap_fork.c host_memory.c
          large_pages.c log.c map.c memcheck.c process.c quantity.c ranges.c resources.c
          settings.c sized.c status.c summary.c summary_text.c thread.c topology.c)
