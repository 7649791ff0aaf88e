// The program that computes weights from others.
#pragma once

#include "compiler/artifact/Signature.h"
#include "runtime/eddy.h"

#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Value.h>

namespace eddy::constants {

/// How a tensor is cut into slices of one size along an axis. The last ones may overlap.
struct Slicing {
  Slicing(mlir::RankedTensorType whole, int64_t slices);

  int64_t start(int64_t slice) const { return std::min(slice * length, lastStart); }

  size_t axis;
  int64_t length, lastStart;
  mlir::RankedTensorType type;
};

/// Takes a slice's number and then the weights, which spares copies of them, and returns that slice
/// of each result.
struct Program {
  /// `ops` compute `results`, which must have an axis if there are several slices.
  Program(llvm::ArrayRef<mlir::Operation *> ops, llvm::ArrayRef<mlir::Value> results,
          int64_t slices);

  std::string text;
  Signature signature;
  std::vector<eddy_value> weights;
};

} // namespace eddy::constants
