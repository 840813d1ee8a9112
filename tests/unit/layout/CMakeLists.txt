add_library(unit_model OBJECT kernel_wide.c model.c)
target_include_directories(unit_model PUBLIC .)
target_link_libraries(unit_model PUBLIC unit_library)

foreach(name types views reductions encoding)
  farside_unit_test(layout ${name} unit_model)
endforeach()
