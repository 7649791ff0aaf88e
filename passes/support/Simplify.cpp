// The clean-up that runs between the steps of most passes.

#include "passes/support/Rewriting.h"

#include <mlir/IR/Dominance.h>
#include <mlir/Transforms/CSE.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

using namespace mlir;

namespace eddy {
namespace {

constexpr StringLiteral kFingerprint = "eddy.fingerprint";

/// Gives equal numbers to ops that compute the same thing from equal values.
class Fingerprints {
public:
  /// Also marks each op that has regions with its number.
  llvm::hash_code mark(Operation &op) {
    auto hashOf = [&](Value value) { return values.lookup(value); };
    auto ignored = OperationEquivalence::ignoreHashValue;
    llvm::hash_code hash = OperationEquivalence::computeHash(&op, hashOf, ignored,
                                                             OperationEquivalence::IgnoreLocations);
    for (Region &region : op.getRegions())
      for (Block &block : region)
        hash = llvm::hash_combine(hash, mark(block));
    if (op.getNumRegions() > 0)
      op.setDiscardableAttr(kFingerprint,
                            Builder(&op).getI64IntegerAttr(static_cast<int64_t>(hash)));
    for (OpResult result : op.getResults())
      values[result] = llvm::hash_combine(hash, result.getResultNumber());
    return hash;
  }

  llvm::hash_code mark(Block &block) {
    for (BlockArgument argument : block.getArguments())
      values[argument] =
          llvm::hash_combine(argument.getArgNumber(), block.getParentOp()->getName());
    llvm::hash_code hash = 0;
    for (Operation &op : block)
      hash = llvm::hash_combine(hash, mark(op));
    return hash;
  }

private:
  DenseMap<Value, llvm::hash_code> values;
};

} // namespace

bool mergeEqualOps(func::FuncOp function) {
  // MLIR hashes an op without its regions, so it would compare each map with all others of its
  // size.
  Fingerprints().mark(*function);
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance(function);
  bool merged = false;
  eliminateCommonSubExpressions(rewriter, dominance, function, &merged);
  StringAttr name = rewriter.getStringAttr(kFingerprint);
  function.walk([&](Operation *op) {
    if (op->getNumRegions() > 0)
      op->removeDiscardableAttr(name);
  });
  return merged;
}

void simplify(ModuleOp module) { simplify(module, RewritePatternSet(module.getContext())); }

void simplify(ModuleOp module, RewritePatternSet patterns) {
  MLIRContext *context = module.getContext();
  for (RegisteredOperationName name : context->getRegisteredOperations())
    if (llvm::is_contained({"arith", "ctl", "nn", "plan"}, name.getDialectNamespace()))
      name.getCanonicalizationPatterns(patterns, context);
  FrozenRewritePatternSet frozen(std::move(patterns));
  GreedyRewriteConfig config;
  config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
  for (func::FuncOp function : functionsOf(module))
    for (bool merged = true; merged; merged = mergeEqualOps(function))
      // Stopping short of a fixed point leaves correct code.
      std::ignore = applyPatternsGreedily(function, frozen, config);
}

} // namespace eddy
