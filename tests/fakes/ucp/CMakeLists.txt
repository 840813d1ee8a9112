add_library(fake_ucp OBJECT cards.c control.c devices.c objects.c pages.c traffic.c wire.c)
target_include_directories(fake_ucp PUBLIC .)
target_link_libraries(fake_ucp PUBLIC unit_library sim_fibers)
