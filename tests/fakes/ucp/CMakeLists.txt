add_library(fake_ucp OBJECT control.c devices.c objects.c traffic.c)
target_include_directories(fake_ucp PUBLIC .)
target_link_libraries(fake_ucp PUBLIC unit_library)
