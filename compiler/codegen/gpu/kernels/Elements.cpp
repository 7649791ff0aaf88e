// A nest's computation at one point.
#include "compiler/codegen/gpu/kernels/Panel.h"

using namespace mlir;

namespace eddy::codegen::gpu {

Pointer Thread::addressOf(const Access &access, ArrayRef<Index> point) {
  return emitter.advance(access.buffer, access.positionAt(point));
}

Value Thread::elementAt(const Access &access, ArrayRef<Index> point) {
  if (!access.encoding)
    return emitter.load(addressOf(access, point));
  Index term = 0;
  for (size_t dim : llvm::seq(nest.firstReduced, point.size()))
    term = term + point[dim] * (access.strides[dim] / access.encoding.getPanel());
  return Panel(*this, point).weights(term, 1);
}

void Thread::evaluate(const Body &body, ArrayRef<Index> point, IRMapping &values) {
  for (const Access &input : body.inputs) {
    Value element = values.lookupOrNull(input.value);
    if (!input.buffer.address)
      element = emitter.valueOf(input.positionAt(point));
    else if (!element)
      element = elementAt(input, point);
    values.map(input.value, emitter.convert(element, input.value.getType()));
  }
  for (Operation *op : body.ops)
    emitter.clone(*op, values);
}

void Thread::finish(ArrayRef<Index> point, ValueRange results) {
  IRMapping values;
  values.map(nest.body.given, results);
  evaluate(nest.body, point, values);
  for (const Access &output : nest.body.outputs)
    emitter.store(emitter.convert(values.lookupOrDefault(output.value), output.buffer.element),
                  addressOf(output, point));
}

Values Thread::yieldAt(const Body &body, ArrayRef<Index> point, ValueRange given) {
  IRMapping values;
  values.map(body.given, given);
  evaluate(body, point, values);
  return llvm::map_to_vector(body.yielded, [&](Value own) { return values.lookupOrDefault(own); });
}

Values Thread::loadWide(Pointer first) {
  Value vector = emitter.load(first, {.count = kWideElements, .isAligned = true});
  return llvm::map_to_vector(llvm::seq(kWideElements),
                             [&](int64_t lane) { return emitter.slice(vector, lane, 1); });
}

void Thread::storeWide(const Values &elements, Pointer first) {
  auto stored = [&](Value element) { return emitter.convert(element, first.element); };
  emitter.store(toVector(llvm::map_to_vector(elements, stored)), first,
                {.count = kWideElements, .isAligned = true});
}

Value Thread::toVector(const Values &elements) {
  Value vector = LLVM::PoisonOp::create(
      emitter, VectorType::get(std::ssize(elements), elements.front().getType()));
  for (auto [lane, element] : llvm::enumerate(elements))
    vector = vector::InsertOp::create(emitter, element, vector, static_cast<int64_t>(lane));
  return vector;
}

void Thread::forOwn(Index count, function_ref<void(Index)> body) {
  emitter.loop(inBlock, count, kBlockThreads, body);
}

} // namespace eddy::codegen::gpu
