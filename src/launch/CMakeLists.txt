target_sources(farside_objects PRIVATE board.c fork.c launch.c member.c pin.c)
