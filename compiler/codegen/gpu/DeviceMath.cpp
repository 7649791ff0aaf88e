#include "compiler/codegen/gpu/DeviceMath.h"

#include "dialects/support/Error.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace eddy::codegen::gpu {
namespace {

/// What PTX has no exact instruction for.
constexpr StringLiteral kLibraryFunctions[] = {
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt",  "cos",
    "cosh", "erf",   "erfc", "exp",   "exp2", "expm1", "log",   "log10", "log1p",
    "log2", "pow",   "powi", "sin",   "sinh", "tan",   "tanh"};

/// Empty unless it is one of libm's, whose f32 forms end in f.
StringRef libraryFunctionOf(const Instruction &instruction) {
  if (instruction.getOpcode() == Instruction::FRem)
    return "fmod";
  const auto *call = dyn_cast<CallInst>(&instruction);
  StringRef name = call ? call->getCalledOperand()->getName() : "";
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (instruction.getType()->isFloatTy())
    name.consume_back("f");
  return is_contained(kLibraryFunctions, name) ? name : "";
}

void callInstead(Instruction &instruction, StringRef name) {
  Function *function = instruction.getModule()->getFunction("eddy_math_" + name.str());
  if (!function)
    throw Error("the function {} is not supported on the GPU", name.str());
  function->addFnAttr(Attribute::NoInline);
  IRBuilder<> builder(&instruction);
  SmallVector<Value *> arguments;
  for (unsigned position : seq<unsigned>(function->arg_size()))
    arguments.push_back(
        builder.CreateFPExt(instruction.getOperand(position), builder.getDoubleTy()));
  instruction.replaceAllUsesWith(
      builder.CreateFPTrunc(builder.CreateCall(function, arguments), instruction.getType()));
  instruction.eraseFromParent();
}

} // namespace

void useDeviceMath(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : make_early_inc_range(instructions(function)))
      if (StringRef name = libraryFunctionOf(instruction); !name.empty())
        callInstead(instruction, name);
}

} // namespace eddy::codegen::gpu
