if(Python3_FOUND)
  add_test(NAME package.symbols
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.py --nm ${CMAKE_NM}
                   $<TARGET_FILE:farside> $<TARGET_FILE:farside_shared>)
  add_test(NAME package.include_check
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_include_check.py)
  add_test(NAME package.recipes
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_recipes.py
                   ${CMAKE_BINARY_DIR} ${PROJECT_VERSION})
endif()

if(FARSIDE_INSTALL AND PROJECT_IS_TOP_LEVEL AND NOT FARSIDE_SANITIZE)
  foreach(way installed deb fetched)
    add_test(NAME package.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume ${way}
                                         ${PROJECT_BINARY_DIR})
    set_tests_properties(package.${way} PROPERTIES LABELS long TIMEOUT 600 SKIP_RETURN_CODE 77
                                                   ENVIRONMENT UCX_NET_DEVICES=lo)
  endforeach()
endif()
