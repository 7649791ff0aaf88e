eddy_add_library(eddy_gpu eddy_cpu eddy_link)
