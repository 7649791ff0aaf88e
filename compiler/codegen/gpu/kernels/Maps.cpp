// Kernels without a reduction. Neighbouring threads take neighbouring elements.
#include "compiler/codegen/gpu/kernels/Thread.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

constexpr int64_t kWide = Thread::kWideElements;
/// Below this, one element for each thread still leaves a large GPU with idle ones.
constexpr int64_t kFewestForWide = int64_t{1} << 17;
constexpr size_t kMostOpsForWide = 48;

bool isConsecutive(const Access &access) {
  return access.buffer.address && access.strides.back().is(1);
}

bool gainsFromWide(const LoopNest &nest) {
  std::optional<int64_t> columns = nest.sizes.back().constant();
  return nest.body.outputs.size() == 1 && isConsecutive(nest.body.outputs.front()) &&
         nest.body.ops.size() <= kMostOpsForWide &&
         product(nest.sizes).constant().value_or(kFewestForWide) >= kFewestForWide &&
         (nest.sizes.size() == 1 || columns.value_or(0) % kWide == 0);
}

void forGrid(Thread &thread, ArrayRef<Index> sizes, function_ref<void(Indices)> body) {
  thread.emitter.loop(thread.block * kBlockThreads + thread.inBlock, product(sizes),
                      thread.blocks * kBlockThreads,
                      [&](Index number) { body(pointNumbered(number, sizes)); });
}

Value canGoWide(Thread &thread, const Indices &point) {
  Emitter &emitter = thread.emitter;
  const Body &body = thread.nest.body;
  Index misalignment = 0;
  for (const Access &access : llvm::concat<const Access>(body.inputs, body.outputs))
    if (isConsecutive(access)) {
      Index address(emitter, LLVM::PtrToIntOp::create(emitter, emitter.getI64Type(),
                                                      thread.addressOf(access, point).address));
      misalignment = misalignment + address % (kWide * bytesOf(access.buffer.element));
    }
  return arith::AndIOp::create(emitter, emitter.equal(misalignment, 0),
                               emitter.less(point.back() + (kWide - 1), thread.nest.sizes.back()));
}

void emitWide(Thread &thread, const Indices &first) {
  const Body &body = thread.nest.body;
  std::array<IRMapping, kWide> lanes;
  for (const Access &input : llvm::make_filter_range(body.inputs, isConsecutive))
    for (auto [lane, element] : llvm::zip(lanes, thread.loadWide(thread.addressOf(input, first))))
      lane.map(input.value, element);
  Values results;
  Indices point = first;
  for (IRMapping &lane : lanes) {
    thread.evaluate(body, point, lane);
    results.push_back(lane.lookupOrDefault(body.outputs.front().value));
    point.back() = point.back() + 1;
  }
  thread.storeWide(results, thread.addressOf(body.outputs.front(), first));
}

} // namespace

Grid emitMap(Thread &thread) {
  Indices sizes = thread.nest.sizes;
  if (!gainsFromWide(thread.nest)) {
    forGrid(thread, sizes, [&](const Indices &point) { thread.finish(point); });
    return gridFor(product(sizes), kBlockThreads);
  }
  Index columns = std::exchange(sizes.back(), ceilDiv(sizes.back(), kWide));
  forGrid(thread, sizes, [&](Indices point) {
    Index first = point.back() = point.back() * kWide;
    auto oneByOne = [&] {
      thread.emitter.loop(first, min(first + kWide, columns), 1, [&](Index column) {
        Indices own = point;
        own.back() = column;
        thread.finish(own);
      });
    };
    thread.emitter.branch(canGoWide(thread, point), [&] { emitWide(thread, point); }, oneByOne);
  });
  return gridFor(product(sizes), kBlockThreads);
}

} // namespace eddy::codegen::gpu
