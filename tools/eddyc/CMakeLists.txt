find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(eddyc ${sources})
eddy_use_mlir(eddyc)
target_link_libraries(eddyc PRIVATE eddy_compiler eddy_link onnx CLI11::CLI11)
set_source_files_properties(Main.cpp PROPERTIES
  COMPILE_DEFINITIONS EDDY_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS -O0) # CLI11 is slow to optimise.
