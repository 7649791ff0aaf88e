#include "passes/support/Rewriting.h"

#include <mlir/Transforms/Inliner.h>
#include <mlir/Transforms/InliningUtils.h>
#include <mlir/Transforms/RegionUtils.h>

using namespace mlir;

namespace eddy {

SmallVector<func::FuncOp> functionsOf(ModuleOp module) {
  return llvm::to_vector(module.getOps<func::FuncOp>());
}

void endInFailure(RewriterBase &rewriter, Operation *op, Operation *failure) {
  Block *block = op->getBlock();
  while (&block->back() != op)
    rewriter.eraseOp(&block->back());
  rewriter.moveOpAfter(failure, op);
}

void replaceByBlock(RewriterBase &rewriter, Operation *op, Block &block, ValueRange arguments) {
  Operation *terminator = block.getTerminator();
  rewriter.inlineBlockBefore(&block, op, arguments);
  if (isa<ctl::FailOp>(terminator)) {
    endInFailure(rewriter, op, terminator);
    rewriter.eraseOp(op);
    return;
  }
  SmallVector<Value> results(terminator->getOperands());
  rewriter.eraseOp(terminator);
  rewriter.replaceOp(op, results);
}

LogicalResult inlineBody(InlinerInterface &inliner, CallOpInterface call, func::FuncOp callee,
                         bool keepsCallee) {
  if (!inliner.isLegalToInline(call, callee, keepsCallee) ||
      failed(inlineRegion(inliner, InlinerConfig().getCloneCallback(), &callee.getBody(), call,
                          call.getArgOperands(), call->getResults(), std::nullopt, keepsCallee)))
    return failure();
  call->erase();
  return success();
}

SetVector<Value> closeOverConstants(MutableArrayRef<Region> regions) {
  SetVector<Value> captures;
  for (Region &region : regions) {
    OpBuilder builder(region);
    DenseMap<Value, Value> copies;
    visitUsedValuesDefinedAbove(region, region, [&](OpOperand *use) {
      Operation *producer = use->get().getDefiningOp();
      if (!producer || !producer->hasTrait<OpTrait::ConstantLike>()) {
        captures.insert(use->get());
        return;
      }
      Value &copy = copies[use->get()];
      if (!copy)
        copy = builder.clone(*producer)->getResult(0);
      use->set(copy);
    });
  }
  return captures;
}

void takeAsArguments(Block &block, ArrayRef<Value> captures) {
  DenseMap<Value, Value> arguments;
  for (Value capture : captures)
    arguments[capture] = block.addArgument(capture.getType(), capture.getLoc());
  block.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (Value argument = arguments.lookup(use.get()))
        use.set(argument);
  });
}

SmallVector<Value> concatenated(ValueRange first, ValueRange second) {
  SmallVector<Value> values(first);
  llvm::append_range(values, second);
  return values;
}

Block *addBlock(OpBuilder &builder, Region &region, TypeRange arguments) {
  return builder.createBlock(&region, region.end(), arguments,
                             SmallVector<Location>(arguments.size(), region.getLoc()));
}

} // namespace eddy
