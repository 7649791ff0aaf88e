#include "compiler/codegen/cpu/Codegen.h"
#include "compiler/codegen/cpu/Contraction.h"
#include "compiler/codegen/cpu/Quantising.h"
#include "compiler/codegen/cpu/attention/Attention.h"
#include "compiler/codegen/llvm/Object.h"
#include "dialects/support/Error.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

void emitNest(const Schedule &schedule) {
  const LoopNest &nest = schedule.nest;
  if (nest.hasNoResults())
    return;
  if (nest.attention)
    return emitAttention(schedule);
  if (!nest.contraction)
    return emitLoops(schedule);
  Contraction contraction(schedule);
  if (!contraction.right.encoding)
    emitPackingProduct(contraction);
  else if (!contraction.right.encoding.getBlock())
    emitPackedProduct(contraction);
  else if (canRound(contraction))
    emitRoundedProduct(contraction);
  else
    emitQuantisedProduct(contraction);
}

bool suits(kernel::EncodingAttr encoding, Type sum, const Target &target) {
  if (encoding.getBlock())
    return encoding.getPanel() == kernel::kBlockPanel;
  int64_t lanes = target.lanes(sum.getIntOrFloatBitWidth());
  if (encoding.getPanel() % lanes != 0 || encoding.getPanel() / lanes > target.vectorRegisters / 4)
    return false;
  return encoding.getGroup() != 2 || !target.pairProduct().empty();
}

LogicalResult checkEncoding(kernel::Form form, const Target &target) {
  auto product = dyn_cast<kernel::ContractionOp>(*form);
  kernel::EncodingAttr encoding = product ? product.getEncodingAttr() : nullptr;
  if (encoding && !suits(encoding, product.getSumType(), target))
    return product.emitOpError("has a weight that is packed for another processor");
  return success();
}

/// Some processors order the zeros and propagate NaN only at length. Their maximum, `a > b ? a :
/// b`, already passes on a NaN in `b`, which is all it takes when `a` is a number.
void simplifyExtremum(Operation *op, arith::CmpFPredicate beats, Emitter &emitter) {
  emitter.setInsertionPoint(op);
  Value first = op->getOperand(1), second = op->getOperand(0);
  if (matchPattern(second, m_Constant()))
    std::swap(first, second);
  Value wins = arith::CmpFOp::create(emitter, beats, first, second);
  Value result = arith::SelectOp::create(emitter, wins, first, second);
  APFloat constant(0.0);
  if (!matchPattern(first, m_ConstantFloat(&constant)) || constant.isNaN()) {
    Value isNaN = arith::CmpFOp::create(emitter, arith::CmpFPredicate::UNO, first, first);
    // With the NaN that has all bits set, the select is a bitwise or.
    auto type = cast<FloatType>(getElementTypeOrSelf(first));
    Value nan = arith::ConstantFloatOp::create(emitter, type,
                                               APFloat::getAllOnesValue(type.getFloatSemantics()));
    if (auto vector = dyn_cast<VectorType>(first.getType()))
      nan = emitter.splat(nan, vector.getNumElements());
    result = arith::SelectOp::create(emitter, isNaN, nan, result);
  }
  op->getResult(0).replaceAllUsesWith(result);
  op->erase();
}

LogicalResult vectorize(func::FuncOp kernel, const Target &target) {
  kernel::Form form = kernel::formOf(kernel);
  if (!form || failed(checkEncoding(form, target)))
    return failure();
  simplifyQuantising(kernel, target);
  Emitter emitter(kernel.getLoc(), kernel.front().getTerminator());
  Index part = 0, parts = 1;
  if (kernel->removeAttr(kernel::kParallel)) {
    part = emitter.indexOf(kernel.front().addArgument(emitter.getI64Type(), kernel.getLoc()));
    parts = emitter.indexOf(kernel.front().addArgument(emitter.getI64Type(), kernel.getLoc()));
    kernel.setType(emitter.getFunctionType(kernel.front().getArgumentTypes(), {}));
  }
  emitNest({LoopNest(form, emitter), emitter, target, part, parts});
  usePointers(kernel, emitter);
  if (!target.hasPropagatingMaximum()) {
    kernel.walk([&](Operation *op) {
      if (isa<arith::MaximumFOp>(op))
        simplifyExtremum(op, arith::CmpFPredicate::OGT, emitter);
      else if (isa<arith::MinimumFOp>(op))
        simplifyExtremum(op, arith::CmpFPredicate::OLT, emitter);
    });
  }
  return success();
}

class VectorizeKernelsPass : public PassWrapper<VectorizeKernelsPass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(VectorizeKernelsPass)

  explicit VectorizeKernelsPass(std::optional<Target> target) : given(std::move(target)) {}
  VectorizeKernelsPass(const VectorizeKernelsPass &other)
      : PassWrapper(other), given(other.given) {}

  StringRef getArgument() const override { return "vectorize-kernels"; }
  StringRef getDescription() const override { return "Turn kernels into vector loops"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    registry
        .insert<arith::ArithDialect, LLVM::LLVMDialect, scf::SCFDialect, vector::VectorDialect>();
  }

  void runOnOperation() override {
    try {
      Target target = given ? *given : Target::lookup(triple, cpu);
      for (func::FuncOp kernel : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
        if (!kernel.isExternal() && failed(vectorize(kernel, target)))
          signalPassFailure();
    } catch (const Error &error) {
      getOperation().emitError(error.what());
      signalPassFailure();
    }
  }

private:
  std::optional<Target> given;
  Option<std::string> triple{*this, "triple", llvm::cl::desc("The target; the host by default")};
  Option<std::string> cpu{*this, "cpu", llvm::cl::desc("The processor"), llvm::cl::init("native")};
};

} // namespace

std::unique_ptr<Pass> createVectorizeKernelsPass(std::optional<Target> target) {
  return std::make_unique<VectorizeKernelsPass>(std::move(target));
}

void queueKernels(ModuleOp kernels, const Target &target, StringRef suffix, ObjectQueue &queue) {
  PassManager passes(kernels.getContext());
  passes.addPass(createVectorizeKernelsPass(target));
  if (failed(passes.run(kernels)))
    throw Error("internal error: cannot vectorise the kernels");
  lowerToLLVMDialect(kernels);
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = translateToLLVM(kernels, context);
  for (llvm::Function &function : *module)
    if (!function.isDeclaration())
      function.setName(function.getName() + suffix);
  queue.addVectorCode(*module, target);
}

} // namespace eddy::codegen::cpu
