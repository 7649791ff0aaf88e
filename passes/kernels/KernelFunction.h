// The function of a kernel while it is written: its parameters, its views and its scalar code.
#pragma once

#include "dialects/kernel/Ops.h"
#include "dialects/nn/Polynomial.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/IRMapping.h>

namespace eddy {

/// A function of the kernel dialect, and how to launch it.
struct Kernel {
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  /// What to pass after the destinations.
  llvm::SmallVector<mlir::Value> arguments;
  /// Whether its points may be split between threads.
  bool isDivisible = true;
};

/// Numbers of which some are known, as the ops of the kernel dialect list them.
struct Numbers {
  llvm::SmallVector<mlir::Value> open;
  llvm::SmallVector<int64_t> all;
};

/// Whatever the kernel uses from outside becomes a parameter when it is first asked for.
class KernelFunction {
public:
  /// The results of `ops` are the destinations. Sizes are read in front of the last.
  explicit KernelFunction(llvm::ArrayRef<mlir::Operation *> ops);

  Numbers compute(llvm::ArrayRef<nn::Polynomial> numbers);
  mlir::Value createView(mlir::Value tensor, const nn::Polynomial &offset,
                         llvm::ArrayRef<nn::Polynomial> strides);
  /// Makes `access`, a read or a store, go through a view.
  void useView(mlir::Operation *access, mlir::Value view) { views[access] = view; }

  /// The kernel's name for a value of a body, or for one from outside.
  mlir::Value import(mlir::Value value);
  void define(mlir::Value value, mlir::Value inKernel) { mapping.map(value, inKernel); }
  /// Copies one op of a body to the builder's position.
  void translate(mlir::OpBuilder &builder, mlir::Operation &op);
  /// A value as it lies in memory, where a boolean is a byte.
  mlir::Value toStored(mlir::OpBuilder &builder, mlir::Value value);

  /// Ends the function with `form`, which has been built on its own.
  Kernel finish(mlir::Operation *form) &&;

private:
  mlir::Value addParameter(mlir::Type type);
  mlir::Value pass(mlir::Value value);
  mlir::Value compute(const nn::Polynomial &polynomial);
  mlir::Value position(mlir::OpBuilder &builder, mlir::Value tensor, mlir::ValueRange at);
  void read(mlir::OpBuilder &builder, mlir::Operation &op, mlir::Value tensor, mlir::ValueRange at);

  /// What `nn.load` and `nn.store` refer to.
  mlir::Value scattered;
  mlir::Location loc;
  mlir::OpBuilder outside, setup;
  Kernel built;
  mlir::IRMapping mapping;
  llvm::DenseMap<mlir::Operation *, mlir::Value> views;
  llvm::SmallVector<std::pair<nn::Polynomial, mlir::Value>> computed;
  llvm::DenseMap<std::pair<mlir::Value, int64_t>, mlir::Value> sizes;
};

} // namespace eddy
