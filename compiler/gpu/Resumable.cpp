#include "compiler/gpu/Resumable.h"

#include "compiler/gpu/Commands.h"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

using namespace llvm;

namespace eddy::gpu {
namespace {

class Splitter {
public:
  Splitter(Function &control, int64_t frameStart)
      : control(control), builder(control.getContext()), frameEnd(frameStart) {}

  /// The function gets a new start, which jumps to where it last returned.
  void addResumePoints() {
    SmallVector<Instruction *> suspensions, allocations;
    for (Instruction &instruction : instructions(control)) {
      auto *call = dyn_cast<CallInst>(&instruction);
      if (call && call->getCalledOperand()->getName() == kSuspend)
        suspensions.push_back(call);
      else if (isa<AllocaInst>(instruction))
        allocations.push_back(&instruction);
    }
    BasicBlock *start = &control.front();
    builder.SetInsertPoint(BasicBlock::Create(control.getContext(), "", &control, start));
    Value *point = inState(inProgress(offsetof(runtime::gpu::Progress, resumePoint)));
    SwitchInst *dispatch =
        builder.CreateSwitch(builder.CreateLoad(builder.getInt64Ty(), point), start);
    // Scratch memory keeps nothing from one step to the next.
    for (Instruction *allocation : allocations)
      allocation->moveBefore(control.front().begin());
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

  void keep(Instruction &value, ArrayRef<Use *> uses) {
    // The address of a field of the state is quicker to compute again.
    bool isCheap =
        isa<GetElementPtrInst>(value) && all_of(value.operands(), IsaPred<Argument, Constant>);
    int64_t offset = 0;
    if (!isCheap) {
      const DataLayout &layout = control.getDataLayout();
      offset = static_cast<int64_t>(alignTo(frameEnd, layout.getABITypeAlign(value.getType())));
      frameEnd = offset + static_cast<int64_t>(layout.getTypeAllocSize(value.getType()));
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
  return splitter.keepLiveValues() - frameStart;
}

} // namespace eddy::gpu
