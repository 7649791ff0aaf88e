# What `cmake --install` writes, by component, and the Debian package that holds it all.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Debian keeps libMLIR outside the loader's own folders.
set_target_properties(eddyc PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
install(TARGETS eddyc EXPORT eddyc RUNTIME COMPONENT program)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/eddyc)
write_basic_package_version_file(eddycConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(EXPORT eddyc NAMESPACE eddyc:: FILE eddycTargets.cmake
  DESTINATION ${package_folder} COMPONENT development)
install(FILES cmake/eddycConfig.cmake ${PROJECT_BINARY_DIR}/eddycConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT development)
install(FILES runtime/eddy.h TYPE INCLUDE COMPONENT development)

install(FILES README.md LICENSE TYPE DOC COMPONENT documentation)
install(DIRECTORY docs TYPE DOC COMPONENT documentation)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The eddyc developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "ahead-of-time compiler of ONNX models")
set(CPACK_PACKAGE_DESCRIPTION
  "eddyc compiles an ONNX model, loops and branches included, into one small
native library with a C header. It comes with rules for CMake and Bazel.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, graphviz")
include(CPack)
