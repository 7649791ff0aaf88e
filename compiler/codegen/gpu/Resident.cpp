#include "compiler/codegen/gpu/Resident.h"

#include "compiler/codegen/llvm/Constants.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

using namespace llvm;

namespace eddy::codegen::gpu {
namespace {

using Numbers = MapVector<StringRef, int32_t>;

// The table below spells it out field by field.
static_assert(sizeof(runtime::gpu::Step) == 4 * sizeof(int32_t));

void defineStepsOf(Function &function, const Batches &batches, const StringMap<Grid> &grids,
                   int64_t argumentStart, Numbers &numbers) {
  SmallVector<int32_t> steps, starts(batches.empty() ? 0 : batches.rbegin()->first + 1);
  for (const auto &[batch, commands] : batches) {
    starts[batch] = static_cast<int32_t>(steps.size());
    for (auto [position, command] : enumerate(commands)) {
      bool isLast = position + 1 == commands.size();
      bool isAwaited =
          isLast || !commands[position + 1].overlaps || grids.lookup(command.kernel).hasScratch;
      steps.append({numbers.try_emplace(command.kernel, numbers.size()).first->second,
                    static_cast<int32_t>(argumentStart + command.argumentOffset), isAwaited,
                    isLast});
    }
  }
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
  auto element = [&](ArrayRef<int32_t> table, Value *index) {
    Constant *contents = ConstantDataArray::get(function.getContext(), table);
    return builder.CreateGEP(builder.getInt32Ty(),
                             Constants(*function.getParent()).global(contents), index);
  };
  builder.CreateRet(element(
      steps, builder.CreateLoad(builder.getInt32Ty(), element(starts, function.getArg(0)))));
}

void defineRunStep(Function &function, const StringMap<Grid> &grids, const Numbers &numbers) {
  auto newBlock = [&] { return BasicBlock::Create(function.getContext(), "", &function); };
  IRBuilder<> builder(newBlock());
  Value *block = builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_ctaid_x, {});
  BasicBlock *done = newBlock();
  SwitchInst *dispatch = builder.CreateSwitch(function.getArg(0), done);
  for (auto [kernel, number] : numbers) {
    BasicBlock *test = newBlock(), *work = newBlock();
    dispatch->addCase(builder.getInt32(number), test);
    builder.SetInsertPoint(test);
    // A kernel of one block does not ask which it is in.
    builder.CreateCondBr(grids.lookup(kernel).blocks == 1 ? builder.CreateIsNull(block)
                                                          : builder.getTrue(),
                         work, done);
    builder.SetInsertPoint(work);
    builder.CreateCall(function.getParent()->getFunction(stepOf(kernel)), function.getArg(1));
    builder.CreateBr(done);
  }
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
}

} // namespace

void completeResidentKernel(Module &module, const Batches &batches, const StringMap<Grid> &grids,
                            int64_t argumentStart) {
  Numbers numbers;
  defineStepsOf(*module.getFunction("eddy_steps_of"), batches, grids, argumentStart, numbers);
  defineRunStep(*module.getFunction("eddy_run_step"), grids, numbers);
  Function *kernel = module.getFunction(kResidentKernel);
  kernel->addFnAttr("nvvm.maxntid", std::to_string(runtime::gpu::kBlockThreads));
  kernel->addFnAttr("nvvm.minctasm", "1");
}

void keepOnlyResidentKernel(Module &module) {
  for (Function &function : make_early_inc_range(module))
    if (function.getCallingConv() == CallingConv::PTX_Kernel &&
        function.getName() != kResidentKernel)
      function.eraseFromParent();
  SmallVector<GlobalVariable *> arrays;
  for (GlobalVariable &global : module.globals())
    if (global.getAddressSpace() == kSharedSpace)
      arrays.push_back(&global);
  auto *largest = std::ranges::max_element(arrays, {}, [&](GlobalVariable *array) {
    return module.getDataLayout().getTypeAllocSize(array->getValueType()).getFixedValue();
  });
  for (GlobalVariable *array : arrays)
    if (GlobalVariable *common = *largest; array != common) {
      common->setAlignment(
          std::max(common->getAlign().valueOrOne(), array->getAlign().valueOrOne()));
      array->replaceAllUsesWith(common);
      array->eraseFromParent();
    }
}

} // namespace eddy::codegen::gpu
