add_subdirectory(onnx)
add_subdirectory(cpu)
add_subdirectory(link)
