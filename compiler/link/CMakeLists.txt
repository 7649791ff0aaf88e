find_package(LLD REQUIRED CONFIG HINTS ${LLVM_DIR}/../lld)

eddy_add_library(eddy_link eddy_cpu eddy_passes eddy_runtime_files lldELF)
