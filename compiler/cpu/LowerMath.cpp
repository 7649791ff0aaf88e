#include "compiler/cpu/Passes.h"

#include <mlir/Conversion/MathToLibm/MathToLibm.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Transforms/DialectConversion.h>

#include <numbers>

using namespace mlir;

namespace eddy::cpu {
namespace {

// Minimax fits of the relative error, with the constant term first.
constexpr float kExp[] = {
    1, 1, 0.499999934F, 0.166665206F, 0.0416683879F, 0.00836871545F, 0.00138146021F};
constexpr float kTanhOver[] = {1, 0.133677214F, 0.00347968633F, 2.0343814e-05F, 1.29811397e-08F};
constexpr float kTanhUnder[] = {1, 0.467010409F, 0.0258167405F, 0.000325946894F, 7.62489663e-07F};
constexpr float kErfOver[] = {1.12837923F,    0.192935348F,    0.0530194826F,
                              0.00385641865F, 0.000283824163F, 1.98987937e-06F};
constexpr float kErfUnder[] = {
    1, 0.504317343F, 0.115096271F, 0.0151539361F, 0.0011787595F, 3.74130432e-05F};

/// Branch-free f32 functions, for scalars and vectors alike. NaN passes through each of them.
class Approximator {
public:
  Approximator(ImplicitLocOpBuilder &builder, Type type)
      : builder(builder), type(type), integerType(builder.getI32Type()) {
    if (auto vector = dyn_cast<VectorType>(type))
      integerType = vector.clone(integerType);
  }

  /// exp(x) = 2^n exp(r), with n the integer nearest to x / ln 2.
  Value exp(Value x) {
    // Adding this leaves n, rounded, in the low bits.
    constexpr float kRounder = 0x1.8p23F;
    constexpr float kLn2High = 0x1.62e4p-1F, kLn2Low = 0x1.7f7d1cp-20F;
    x = clamp(x, -110, 89);
    Value rounded = multiplyAdd(x, number(std::numbers::log2e_v<float>), number(kRounder));
    Value n = arith::SubFOp::create(builder, rounded, number(kRounder));
    Value r = multiplyAdd(n, number(-kLn2Low), multiplyAdd(n, number(-kLn2High), x));
    Value mantissa = polynomial(r, kExp);
    // In two factors, 2^n reaches both the subnormals and infinity.
    Value bits = arith::BitcastOp::create(builder, integerType, rounded);
    Value half = arith::ShRUIOp::create(builder, bits, integer(1));
    Value otherHalf = arith::SubIOp::create(builder, bits, half);
    Value partial = multiply(mantissa, powerOfTwo(half));
    return multiply(partial, powerOfTwo(otherHalf));
  }

  Value tanh(Value x) { return oddRational(x, 9.25F, kTanhOver, kTanhUnder); }

  Value erf(Value x) { return oddRational(x, 4, kErfOver, kErfUnder); }

private:
  /// x p(x^2) / q(x^2) for a function that rounds to 1 from `limit` on.
  Value oddRational(Value x, float limit, ArrayRef<float> p, ArrayRef<float> q) {
    x = clamp(x, -limit, limit);
    Value square = multiply(x, x);
    Value numerator = multiply(x, polynomial(square, p));
    return clamp(arith::DivFOp::create(builder, numerator, polynomial(square, q)), -1, 1);
  }

  Value polynomial(Value x, ArrayRef<float> coefficients) {
    Value result = number(coefficients.back());
    for (float coefficient : llvm::reverse(coefficients.drop_back()))
      result = multiplyAdd(result, x, number(coefficient));
    return result;
  }

  Value clamp(Value x, float low, float high) {
    auto bound = [&](arith::CmpFPredicate beyond, Value limit) {
      x = arith::SelectOp::create(builder, arith::CmpFOp::create(builder, beyond, limit, x), limit,
                                  x);
    };
    bound(arith::CmpFPredicate::OGT, number(low));
    bound(arith::CmpFPredicate::OLT, number(high));
    return x;
  }

  /// Only the low nine bits of `exponent` count.
  Value powerOfTwo(Value exponent) {
    Value shifted = arith::ShLIOp::create(builder, exponent, integer(23));
    Value biased = arith::AddIOp::create(builder, shifted, integer(127 << 23));
    return arith::BitcastOp::create(builder, type, biased);
  }

  Value multiply(Value a, Value b) { return arith::MulFOp::create(builder, a, b); }

  Value multiplyAdd(Value a, Value b, Value c) { return LLVM::FMulAddOp::create(builder, a, b, c); }

  Value number(float value) { return constant(type, builder.getF32FloatAttr(value)); }
  Value integer(int32_t value) { return constant(integerType, builder.getI32IntegerAttr(value)); }

  Value constant(Type shaped, TypedAttr value) {
    if (auto vector = dyn_cast<VectorType>(shaped))
      value = DenseElementsAttr::get(vector, value);
    return arith::ConstantOp::create(builder, value);
  }

  ImplicitLocOpBuilder &builder;
  Type type, integerType;
};

void approximate(Operation *op) {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  Type original = op->getResult(0).getType(), type = builder.getF32Type();
  if (auto vector = dyn_cast<VectorType>(original))
    type = vector.clone(type);
  Value x = op->getOperand(0);
  if (type != original)
    x = arith::ExtFOp::create(builder, type, x);
  Approximator approximator(builder, type);
  Value result = isa<math::ExpOp>(op)    ? approximator.exp(x)
                 : isa<math::TanhOp>(op) ? approximator.tanh(x)
                                         : approximator.erf(x);
  if (type != original)
    result = arith::TruncFOp::create(builder, original, result);
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

void expandIsInf(math::IsInfOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value tested = LLVM::IsFPClass::create(builder, op.getType(), op.getOperand(), llvm::fcInf);
  op.replaceAllUsesWith(tested);
  op.erase();
}

class LowerMathPass : public PassWrapper<LowerMathPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerMathPass)

  StringRef getArgument() const override { return "lower-math"; }
  StringRef getDescription() const override { return "Expand math ops, or call libm for them"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<arith::ArithDialect, func::FuncDialect, LLVM::LLVMDialect, vector::VectorDialect>();
  }

  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (isa<math::ExpOp, math::TanhOp, math::ErfOp>(op) &&
          getElementTypeOrSelf(op->getResult(0)).getIntOrFloatBitWidth() <= 32)
        approximate(op);
    });
    getOperation().walk(expandIsInf);
    // LLVM has no intrinsic for these; MLIR would write expm1 and log1p with exp and log.
    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    target.addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp, math::ErfOp,
                        math::ErfcOp, math::ExpM1Op, math::Log1pOp>();
    RewritePatternSet patterns(&getContext());
    populateMathToLibmConversionPatterns(patterns);
    if (failed(applyPartialConversion(getOperation(), target, std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<Pass> createLowerMathPass() { return std::make_unique<LowerMathPass>(); }

} // namespace eddy::cpu
