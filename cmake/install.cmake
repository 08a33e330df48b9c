# Install rules, and the archive that `cpack` makes of them. Neither depends on the machine that makes it.

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/runnel")

install(DIRECTORY include/runnel TYPE INCLUDE)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/runnel")
install(TARGETS runnel EXPORT runnel-targets)
install(EXPORT runnel-targets NAMESPACE runnel:: DESTINATION "${package_dir}")

write_basic_package_version_file(runnel-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(
  FILES
    cmake/runnel-config.cmake
    cmake/runnel-components.cmake
    cmake/runnel-httplib.cmake
    cmake/runnel-precompiled.cmake
    cmake/runnel-toolchain.cmake
    "${PROJECT_BINARY_DIR}/runnel-config-version.cmake"
  DESTINATION "${package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME runnel-${PROJECT_VERSION})
  include(CPack)
endif()
