#include "compiler/frontend/onnx/emit/Scope.h"

#include "dialects/analysis/Ranges.h"
#include "dialects/nn/Ops.h"

#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Utils/StaticValueUtils.h>

using namespace mlir;

namespace eddy::importer {
namespace {

thread_local Scope *currentScope = nullptr;

bool readsWithinBounds(nn::ExtractOp extract) {
  return llvm::all_of(llvm::zip(extract.getIndices(), extract.getSource().getType().getShape()),
                      [](auto pair) {
                        int64_t index = getConstantIntValue(std::get<0>(pair)).value_or(-1);
                        return index >= 0 && index < std::get<1>(pair);
                      });
}

/// Whether `op` may run where it need not. Integer divisions are built so that they may.
bool isHarmless(Operation *op) {
  if (auto extract = dyn_cast<nn::ExtractOp>(op))
    return readsWithinBounds(extract);
  return isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
         isa<nn::DimOp, nn::SequenceLengthOp>(op);
}

} // namespace

Scope::Entry::Entry(Scope &scope) : previous(std::exchange(currentScope, &scope)) {}

Scope::Entry::~Entry() { currentScope = previous; }

Scope &Scope::current() { return *currentScope; }

unsigned Scope::EquivalentOps::getHashValue(const Operation *op) {
  return OperationEquivalence::computeHash(
      const_cast<Operation *>(op), OperationEquivalence::directHashValue,
      OperationEquivalence::ignoreHashValue, OperationEquivalence::IgnoreLocations);
}

bool Scope::EquivalentOps::isEqual(const Operation *lhs, const Operation *rhs) {
  auto isMarker = [](const Operation *op) {
    return op == getEmptyKey() || op == getTombstoneKey();
  };
  if (lhs == rhs || isMarker(lhs) || isMarker(rhs))
    return lhs == rhs;
  return OperationEquivalence::isEquivalentTo(const_cast<Operation *>(lhs),
                                              const_cast<Operation *>(rhs),
                                              OperationEquivalence::IgnoreLocations);
}

bool Scope::canSee(Value value) const {
  for (const Scope *scope = this; scope; scope = scope->parent)
    if (value.getParentBlock() == scope->block.get())
      return true;
  return false;
}

void Scope::mergeIntoParent() {
  parent->block->getOperations().splice(parent->block->end(), block->getOperations());
  parent->sharedOps.insert_range(sharedOps);
  parent->equals.insert_range(equals);
  for (const auto &[value, range] : ranges)
    parent->assumeRange(value, range);
}

Value Scope::constant(TypedAttr value) {
  if (parent)
    return parent->constant(value);
  Value &result = constants[value];
  if (!result)
    result = append<arith::ConstantOp>(value);
  return result;
}

Value Scope::simplifyAndPlace(Operation *op) {
  for (OpOperand &operand : op->getOpOperands())
    operand.set(simplest(operand.get()));
  if (Value folded = fold(op)) {
    op->destroy();
    return simplest(folded);
  }
  auto range = inferRange(op, [&](Value operand) { return rangeOf(operand); });
  Value result = shareOrPlace(op);
  if (range)
    assumeRange(result, *range);
  return simplest(result);
}

Value Scope::fold(Operation *op) {
  SmallVector<OpFoldResult> results;
  // A folder that succeeds without a result has changed the op, which may now fold further.
  while (succeeded(op->fold(results)))
    if (!results.empty()) {
      if (auto value = dyn_cast<Value>(results[0]))
        return value;
      return constant(cast<TypedAttr>(cast<Attribute>(results[0])));
    }
  return {};
}

Value Scope::shareOrPlace(Operation *op) {
  for (Scope *scope = this; scope; scope = scope->parent)
    if (auto equal = scope->sharedOps.find(op); equal != scope->sharedOps.end()) {
      op->destroy();
      return (*equal)->getResult(0);
    }
  Scope &home = homeOf(op);
  home.block->push_back(op);
  home.sharedOps.insert(op);
  return op->getResult(0);
}

/// Integers, which sizes are made of, also leave branches and loops. Floats only leave kernels.
Scope &Scope::homeOf(Operation *op) {
  if (!isHarmless(op))
    return *this;
  bool isInteger = op->getResult(0).getType().isInteger();
  Scope *scope = this;
  while (scope->parent && (isInteger || scope->isKernel()) &&
         llvm::none_of(op->getOperands(), [&](Value operand) {
           return operand.getParentBlock() == scope->block.get();
         }))
    scope = scope->parent;
  return *scope;
}

} // namespace eddy::importer
