// A nest's computation at one point.
#include "compiler/codegen/gpu/kernels/Thread.h"

using namespace mlir;

namespace eddy::codegen::gpu {

Pointer Thread::addressOf(const Access &access, ArrayRef<Index> point) {
  Index position = access.positionAt(point);
  if (access.encoding) {
    int64_t width = access.encoding.getPanel();
    Index column = point[nest.columnDim()];
    position = position + column / width * access.panelStride + column % width;
  }
  return emitter.advance(access.buffer, position);
}

void Thread::evaluate(const Body &body, ArrayRef<Index> point, IRMapping &values) {
  for (const Access &input : body.inputs) {
    Value element = values.lookupOrNull(input.value);
    if (!input.buffer.address)
      element = emitter.valueOf(input.positionAt(point));
    else if (!element)
      element = emitter.load(addressOf(input, point));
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

Values Thread::termsAt(ArrayRef<Index> point) {
  IRMapping values;
  evaluate(nest.reduction->terms, point, values);
  return llvm::map_to_vector(nest.reduction->terms.yielded,
                             [&](Value term) { return values.lookupOrDefault(term); });
}

Values Thread::loadWide(Pointer first) {
  Value vector = LLVM::LoadOp::create(emitter, VectorType::get(kWideElements, first.element),
                                      first.address, kWideElements * bytesOf(first.element));
  return llvm::map_to_vector(llvm::seq(kWideElements),
                             [&](int64_t lane) { return emitter.slice(vector, lane, 1); });
}

void Thread::storeWide(const Values &elements, Pointer first) {
  Value vector = LLVM::PoisonOp::create(emitter, VectorType::get(kWideElements, first.element));
  for (auto [lane, element] : llvm::enumerate(elements))
    vector =
        vector::InsertOp::create(emitter, emitter.convert(element, first.element), vector, lane);
  LLVM::StoreOp::create(emitter, vector, first.address, kWideElements * bytesOf(first.element));
}

} // namespace eddy::codegen::gpu
