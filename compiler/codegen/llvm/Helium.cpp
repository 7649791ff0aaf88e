#include "compiler/codegen/llvm/Helium.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace eddy::codegen {
namespace {

Value *isNaN(IRBuilder<> &builder, Value *floats) {
  Type *type = floats->getType(), *bits = VectorType::getInteger(cast<VectorType>(type));
  Value *magnitude = builder.CreateAnd(builder.CreateBitCast(floats, bits),
                                       APInt::getSignedMaxValue(type->getScalarSizeInBits()));
  return builder.CreateICmpSGT(magnitude,
                               builder.CreateBitCast(ConstantFP::getInfinity(type), bits));
}

/// LLVM 22 swaps the sides of a comparison with a splat, as if "less" did not hold for NaN too.
Value *compareAndTestBits(IRBuilder<> &builder, FCmpInst &comparison) {
  Value *isUnordered = builder.CreateOr(isNaN(builder, comparison.getOperand(0)),
                                        isNaN(builder, comparison.getOperand(1)));
  return builder.CreateSelect(
      isUnordered,
      ConstantInt::getBool(comparison.getType(), CmpInst::isUnordered(comparison.getPredicate())),
      builder.Insert(comparison.clone()));
}

} // namespace

void guardHeliumFloats(Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *type = dyn_cast<FixedVectorType>(instruction.getType());
    auto *comparison = dyn_cast<FCmpInst>(&instruction);
    bool converts =
        isa<SIToFPInst, UIToFPInst>(instruction) && type && type->getElementType()->isFloatTy();
    if (!type || type->getNumElements() == 1 || !(comparison || converts))
      continue;
    IRBuilder<> builder(&instruction);
    // With a product after it, a conversion becomes one from fixed point, with the wrong scale.
    instruction.replaceAllUsesWith(
        comparison ? compareAndTestBits(builder, *comparison)
                   : builder.CreateArithmeticFence(builder.Insert(instruction.clone()),
                                                   instruction.getType()));
    instruction.eraseFromParent();
  }
}

} // namespace eddy::codegen
