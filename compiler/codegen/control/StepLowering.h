// The control code of each kind of step.
#pragma once

#include "compiler/codegen/control/Layout.h"
#include "compiler/codegen/control/Weights.h"
#include "dialects/plan/Ops.h"

#include <mlir/IR/IRMapping.h>

namespace eddy::codegen::control {

/// The symbol of one of the program's functions, which no library function can have.
std::string symbolOf(llvm::StringRef function);

/// Tensors are given as the addresses of their elements.
void callRoutine(Emitter &emitter, plan::InvokeOp op, Values arguments);

/// Writes linked functions anew, with registers for values and calls of the runtime for steps.
class StepLowering {
public:
  explicit StepLowering(Emitter &emitter) : emitter(emitter) {}
  virtual ~StepLowering() = default;

  void lowerFunction(mlir::func::FuncOp function);

  std::vector<Weight> weights;

protected:
  // Functions.cpp: values, jumps, calls, failures, draws and frames.
  void lowerBlock(mlir::Block &block);
  virtual void lowerOp(mlir::Operation &op);
  void copyScalarOp(mlir::Operation &op);
  void fail(llvm::StringRef message, mlir::ValueRange values);
  void lower(ctl::CheckOp op);
  void lower(ctl::FailOp op);
  void lower(ctl::DrawOp op);
  void lower(mlir::func::CallOp op);
  mlir::Value isCancelled();
  void lower(plan::TickOp op);
  void lower(plan::DepthOp op);
  void lower(plan::PushOp op);
  void lower(plan::BranchIdOp op);
  void lower(plan::PopOp op);

  // Tensors.cpp: memory and elements.
  void lower(mlir::arith::ConstantOp op);
  void lower(nn::DimOp op);
  void lower(nn::ExtractOp op);
  void lower(nn::EmptyOp op);
  void lower(nn::GrowOp op);
  void lower(plan::SlotOp op);
  void lower(plan::AliasOp op);
  void lower(plan::FillOp op);
  void lower(plan::RetainOp op);
  void lower(plan::ReleaseOp op);

  // Launches.cpp: kernels and routines.
  Values argumentsOf(plan::LaunchOp op) const;
  /// Scalars as they are, and tensors as the addresses of their elements.
  Values argumentsOf(mlir::ValueRange values) const;
  mlir::Value threadCount();
  void lower(plan::ThreadsOp op);
  void lower(plan::LaunchOp op);
  void lower(plan::ForkOp op);
  void lower(plan::InvokeOp op);

  // Containers.cpp: sequences and partials.
  mlir::Value itemAt(mlir::Value sequence, mlir::Value position);
  void lower(nn::SequenceEmptyOp op);
  void lower(nn::SequenceLengthOp op);
  void lower(nn::SequenceInsertOp op);
  void lower(nn::SequenceEraseOp op);
  void lower(nn::SequenceRankOp op);
  void lower(nn::SequenceAtOp op);
  void lower(nn::SequenceJoinOp op) { join(op, "sequence_join", {}); }
  /// Through the routine with this name, which also takes `more`.
  void join(nn::SequenceJoinOp op, llvm::StringRef routine, mlir::ValueRange more);
  void lower(plan::PackOp op);
  void lower(plan::SiteOp op);
  void lower(plan::UnpackOp op);

  /// The registers of several values, one after another.
  Values registersOf(mlir::ValueRange values) const;
  /// A scalar's register, or the owner of any other value.
  mlir::Value first(mlir::Value value) const { return registers.at(value).front(); }
  Tensor tensorOf(mlir::Value value) const { return {value.getType(), registers.at(value)}; }
  void define(mlir::ValueRange values, mlir::ValueRange all);
  void define(mlir::Value value, const Tensor &tensor) { registers[value] = tensor.registers(); }

  Emitter &emitter;
  llvm::DenseMap<mlir::Value, Values> registers;
  mlir::IRMapping labels;
  llvm::DenseMap<Hash, size_t> weightsByHash;
  size_t forks = 0;
};

} // namespace eddy::codegen::control
