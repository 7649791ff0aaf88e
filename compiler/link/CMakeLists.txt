find_package(LLD REQUIRED CONFIG HINTS ${LLVM_DIR}/../lld)

eddy_add_library(eddy_link eddy_cpu $<TARGET_NAME_IF_EXISTS:eddy_dialects> eddy_runtime_files lldELF)
