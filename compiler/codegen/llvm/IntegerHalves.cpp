#include "compiler/codegen/llvm/IntegerHalves.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace eddy::codegen {
namespace {

/// Works on scalars, or on vectors as long as `shape`.
class Converter : IRBuilder<> {
public:
  Converter(Instruction &place, Type *shape)
      : IRBuilder(&place), halves(shape->getWithNewType(getInt16Ty())),
        words(shape->getWithNewType(getInt32Ty())), floats(shape->getWithNewType(getFloatTy())) {}

  /// Null if the instruction can stay.
  Value *replace(Instruction &instruction, bool onlyBf16) {
    Value *first = instruction.getOperand(0);
    Type *result = instruction.getType();
    Type *taken = first->getType()->getScalarType();
    bool takesHalves = taken->isBFloatTy() || (taken->isHalfTy() && !onlyBf16);
    if (takesHalves && isa<FPExtInst>(instruction))
      return CreateFPExt(widen(first), result);
    if (auto *comparison = dyn_cast<FCmpInst>(&instruction); comparison && takesHalves)
      return CreateFCmp(comparison->getPredicate(), widen(first), widen(comparison->getOperand(1)));
    if (isa<FPTruncInst>(instruction) && result->getScalarType()->isBFloatTy())
      return CreateBitCast(roundToUpperHalf(CreateFPTrunc(first, floats)), result);
    return nullptr;
  }

private:
  Value *number(uint32_t value) { return ConstantInt::get(words, value); }

  Value *widen(Value *narrow) {
    Value *bits = CreateZExt(CreateBitCast(narrow, halves), words);
    if (narrow->getType()->getScalarType()->isBFloatTy())
      return CreateBitCast(CreateShl(bits, 16), floats);
    constexpr uint32_t kBias = (127 - 15) << 23;
    Value *magnitude = CreateAnd(bits, 0x7fff);
    Value *isFinite = CreateICmpSLT(magnitude, number(0x7c00));
    Value *normal = CreateAdd(CreateShl(magnitude, 13),
                              CreateSelect(isFinite, number(kBias), number(2 * kBias)));
    Value *subnormal =
        CreateFMul(CreateSIToFP(magnitude, floats), ConstantFP::get(floats, 0x1p-24));
    Value *chosen = CreateSelect(CreateICmpSLT(magnitude, number(0x400)),
                                 CreateBitCast(subnormal, words), normal);
    return CreateBitCast(CreateOr(chosen, CreateShl(CreateAnd(bits, 0x8000), 16)), floats);
  }

  Value *roundToUpperHalf(Value *wide) {
    Value *bits = CreateBitCast(wide, words);
    Value *isOdd = CreateAnd(CreateLShr(bits, 16), 1);
    Value *rounded = CreateSelect(CreateFCmpUNO(wide, wide), CreateOr(bits, 0x400000),
                                  CreateAdd(bits, CreateAdd(isOdd, number(0x7fff))));
    return CreateTrunc(CreateLShr(rounded, 16), halves);
  }

  Type *halves, *words, *floats;
};

Type *integersFor(Type *type) {
  bool isBf16 = type->getScalarType()->isBFloatTy();
  return isBf16 ? type->getWithNewType(Type::getInt16Ty(type->getContext())) : type;
}

/// LLVM leaves these to Helium by the width of their elements, and then cannot select them.
void accessAsIntegers(IntrinsicInst &access) {
  IRBuilder<> builder(&access);
  auto operands = map_to_vector(access.args(), [&](Value *operand) {
    return builder.CreateBitCast(operand, integersFor(operand->getType()));
  });
  CallInst *call =
      builder.CreateIntrinsic(integersFor(access.getType()), access.getIntrinsicID(), operands);
  call->setAttributes(access.getAttributes());
  access.replaceAllUsesWith(builder.CreateBitCast(call, access.getType()));
  access.eraseFromParent();
}

} // namespace

void convertHalvesAsIntegers(Function &function, bool onlyBf16) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
      if (is_contained({Intrinsic::masked_load, Intrinsic::masked_store}, call->getIntrinsicID()))
        accessAsIntegers(*call);
      continue;
    }
    if (!isa<FPExtInst, FPTruncInst, FCmpInst>(instruction))
      continue;
    if (Value *replacement =
            Converter(instruction, instruction.getType()).replace(instruction, onlyBf16)) {
      instruction.replaceAllUsesWith(replacement);
      instruction.eraseFromParent();
    }
  }
}

} // namespace eddy::codegen
