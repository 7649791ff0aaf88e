add_subdirectory(eddy-opt)
add_subdirectory(eddyc)
