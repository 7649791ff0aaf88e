// Turns the scalar body of a kernel into vector code.
#pragma once

#include "compiler/codegen/loops/LoopNest.h"
#include "compiler/target/Target.h"

#include <mlir/Dialect/SCF/IR/SCF.h>

namespace eddy::codegen::cpu {

/// Emits a scalar body for several neighbouring points at once, one point to a lane.
///
/// A value stays scalar while it is the same in all lanes, or an integer that grows by a fixed step
/// from lane to lane. That tells broadcasts and contiguous accesses from gathers, and branches from
/// selects. With one lane, the result is a plain copy of the body.
class Vectorizer {
public:
  /// The lanes start at `point` and advance along `dim`.
  Vectorizer(Emitter &emitter, const Target &target, Indices point, size_t dim, Lanes lanes)
      : emitter(emitter), target(target), point(std::move(point)), dim(dim), lanes(lanes) {}

  /// Loads the inputs, computes, stores the outputs, and returns all lanes of what the body yields.
  Values run(const Body &body, mlir::ValueRange given = {});

  struct Place {
    Pointer buffer;
    Index offset;
  };
  /// Where the last contiguous load that `run` emitted outside any branch or loop starts.
  std::optional<Place> lastRead;

  /// Roughly the number of instructions emitted so far. Infinite if the body has control flow that
  /// lanes cannot follow together; the emitted code must then be thrown away.
  double cost() const { return spent; }

private:
  /// A vector, or a scalar that is the first lane and the `step` to each next one.
  struct Wide {
    mlir::Value value;
    Index step;
    /// Whether the step leads from row to row of a tensor.
    bool crossesRows = false;

    bool isVector() const { return mlir::isa<mlir::VectorType>(value.getType()); }
    bool isUniform() const { return !isVector() && step.is(0); }
  };

  void define(mlir::Value original, mlir::Value wide) { values[original] = {wide}; }
  mlir::Value vectorOf(mlir::Value original) { return expand(lookup(original)); }
  Wide lookup(mlir::Value original) const;
  mlir::Value expand(Wide wide);
  Wide positionOf(const Access &access);

  void widen(mlir::Operation *op);
  Values widenBlock(mlir::Block &block);
  bool copyIfUniform(mlir::Operation *op);
  bool copyIfLinear(mlir::Operation *op);
  void widenElementwise(mlir::Operation *op);
  void widenIf(mlir::scf::IfOp op);
  Values widenUnder(mlir::Value condition, mlir::Region &arm, mlir::TypeRange results);
  void widenFor(mlir::scf::ForOp op);
  void giveUp(mlir::Operation *op);
  void defineResults(mlir::Operation *op, mlir::ValueRange results);
  llvm::SmallVector<mlir::Type> resultTypes(mlir::Operation *op) const;

  Wide load(Pointer buffer, Wide offset);
  mlir::Value loadStrided(Pointer first, Index step);
  void store(Wide value, Pointer buffer, Wide offset);
  void chargeAccess(mlir::Type element, Wide offset);
  double registersFor(mlir::Type element) const;

  Emitter &emitter;
  const Target &target;
  Indices point;
  size_t dim;
  Lanes lanes;
  llvm::DenseMap<mlir::Value, Wide> values;
  double spent = 0;
  mlir::Block *outermost = emitter.getInsertionBlock();
};

/// The cost of widening `body` along `dim`; nothing is emitted.
double costOfWidening(const Body &body, size_t rank, size_t dim, int64_t count, bool masked,
                      Emitter &emitter, const Target &target);

} // namespace eddy::codegen::cpu
