cmake_minimum_required(VERSION 3.25)
project(eddyc VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

option(EDDY_PYTHON "Build the Python package, which needs nanobind and NumPy" OFF)

include(cmake/Libraries.cmake)

add_subdirectory(third_party)
add_subdirectory(runtime)
add_subdirectory(dialects)
add_subdirectory(passes)
add_subdirectory(compiler)
add_subdirectory(tools)
if(NOT SKBUILD) # A wheel is built without Catch2.
  add_subdirectory(test)
endif()

include(cmake/Install.cmake)
