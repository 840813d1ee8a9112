# Installing the library, with its CMake package and pkg-config file, and making a .deb of it all.
# The tools and the preload libraries have their rules in their own folders.

include(CMakePackageConfigHelpers)

install(TARGETS farside farside_shared EXPORT farside-targets)
install(DIRECTORY include/farside TYPE INCLUDE)
install(FILES CHANGELOG.md LICENSE README.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/farside)
configure_package_config_file(cmake/farside-config.cmake.in farside-config.cmake
                              INSTALL_DESTINATION ${package_dir} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(farside-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT farside-targets NAMESPACE farside:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/farside-config.cmake
              ${PROJECT_BINARY_DIR}/farside-config-version.cmake DESTINATION ${package_dir})

# The pkg-config file finds the prefix from its own place, so that the tree can be moved.
file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_prefix ${pc_prefix})
farside_write_pkg_config(${PROJECT_BINARY_DIR}/farside.pc ${pc_prefix} ${CMAKE_INSTALL_LIBDIR}
                         ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${PROJECT_BINARY_DIR}/farside.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The farside developers" CACHE STRING "The .deb's maintainer")
  set(CPACK_PACKAGE_DESCRIPTION
      "MPI-style put, get, accumulate and atomics for every datatype: the library and its
headers, the tools, and the preload libraries for the MPIs found at build time.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libs)
  # One package holds the archive too, hence the -dev packages. A preload library is only ever
  # loaded into a program that has its MPI, so no MPI is required.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libucx-dev (>= 1.13), libhwloc-dev (>= 2)")
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/CMakeFiles/triggers)
  file(WRITE ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA} "activate-noawait ldconfig\n")
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
