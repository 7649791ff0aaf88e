#include "compiler/codegen/gpu/Resumable.h"

#include "compiler/codegen/gpu/Commands.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace eddy::codegen::gpu {
namespace {

class Splitter {
public:
  Splitter(Function &control, int64_t frameStart)
      : control(control), builder(control.getContext()), frameEnd(frameStart) {}

  /// The function gets a new start, which jumps to where it last returned.
  void addResumePoints() {
    SmallVector<Instruction *> suspensions;
    for (Instruction &instruction : instructions(control))
      if (auto *call = dyn_cast<CallInst>(&instruction);
          call && call->getCalledOperand()->getName() == kSuspend)
        suspensions.push_back(call);
    BasicBlock *start = &control.front();
    builder.SetInsertPoint(BasicBlock::Create(control.getContext(), "", &control, start));
    Value *point = inState(inProgress(offsetof(runtime::gpu::Progress, resumePoint)));
    SwitchInst *dispatch =
        builder.CreateSwitch(builder.CreateLoad(builder.getInt64Ty(), point), start);
    for (Instruction *suspension : suspensions) {
      BasicBlock *before = suspension->getParent();
      ConstantInt *number = builder.getInt64(dispatch->getNumCases() + 1);
      dispatch->addCase(number, before->splitBasicBlock(suspension));
      suspension->eraseFromParent();
      before->getTerminator()->eraseFromParent();
      builder.SetInsertPoint(before);
      builder.CreateStore(number, point);
      builder.CreateRetVoid();
    }
  }

  /// LLVM takes the stack to last through a suspension, but it ends with each launch.
  void moveStackToFrame() {
    for (Instruction *instruction : to_vector(make_pointer_range(instructions(control))))
      if (instruction->isLifetimeStartOrEnd())
        instruction->eraseFromParent();
    builder.SetInsertPoint(control.front().getTerminator());
    for (Instruction &instruction : make_early_inc_range(instructions(control)))
      if (auto *slot = dyn_cast<AllocaInst>(&instruction)) {
        slot->replaceAllUsesWith(
            inState(reserve(*slot->getAllocationSize(control.getDataLayout()), slot->getAlign())));
        slot->eraseFromParent();
      }
  }

  /// A use that its value no longer dominates may be reached in a later call. Returns the frame's
  /// end.
  int64_t keepLiveValues() {
    DominatorTree dominators(control);
    for (Instruction *value : to_vector(make_pointer_range(instructions(control)))) {
      SmallVector<Use *> later;
      for (Use &use : value->uses())
        if (!dominators.dominates(value, use))
          later.push_back(&use);
      if (!later.empty())
        keep(*value, later);
    }
    return frameEnd;
  }

private:
  Value *inState(int64_t offset) {
    return builder.CreatePtrAdd(control.getArg(0), builder.getInt64(offset));
  }

  int64_t reserve(uint64_t bytes, Align alignment) {
    auto offset = static_cast<int64_t>(alignTo(frameEnd, alignment));
    frameEnd = offset + static_cast<int64_t>(bytes);
    return offset;
  }

  void keep(Instruction &value, ArrayRef<Use *> uses) {
    // The address of a field of the state is quicker to compute again.
    bool isCheap =
        isa<GetElementPtrInst>(value) && all_of(value.operands(), IsaPred<Argument, Constant>);
    int64_t offset = 0;
    if (!isCheap) {
      const DataLayout &layout = control.getDataLayout();
      offset = reserve(layout.getTypeAllocSize(value.getType()),
                       layout.getABITypeAlign(value.getType()));
      builder.SetInsertPoint(*value.getInsertionPointAfterDef());
      builder.CreateStore(&value, inState(offset));
    }
    SmallDenseMap<BasicBlock *, Value *> reloaded;
    for (Use *use : uses) {
      auto *user = cast<Instruction>(use->getUser());
      auto *join = dyn_cast<PHINode>(user);
      BasicBlock *block = join ? join->getIncomingBlock(*use) : user->getParent();
      Value *&copy = reloaded[block];
      builder.SetInsertPoint(block->getFirstInsertionPt());
      if (!copy && isCheap)
        copy = builder.Insert(value.clone());
      else if (!copy)
        copy = builder.CreateLoad(value.getType(), inState(offset));
      use->set(copy);
    }
  }

  Function &control;
  IRBuilder<> builder;
  int64_t frameEnd;
};

} // namespace

int64_t makeResumable(Function &control, int64_t frameStart) {
  Splitter splitter(control, frameStart);
  splitter.addResumePoints();
  splitter.moveStackToFrame();
  return splitter.keepLiveValues() - frameStart;
}

} // namespace eddy::codegen::gpu
