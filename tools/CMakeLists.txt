add_subdirectory(eddy-opt)
add_subdirectory(eddyc)
add_subdirectory(lint)
