# What `cmake --install` writes, by component, and the packages that hold it all.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS eddyc EXPORT eddyc RUNTIME COMPONENT program)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/eddyc)
write_basic_package_version_file(eddycConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(EXPORT eddyc NAMESPACE eddyc:: FILE eddycTargets.cmake
  DESTINATION ${package_folder} COMPONENT development)
install(FILES cmake/eddycConfig.cmake cmake/eddycLinkSources.cmake cmake/eddycPlatform.cmake
  ${PROJECT_BINARY_DIR}/eddycConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT development)

add_library(eddy_headers INTERFACE)
set_target_properties(eddy_headers PROPERTIES
  EXPORT_NAME headers PUBLIC_HEADER ${PROJECT_SOURCE_DIR}/runtime/eddy.h)
install(TARGETS eddy_headers EXPORT eddyc PUBLIC_HEADER COMPONENT development
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Bazel sees only what lies in a repository's own folder.
set(repository ${CMAKE_INSTALL_DATADIR}/eddyc/bazel)
install(DIRECTORY bazel/ DESTINATION ${repository} COMPONENT bazel)
foreach(file ${CMAKE_INSTALL_FULL_BINDIR}/eddyc ${CMAKE_INSTALL_FULL_INCLUDEDIR}/eddy.h)
  cmake_path(GET file FILENAME name)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${CMAKE_INSTALL_FULL_DATADIR}/eddyc/bazel)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bazel)
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/bazel/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/bazel/${name} DESTINATION ${repository} COMPONENT bazel)
endforeach()

# A wheel cannot hold links, so there the whole prefix is the repository.
install(DIRECTORY bazel/ DESTINATION . COMPONENT wheel EXCLUDE_FROM_ALL)

# Of all that is linked into the program, or that it links into what it writes.
set(licenses ${CMAKE_INSTALL_DOCDIR}/licenses)
foreach(package libcli11-dev libfmt-dev libprotobuf-dev libstdc++6 libzstd-dev
        llvm-22-dev mingw-w64-x86-64-dev wasi-libc zlib1g-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${licenses}/${package} COMPONENT program)
endforeach()
# eddy_install_licenses(PACKAGE COMPONENT...): those of a Python package.
function(eddy_install_licenses package)
  execute_process(COMMAND ${Python3_EXECUTABLE} -c "import importlib.metadata as m
print(*(f.locate() for f in m.files('${package}') if f.name in ('LICENSE', 'NOTICE')), sep=';')"
    OUTPUT_VARIABLE notices OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${notices} DESTINATION ${licenses}/${package} COMPONENT ${ARGN})
endfunction()
eddy_install_licenses(onnx program)
if(EDDY_PYTHON)
  eddy_install_licenses(nanobind python EXCLUDE_FROM_ALL)
endif()

install(FILES README.md LICENSE TYPE DOC COMPONENT documentation)
install(FILES ${PROJECT_BINARY_DIR}/eddyc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
  COMPONENT documentation)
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
