eddy_add_library(eddy_cpu)
