// The scalar code of one element, with the maps that it reads written out.
#pragma once

#include "dialects/nn/Build.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/IRMapping.h>

namespace eddy {

/// A block of its own, outside the program. An element that is asked for twice is the same value.
class Formula {
public:
  /// Decides for a map, or for a reshape that keeps its last two axes.
  using Expands = llvm::function_ref<bool(mlir::Operation *producer, nn::ExtractOp read)>;

  Formula(mlir::Location loc, size_t indexCount);

  mlir::ValueRange indices() { return region.getArguments(); }

  /// What `body` has as `wanted`, or else yields, for these arguments.
  mlir::Value expand(mlir::Region &body, mlir::ValueRange arguments, Expands expands,
                     mlir::Value wanted = {});

  /// The values of the formula that `value` is computed from, and itself.
  llvm::SetVector<mlir::Value> sourcesOf(mlir::Value value);
  bool depends(mlir::Value value, mlir::Value on) { return sourcesOf(value).contains(on); }

  /// Copies the code for `value`, as far back as the values that `mapping` has.
  mlir::Value copy(mlir::OpBuilder &to, mlir::Value value, mlir::IRMapping &mapping);

  bool holds(mlir::Operation *op) const { return op->getParentRegion() == &region; }
  /// Whether the body of `op`, or its reshaping, is part of the formula.
  bool hasAbsorbed(mlir::Operation *op) const { return absorbed.contains(op); }

private:
  mlir::Value element(mlir::Value tensor, mlir::ValueRange at, Expands expands);
  mlir::Value elementOfReshape(nn::ReshapeOp reshape, mlir::ValueRange at, Expands expands);

  struct Element {
    mlir::Value tensor;
    nn::Polynomials at;
    mlir::Value value;
  };

  mlir::OwningOpRef<mlir::ModuleOp> holder;
  mlir::Region &region;
  mlir::ImplicitLocOpBuilder builder;
  llvm::SmallVector<Element, 0> known;
  llvm::SmallPtrSet<mlir::Operation *, 16> absorbed;
};

} // namespace eddy
