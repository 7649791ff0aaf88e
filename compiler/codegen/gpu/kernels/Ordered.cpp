// Kernels whose steps see what the earlier ones stored. They have one block, because only its
// threads can wait for each other.
#include "compiler/codegen/gpu/kernels/Thread.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

bool areSame(Value one, Value other) {
  Operation *first = one.getDefiningOp(), *second = other.getDefiningOp();
  return one == other ||
         (first && second && first->getNumRegions() == 0 && first->getNumResults() == 1 &&
          OperationEquivalence::isEquivalentTo(
              first, second, [](Value a, Value b) { return success(areSame(a, b)); }, nullptr,
              OperationEquivalence::IgnoreLocations));
}

/// Null unless `op` loads or stores an element of `destination`.
Value positionIn(Value destination, Operation *op) {
  if (auto load = dyn_cast<kernel::LoadOp>(op))
    return load.getBuffer() == destination ? load.getPosition() : Value();
  auto store = dyn_cast<kernel::StoreOp>(op);
  return store ? store.getPosition() : Value();
}

/// The buffer, if each run of the body loads and stores at most one element of it.
Value destinationOfPoints(const Body &body) {
  SmallVector<kernel::StoreOp> stores;
  for (Operation *op : body.ops)
    op->walk([&](kernel::StoreOp store) { stores.push_back(store); });
  if (stores.size() != 1 || !body.outputs.empty())
    return {};
  auto isElsewhere = [&](Operation *op) {
    Value position = positionIn(stores[0].getBuffer(), op);
    return WalkResult(failure(position && (!areSame(position, stores[0].getPosition()) ||
                                           op->getParentOfType<LoopLikeOpInterface>())));
  };
  bool isOne = llvm::none_of(body.ops,
                             [&](Operation *op) { return op->walk(isElsewhere).wasInterrupted(); });
  return isOne ? stores[0].getBuffer() : Value();
}

/// Runs the body without touching the destination, and stores in `noted` where it would have.
void notePosition(Thread &thread, const Indices &point, Value destination, Pointer noted) {
  Emitter &emitter = thread.emitter;
  Operation *before = &*std::prev(emitter.getInsertionPoint());
  thread.finish(point);
  SmallVector<Operation *> accesses;
  for (Operation &op :
       llvm::make_range(std::next(before->getIterator()), emitter.getInsertionPoint()))
    op.walk([&](Operation *inner) {
      if (positionIn(destination, inner))
        accesses.push_back(inner);
    });
  OpBuilder::InsertionGuard guard(emitter);
  for (Operation *access : accesses) {
    emitter.setInsertionPoint(access);
    emitter.store(positionIn(destination, access), noted);
    for (Value loaded : access->getResults())
      loaded.replaceAllUsesWith(emitter.zero(loaded.getType()));
    access->erase();
  }
}

/// Each thread takes one of a stretch of runs. Those that touch the same element go in their order,
/// in as many rounds as that takes.
void runInRounds(Thread &thread, Value destination) {
  Emitter &emitter = thread.emitter;
  Pointer positions = thread.share(emitter.getI64Type(), kBlockThreads);
  Pointer own = emitter.advance(positions, thread.inBlock);
  Index count = product(thread.nest.sizes);
  emitter.loop(0, count, kBlockThreads, [&](Index first) {
    Index number = first + thread.inBlock;
    Indices point = pointNumbered(min(number, count - 1), thread.nest.sizes);
    // One that touches nothing has no rivals.
    emitter.store(emitter.valueOf(-1 - thread.inBlock), own);
    notePosition(thread, point, destination, own);
    thread.barrier();
    Index position = emitter.indexOf(emitter.load(own));
    auto countRival = [&](Index other, const Values &rivals) {
      Index theirs = emitter.indexOf(emitter.load(emitter.advance(positions, other)));
      return Values{emitter.valueOf(emitter.indexOf(rivals[0]) +
                                    emitter.select(emitter.equal(theirs, position), 1, 0))};
    };
    Value rivals = emitter.loop(0, thread.inBlock, 1, {emitter.valueOf(0)}, countRival)[0];
    Index turn = emitter.select(emitter.less(number, count), emitter.indexOf(rivals), -1);
    Value last = thread.acrossBlock(emitter.valueOf(turn), [&](Value one, Value other) -> Value {
      return arith::MaxSIOp::create(emitter, one, other);
    });
    emitter.loop(0, emitter.indexOf(last) + 1, 1, [&](Index round) {
      emitter.branch(emitter.equal(round, turn), [&] { thread.finish(point); });
      thread.barrier();
    });
  });
}

void runStepByStep(Thread &thread) {
  const LoopNest &nest = thread.nest;
  Index count = product(thread.parallelSizes());
  thread.emitter.loopNest(
      ArrayRef(nest.sizes).take_front(nest.firstParallel), [&](const Indices &step) {
        thread.forOwn(count, [&](Index number) {
          thread.finish(joined(step, pointNumbered(number, thread.parallelSizes())));
        });
        if (!count.is(1))
          thread.barrier();
      });
}

} // namespace

Grid emitOrdered(Thread &thread) {
  Value destination = destinationOfPoints(thread.nest.body);
  if (!destination || !thread.options.uses(Technique::Scans))
    runStepByStep(thread);
  else
    thread.emitter.branch(
        thread.emitter.less(product(thread.parallelSizes()), kWarpThreads),
        [&] { runInRounds(thread, destination); }, [&] { runStepByStep(thread); });
  return {1};
}

} // namespace eddy::codegen::gpu
