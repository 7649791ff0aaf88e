// Edits of the IR that several passes make.
#pragma once

#include "dialects/plan/Ops.h"

namespace mlir {
class InlinerInterface;
} // namespace mlir

namespace eddy {

/// The functions of the program, without its kernels.
llvm::SmallVector<mlir::func::FuncOp> functionsOf(mlir::ModuleOp module);

/// The ops of the given kinds in the program, in order, inner ones first.
template <typename... Ops>
llvm::SmallVector<mlir::Operation *> collectOps(mlir::ModuleOp module) {
  llvm::SmallVector<mlir::Operation *> ops;
  for (mlir::func::FuncOp function : functionsOf(module))
    function.walk([&](mlir::Operation *op) {
      if (mlir::isa<Ops...>(op))
        ops.push_back(op);
    });
  return ops;
}

/// Folds, canonicalises and merges equal ops, with `patterns` besides.
void simplify(mlir::ModuleOp module);
void simplify(mlir::ModuleOp module, mlir::RewritePatternSet patterns);

/// Returns whether there were any.
bool mergeEqualOps(mlir::func::FuncOp function);

/// Erases the ops after `op` in its block, and ends the block with `failure` instead.
void endInFailure(mlir::RewriterBase &rewriter, mlir::Operation *op, mlir::Operation *failure);

/// Replaces `op` by the contents of `block`, whose terminator gives the results or fails.
void replaceByBlock(mlir::RewriterBase &rewriter, mlir::Operation *op, mlir::Block &block,
                    mlir::ValueRange arguments = {});

/// Replaces `call` by the body of `callee`, whose ops keep their locations.
mlir::LogicalResult inlineBody(mlir::InlinerInterface &inliner, mlir::CallOpInterface call,
                               mlir::func::FuncOp callee, bool keepsCallee);

/// Gives each region its own copies of the constants it uses, and returns what else they capture.
llvm::SetVector<mlir::Value> closeOverConstants(mlir::MutableArrayRef<mlir::Region> regions);

/// Makes `captures`, which `block` uses, arguments of it.
void takeAsArguments(mlir::Block &block, llvm::ArrayRef<mlir::Value> captures);

llvm::SmallVector<mlir::Value> concatenated(mlir::ValueRange first, mlir::ValueRange second);

mlir::Block *addBlock(mlir::OpBuilder &builder, mlir::Region &region,
                      mlir::TypeRange arguments = {});

} // namespace eddy
