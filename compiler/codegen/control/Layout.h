// How values are held in registers and in memory. A scalar is itself. A sequence or a partial is
// its owner. A tensor is its owner, the address of its elements and its dynamic sizes.
#pragma once

#include "compiler/codegen/control/Emitter.h"

namespace eddy::codegen::control {

llvm::SmallVector<mlir::Type> registerTypes(mlir::TypeRange types);

/// Cuts a list of registers into the values of `types`.
llvm::SmallVector<Values> splitRegisters(mlir::TypeRange types, mlir::ValueRange registers);

/// The registers of a tensor.
struct Tensor {
  Tensor(mlir::Type type, mlir::ValueRange registers);
  Tensor(mlir::Type type, mlir::Value owner, mlir::Value data, mlir::ValueRange dynamicSizes);

  /// Takes a block from the pool.
  static Tensor allocate(Emitter &emitter, mlir::Type type, mlir::ValueRange dynamicSizes);
  /// `slot` is the address of a `runtime::Slot`.
  static Tensor loadSlot(Emitter &emitter, mlir::Type type, mlir::Value slot);
  void storeSlot(Emitter &emitter, mlir::Value slot) const;

  Values registers() const;
  mlir::Value size(Emitter &emitter, int64_t axis) const;
  /// Negative if the product overflows.
  mlir::Value bytes(Emitter &emitter) const;
  mlir::Value addressAt(Emitter &emitter, mlir::Value position) const;

  mlir::RankedTensorType type;
  mlir::Value owner;
  mlir::Value data;
  Values dynamicSizes;
};

/// These take an owner, which may be null.
void retain(Emitter &emitter, mlir::Value owner);
void release(Emitter &emitter, mlir::Value owner);

} // namespace eddy::codegen::control
