eddy_add_library(eddy_passes eddy_dialects)
eddy_tablegen(eddy_passes Passes.td Passes.h.inc -gen-pass-decls -name=Eddy)
