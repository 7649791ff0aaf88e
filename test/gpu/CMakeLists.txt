# A stand-in for the CUDA driver, which runs an artifact's NVVM IR on the host. See docs/gpu.md.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(emulated_cuda SHARED ${sources} ${PROJECT_SOURCE_DIR}/runtime/core/HalfFloats.cpp)
target_include_directories(emulated_cuda PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(emulated_cuda SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# The sanitizers cannot follow its fibers.
target_compile_options(emulated_cuda PRIVATE -Wall -Wextra -Wno-unused-parameter
  -Wno-missing-field-initializers -Werror -fno-sanitize=all -fno-semantic-interposition)
target_link_libraries(emulated_cuda PRIVATE LLVM)
set_target_properties(emulated_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)
