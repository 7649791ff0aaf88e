#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_RESOLVEPARTIALSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// A branch on the switch's selector, whose arms yield what `inArm` makes of their choice.
ctl::CaseOp branchOn(ctl::SwitchOp choice, TypeRange results, PatternRewriter &rewriter,
                     function_ref<SmallVector<Value>(Value)> inArm) {
  Location loc = choice.getLoc();
  auto branch =
      ctl::CaseOp::create(rewriter, loc, results, choice.getSelector(), choice.getChoices().size());
  for (auto [arm, partial] : llvm::zip_equal(branch.getArms(), choice.getChoices())) {
    addBlock(rewriter, arm);
    ctl::YieldOp::create(rewriter, loc, inArm(partial));
  }
  return branch;
}

LogicalResult callEachChoice(ctl::CallOp call, PatternRewriter &rewriter) {
  auto choice = call.getTarget() ? call.getTarget().getDefiningOp<ctl::SwitchOp>() : nullptr;
  if (!choice)
    return failure();
  rewriter.replaceOp(call, branchOn(choice, call.getResultTypes(), rewriter, [&](Value partial) {
                       return SmallVector<Value>(
                           ctl::CallOp::create(rewriter, call.getLoc(), call.getResultTypes(),
                                               FlatSymbolRefAttr(), partial, call.getArguments())
                               .getResults());
                     }));
  return success();
}

LogicalResult yieldEachChoice(ctl::SwitchOp choice, PatternRewriter &rewriter) {
  if (choice->use_empty() || llvm::any_of(choice->getUses(), [](OpOperand &use) {
        auto call = dyn_cast<ctl::CallOp>(use.getOwner());
        return call && call.getTarget() == use.get();
      }))
    return failure();
  rewriter.replaceOp(choice, branchOn(choice, choice.getType(), rewriter,
                                      [](Value partial) { return SmallVector<Value>{partial}; }));
  return success();
}

/// What a `ctl.partial` packed, and whom that is for: a function, or else the first value.
struct Site {
  Location loc;
  FlatSymbolRefAttr callee;
  SmallVector<Type> fields;
};

class Resolver {
public:
  explicit Resolver(ModuleOp module) : module(module), symbols(module) {}

  void run() {
    for (Operation *op : collectOps<ctl::PartialOp>(module))
      pack(cast<ctl::PartialOp>(op));
    for (Operation *op : collectOps<ctl::CallOp>(module))
      if (auto call = cast<ctl::CallOp>(op); call.getTarget()) {
        Value target = call.getTarget();
        call.setCalleeAttr(applierOf(cast<ctl::PartialType>(target.getType()), call.getLoc()));
        call.getArgumentsMutable().assign(concatenated(target, call.getArguments()));
        call.getTargetMutable().clear();
      }
  }

private:
  void pack(ctl::PartialOp partial) {
    SmallVector<Site> &ofType = sites[partial.getType()];
    IRRewriter rewriter(partial);
    ofType.push_back(
        {partial.getLoc(), partial.getCalleeAttr(), llvm::to_vector(partial->getOperandTypes())});
    rewriter.replaceOpWithNewOp<plan::PackOp>(partial, partial.getType(), ofType.size() - 1,
                                              partial->getOperands());
  }

  /// The function that calls any partial of `type`.
  FlatSymbolRefAttr applierOf(ctl::PartialType type, Location loc) {
    if (FlatSymbolRefAttr known = appliers.lookup(type))
      return known;
    OpBuilder builder(module.getContext());
    FunctionType signature = type.getSignature();
    auto function =
        func::FuncOp::create(loc, "apply", signature.getWithArgsAndResults({0}, type, {}, {}));
    function.setPrivate();
    FlatSymbolRefAttr name = appliers[type] = FlatSymbolRefAttr::get(symbols.insert(function));
    builder.setInsertionPointToEnd(function.addEntryBlock());

    SmallVector<Site> candidates = sites.lookup(type);
    if (candidates.empty()) {
      ctl::FailOp::create(builder, loc, "nothing makes the partial that is called", ValueRange());
      return name;
    }
    Value partial = function.getArgument(0);
    auto branch =
        ctl::CaseOp::create(builder, loc, signature.getResults(),
                            plan::SiteOp::create(builder, loc, partial), candidates.size());
    func::ReturnOp::create(builder, loc, branch.getResults());
    for (auto [arm, site] : llvm::zip_equal(branch.getArms(), candidates)) {
      addBlock(builder, arm);
      ValueRange bound =
          plan::UnpackOp::create(builder, site.loc, site.fields, partial).getValues();
      FlatSymbolRefAttr callee =
          site.callee ? site.callee : applierOf(cast<ctl::PartialType>(site.fields[0]), loc);
      auto call = ctl::CallOp::create(builder, site.loc, signature.getResults(), callee, Value(),
                                      concatenated(bound, function.getArguments().drop_front()));
      ctl::YieldOp::create(builder, site.loc, call.getResults());
    }
    return name;
  }

  ModuleOp module;
  SymbolTable symbols;
  DenseMap<Type, SmallVector<Site>> sites;
  DenseMap<Type, FlatSymbolRefAttr> appliers;
};

struct ResolvePartials : impl::ResolvePartialsPassBase<ResolvePartials> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (collectOps<ctl::PartialOp, ctl::SwitchOp, ctl::CallOp>(module).empty())
      return;
    RewritePatternSet patterns(&getContext());
    patterns.add(callEachChoice).add(yieldEachChoice);
    simplify(module, std::move(patterns));
    Resolver(module).run();
  }
};

} // namespace
} // namespace eddy
