add_subdirectory(onnx)
add_subdirectory(cpu)
add_subdirectory(link)
add_subdirectory(gpu)
add_subdirectory(constants)

add_library(eddy_compiler STATIC CustomOperator.cpp Description.cpp MlirInput.cpp Pipeline.cpp)
eddy_use_mlir(eddy_compiler)
target_link_libraries(eddy_compiler PUBLIC eddy_onnx eddy_passes eddy_cpu eddy_gpu eddy_link
  eddy_constants onnx)
