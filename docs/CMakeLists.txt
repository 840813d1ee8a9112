add_subdirectory(examples)

find_program(FARSIDE_DOXYGEN doxygen)
if(FARSIDE_DOXYGEN)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/Doxyfile.in Doxyfile @ONLY)
  add_custom_target(api-docs COMMAND ${FARSIDE_DOXYGEN} Doxyfile
                    COMMENT "Writing ${CMAKE_CURRENT_BINARY_DIR}/html/index.html")
endif()
