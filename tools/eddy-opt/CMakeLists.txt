add_executable(eddy-opt Main.cpp)
eddy_use_mlir(eddy-opt)
target_link_libraries(eddy-opt PRIVATE eddy_compiler_driver)
