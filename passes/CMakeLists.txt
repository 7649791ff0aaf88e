eddy_add_folder(support USES dialects/plan)
eddy_tablegen(eddy_passes_support support/Passes.td support/Passes.h.inc -gen-pass-decls -name=Eddy)

# No stage knows another.
set(stages cull-branches loops for-to-while fusion kernels functions plan link)
foreach(stage ${stages})
  eddy_add_folder(${stage} USES passes/support)
endforeach()
list(TRANSFORM stages PREPEND passes/)
set(EDDY_STAGES ${stages} PARENT_SCOPE)
