# The library: its objects, the archive and the shared library.

set(system_libraries Threads::Threads ${CMAKE_DL_LIBS} m)

# The code with its internals still visible, and without libucp: unit tests link it against a fake.
# Each folder adds its own sources.
add_library(farside_objects OBJECT)
set_target_properties(farside_objects PROPERTIES C_VISIBILITY_PRESET hidden
                                                 INTERPROCEDURAL_OPTIMIZATION OFF)
# objcopy cannot localise a symbol in link-time bytecode.
target_compile_options(farside_objects PRIVATE -fno-lto)
target_include_directories(farside_objects PUBLIC include src .)
target_include_directories(farside_objects SYSTEM PUBLIC ${UCX_INCLUDE_DIRS})
target_link_libraries(farside_objects PUBLIC PkgConfig::HWLOC ${system_libraries})

# Hidden symbols are still global in an archive, and could clash inside someone's libmpi. So the
# objects are linked into one, in which they can be made local.
set(merged_object ${PROJECT_BINARY_DIR}/CMakeFiles/farside.o)
add_custom_command(
  OUTPUT ${merged_object}
  COMMAND ${CMAKE_LINKER} -r -o ${merged_object} $<TARGET_OBJECTS:farside_objects>
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=farside_* ${merged_object}
  DEPENDS farside_objects $<TARGET_OBJECTS:farside_objects>
  COMMENT "Merging the objects of libfarside.a"
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(farside STATIC ${merged_object})
set_target_properties(farside PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(farside PUBLIC "$<BUILD_INTERFACE:PkgConfig::UCX;PkgConfig::HWLOC>"
                                     $<INSTALL_INTERFACE:farside::dependencies> ${system_libraries})

set(version_script ${PROJECT_SOURCE_DIR}/cmake/farside.map)
add_library(farside_shared SHARED $<TARGET_OBJECTS:farside_objects>)
set_target_properties(
  farside_shared
  PROPERTIES OUTPUT_NAME farside
             EXPORT_NAME shared
             VERSION ${PROJECT_VERSION}
             SOVERSION ${PROJECT_VERSION_MAJOR}
             LINK_DEPENDS ${version_script})
target_link_libraries(farside_shared PRIVATE PkgConfig::UCX PkgConfig::HWLOC ${system_libraries})
target_link_options(farside_shared PRIVATE LINKER:--version-script=${version_script}
                                           LINKER:-Bsymbolic-functions LINKER:--as-needed)
# A sanitizer's runtime comes with the program.
if(NOT FARSIDE_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES "-fsanitize")
  target_link_options(farside_shared PRIVATE LINKER:--no-undefined)
endif()

foreach(library farside farside_shared)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
add_library(farside::farside ALIAS farside)
add_library(farside::shared ALIAS farside_shared)

set(dependency_dirs ${UCX_LIBRARY_DIRS} ${HWLOC_LIBRARY_DIRS})
set(dependency_names ${UCX_LIBRARIES} ${HWLOC_LIBRARIES})
list(REMOVE_DUPLICATES dependency_dirs)
list(REMOVE_DUPLICATES dependency_names)

# farside_write_pkg_config(FILE PREFIX LIBDIR INCLUDEDIR): the prefix is relative to the file.
function(farside_write_pkg_config file pc_prefix libdir includedir)
  cmake_path(APPEND pc_libdir "\${prefix}" ${libdir})
  cmake_path(APPEND pc_includedir "\${prefix}" ${includedir})
  list(TRANSFORM dependency_dirs PREPEND -L OUTPUT_VARIABLE pc_private)
  list(TRANSFORM dependency_names PREPEND -l OUTPUT_VARIABLE pc_names)
  list(APPEND pc_private ${pc_names})
  list(JOIN pc_private " " pc_private)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/farside.pc.in ${file} @ONLY)
endfunction()
