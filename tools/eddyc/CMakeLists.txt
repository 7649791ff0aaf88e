find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(eddyc ${sources})
eddy_use_mlir(eddyc)
target_link_libraries(eddyc PRIVATE eddy_compiler_driver CLI11::CLI11)
set_source_files_properties(Main.cpp PROPERTIES
  COMPILE_DEFINITIONS EDDY_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS -O0) # CLI11 is slow to optimise.

set(man_page_writer ${CMAKE_CURRENT_SOURCE_DIR}/write_man_page.py)
set_property(TARGET eddyc APPEND PROPERTY LINK_DEPENDS ${man_page_writer})
add_custom_command(TARGET eddyc POST_BUILD
  COMMAND Python3::Interpreter ${man_page_writer} $<TARGET_FILE:eddyc> ${PROJECT_BINARY_DIR}/eddyc.1
  BYPRODUCTS ${PROJECT_BINARY_DIR}/eddyc.1)
