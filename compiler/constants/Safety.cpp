#include "compiler/constants/Safety.h"

#include "compiler/codegen/llvm/Approximations.h"
#include "dialects/analysis/IterationSpace.h"
#include "dialects/analysis/Ranges.h"
#include "dialects/analysis/Speculation.h"
#include "dialects/nn/Constants.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace eddy::constants {
namespace {

/// The other functions come from the C library, whose last bit depends on its version.
bool isReproducible(Operation *op) {
  if (codegen::hasApproximation(op))
    return !isa<math::SinOp, math::CosOp>(op);
  return isa<arith::ArithDialect>(op->getDialect()) ||
         isa<math::AbsFOp, math::AbsIOp, math::CeilOp, math::CopySignOp, math::FloorOp,
             math::IsInfOp, math::IsNaNOp, math::RoundEvenOp, math::RoundOp, math::SqrtOp,
             math::TruncOp>(op);
}

/// The intervals of integers, found in the order of their definitions.
class Ranges {
public:
  void assume(Value index, int64_t extent) {
    known.try_emplace(index, ConstantIntRanges::fromSigned(APInt(64, 0), APInt(64, extent - 1)));
  }

  void infer(Operation *op) {
    if (auto range = inferRange(op, [&](Value operand) { return of(operand); }))
      known.try_emplace(op->getResult(0), *range);
  }

  bool staysInRange(nn::ExtractOp read) const {
    return llvm::equal(
        read.getIndices(), read.getSource().getType().getShape(),
        [&](Value index, int64_t size) { return size > 0 && of(index).umax().ult(size); });
  }

private:
  ConstantIntRanges of(Value value) const { return known.lookup_or(value, evidentRange(value)); }

  DenseMap<Value, ConstantIntRanges> known;
};

bool isSafeScalar(Operation *op, const Ranges &ranges) {
  if (auto read = dyn_cast<nn::ExtractOp>(op))
    return ranges.staysInRange(read);
  return isReproducible(op) && canRunAnywhere(op);
}

bool isSafeBody(Region &region) {
  if (region.empty())
    return true;
  IterationSpace space(region);
  Ranges ranges;
  for (auto [index, extent] : llvm::zip_equal(space.indices(), space.extents)) {
    int64_t runs = extent.asConstant().value_or(0);
    if (runs <= 0)
      return false;
    ranges.assume(index, runs);
  }
  WalkResult result = region.walk([&](Operation *op) -> WalkResult {
    ranges.infer(op);
    return success(isa<nn::YieldOp, scf::IfOp, scf::YieldOp>(op) || isSafeScalar(op, ranges));
  });
  return !result.wasInterrupted();
}

bool isSafeView(nn::ViewOp view) {
  std::optional<SmallVector<int64_t>> layout = nn::accessOf(view).asConstants();
  return layout &&
         nn::staysWithin(view.getSource().getType().getNumElements(), view.getType().getShape(),
                         ArrayRef(*layout).drop_back(), layout->back());
}

} // namespace

bool isSafeToEvaluate(Operation *op) {
  auto isFixed = [](Type type) {
    auto tensor = dyn_cast<ShapedType>(type);
    return !tensor || (tensor.hasStaticShape() && !llvm::is_contained(tensor.getShape(), 0));
  };
  if (op->getNumResults() != 1 || !isFixed(op->getResult(0).getType()) ||
      !llvm::all_of(op->getOperandTypes(), isFixed))
    return false;
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<nn::MapOp, nn::ReduceOp>(
          [](Operation *loops) { return llvm::all_of(loops->getRegions(), isSafeBody); })
      .Case(isSafeView)
      .Case(piecesFit)
      .Case([](nn::ReshapeOp reshape) {
        return reshape.getType().getNumElements() == reshape.getSource().getType().getNumElements();
      })
      .Case([](nn::FromScalarsOp) { return true; })
      .Default([](Operation *scalar) { return isSafeScalar(scalar, {}); });
}

} // namespace eddy::constants
