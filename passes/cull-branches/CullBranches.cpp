#include "dialects/support/Locations.h"
#include "passes/cull-branches/Cull.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_CULLBRANCHESPASS
#include "passes/support/Passes.h.inc"

namespace {

struct CullBranches : impl::CullBranchesPassBase<CullBranches> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Builder builder(module);
    SetVector<Attribute> decisions;
    if (auto earlier = module->getAttrOfType<ArrayAttr>(ctl::kCulled))
      decisions.insert_range(earlier);
    auto log = [&](Location loc, StringRef reason) {
      ++culled;
      decisions.insert(builder.getStrArrayAttr({describe(loc), reason}));
    };

    for (bool changed = true; changed;) {
      RewritePatternSet patterns(&getContext());
      addCullPatterns(patterns, log);
      simplify(module, std::move(patterns));
      changed = simplifyCalls(module);
      for (func::FuncOp function : functionsOf(module)) {
        changed |= propagateConditions(function);
        changed |= removeDeadValues(function);
      }
    }
    if (!decisions.empty())
      module->setAttr(ctl::kCulled, builder.getArrayAttr(decisions.getArrayRef()));
  }
};

} // namespace
} // namespace eddy
