find_package(Catch2 2.13 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(eddy-unit-tests ${sources})
eddy_use_mlir(eddy-unit-tests)
target_link_libraries(eddy-unit-tests PRIVATE Catch2::Catch2 eddy_compiler_driver eddy_runtime)
# Catch2's implementation needs no MLIR, and is slow to optimise.
set_source_files_properties(unit/Main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O0)

add_subdirectory(sanitizers)
add_subdirectory(gpu)
add_subdirectory(fuzzers)
