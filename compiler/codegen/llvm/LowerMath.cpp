#include "compiler/codegen/llvm/Approximations.h"
#include "compiler/codegen/llvm/Lowering.h"

#include <mlir/Conversion/MathToLibm/MathToLibm.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/Transforms/DialectConversion.h>

using namespace mlir;

namespace eddy::codegen {
namespace {

void expandIsInf(math::IsInfOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  Value tested = LLVM::IsFPClass::create(builder, op.getType(), op.getOperand(), llvm::fcInf);
  op.replaceAllUsesWith(tested);
  op.erase();
}

/// The same under the default rounding mode, and in every C library.
void roundByMode(math::RoundEvenOp op) {
  IRRewriter(op).replaceOpWithNewOp<LLVM::RintOp>(op, op.getOperand());
}

class LowerMathPass : public PassWrapper<LowerMathPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerMathPass)

  StringRef getArgument() const override { return "lower-math"; }
  StringRef getDescription() const override { return "Expand math ops, or call libm for them"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, func::FuncDialect, LLVM::LLVMDialect, scf::SCFDialect,
                    vector::VectorDialect>();
  }

  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (hasApproximation(op))
        approximate(op);
    });
    getOperation().walk(expandIsInf);
    getOperation().walk(roundByMode);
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

} // namespace eddy::codegen
