// Where the importer's ops go, and the facts that are known there.
#pragma once

#include "compiler/frontend/onnx/emit/Origin.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/IR/Builders.h>
#include <mlir/Interfaces/InferIntRangeInterface.h>

namespace eddy::importer {

/// A block under construction, and what is known to hold at its end.
///
/// A scope owns its block until the op that it belongs to is created, so abandoning a scope
/// discards its code. Ops go into the current scope, which lets expansions be written as plain
/// expressions with no builder to pass around.
class Scope {
public:
  enum class Kind : uint8_t {
    Control, ///< an arm or a loop body
    Kernel,  ///< the body of a map, reduction or scatter, or a branch within one
  };

  /// Makes a scope the current one while it lives.
  class Entry {
  public:
    explicit Entry(Scope &scope);
    Entry(const Entry &) = delete;
    Entry &operator=(const Entry &) = delete;
    ~Entry();

  private:
    Scope *previous;
  };

  /// The body of a function.
  Scope() = default;
  Scope(Scope &parent, Kind kind) : parent(&parent), kind(kind) {}

  static Scope &current();

  bool isKernel() const { return kind == Kind::Kernel; }
  bool canSee(mlir::Value value) const;
  mlir::Value addArgument(mlir::Type type) { return block->addArgument(type, Origin::current()); }

  /// Hands over the finished block.
  void moveInto(mlir::Region &region) { region.push_back(block.release()); }
  /// For an arm that turns out to be the only way on: its code and knowledge become the parent's.
  void mergeIntoParent();

  /// Creates an op at the end of the block, as it is.
  template <typename Op, typename... Args>
  Op append(Args &&...args) {
    auto builder = mlir::OpBuilder(context());
    builder.setInsertionPointToEnd(block.get());
    return Op::create(builder, Origin::current(), std::forward<Args>(args)...);
  }

  /// The result of an op without effects or regions. It is folded, or shared with an equal op, or
  /// placed as far out as it safely can be; so equal sizes are the same value wherever they arise.
  template <typename Op, typename... Args>
  mlir::Value compute(Args &&...args) {
    auto builder = mlir::OpBuilder(context());
    return simplifyAndPlace(Op::create(builder, Origin::current(), std::forward<Args>(args)...));
  }

  mlir::Value constant(mlir::TypedAttr value);

  /// The constant or earlier value that `value` is known to equal here, or `value` itself.
  mlir::Value simplest(mlir::Value value);
  mlir::ConstantIntRanges rangeOf(mlir::Value integer) const;
  void assumeRange(mlir::Value integer, const mlir::ConstantIntRanges &range);
  void assume(mlir::Value condition, bool holds);

  static mlir::MLIRContext *context() { return Origin::current().getContext(); }

private:
  struct EquivalentOps : llvm::DenseMapInfo<mlir::Operation *> {
    static unsigned getHashValue(const mlir::Operation *op);
    static bool isEqual(const mlir::Operation *lhs, const mlir::Operation *rhs);
  };

  mlir::Value simplifyAndPlace(mlir::Operation *op);
  mlir::Value fold(mlir::Operation *op);
  mlir::Value shareOrPlace(mlir::Operation *op);
  Scope &homeOf(mlir::Operation *op);
  void assumeComparison(mlir::arith::CmpIOp compare, bool holds);
  void assumeEqual(mlir::Value lhs, mlir::Value rhs);
  void assumeOrdered(mlir::Value lesser, mlir::Value greater, bool strictly, bool isSigned);

  Scope *parent = nullptr;
  Kind kind = Kind::Control;
  std::unique_ptr<mlir::Block> block = std::make_unique<mlir::Block>();
  /// Of a function's scope only.
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants;
  llvm::DenseSet<mlir::Operation *, EquivalentOps> sharedOps;
  llvm::DenseMap<mlir::Value, mlir::ConstantIntRanges> ranges;
  llvm::DenseMap<mlir::Value, mlir::Value> equals;
};

} // namespace eddy::importer
