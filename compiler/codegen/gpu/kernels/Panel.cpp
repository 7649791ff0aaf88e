#include "compiler/codegen/gpu/kernels/Panel.h"

#include "compiler/codegen/loops/BlockReader.h"

using namespace mlir;

namespace eddy::codegen::gpu {

Panel::Panel(Thread &thread, ArrayRef<Index> point)
    : emitter(thread.emitter), encoding(thread.nest.contraction->right.encoding) {
  const Access &weight = thread.nest.contraction->right;
  size_t dim = thread.nest.columnDim();
  start = emitter.advance(weight.buffer, weight.positionAt(point.take_front(dim)) +
                                             point[dim] / encoding.getPanel() * weight.panelStride);
  column = point[dim] % encoding.getPanel();
}

int64_t Panel::chunkColumns(kernel::EncodingAttr encoding) {
  return kChunkBytes / bytesOf(encoding.getStoredType()) /
         (encoding.getBlock() ? 1 : encoding.getGroup());
}

Pointer Panel::addressOf(Index group) const {
  return emitter.advance(start, (group * encoding.getPanel() + column) * encoding.getGroup());
}

Pointer Panel::blockOf(Index term) const {
  return emitter.advance(start, term / encoding.getBlock() * encoding.getBlockWords());
}

Value Panel::weights(Index term, int64_t count) const {
  Lanes lanes{.count = count, .isAligned = true};
  Index member = term % encoding.getGroup();
  if (!encoding.getBlock())
    return emitter.load(emitter.advance(addressOf(term / encoding.getGroup()), member), lanes);
  BlockReader from(emitter, encoding, lanes, blockOf(term), column);
  Value shift =
      emitter.convert(emitter.valueOf(member * (32 / encoding.getGroup())), emitter.getI32Type());
  Value codes =
      arith::ShRUIOp::create(emitter, from.codes(term % encoding.getBlock() / encoding.getGroup()),
                             emitter.splat(shift, count));
  return arith::MulFOp::create(emitter, from.levels(codes, 0, from.zeroPoints()), from.scales());
}

Panel::Group Panel::group(Index number) const {
  int64_t columns = chunkColumns(encoding), terms = encoding.getGroup();
  if (encoding.getBlock()) {
    BlockReader from(emitter, encoding, {.count = columns, .isAligned = true},
                     blockOf(number * terms), column);
    Value codes = from.codes(number % (encoding.getBlock() / terms)), zeros = from.zeroPoints();
    return {llvm::map_to_vector(llvm::seq(terms),
                                [&](int64_t term) { return from.levels(codes, term, zeros); }),
            from.scales()};
  }
  Value chunk = emitter.load(addressOf(number), {.count = columns * terms, .isAligned = true});
  return {llvm::map_to_vector(llvm::seq(terms), [&](int64_t term) -> Value {
    auto places = llvm::map_to_vector(llvm::seq(columns),
                                      [&](int64_t each) { return (each * terms) + term; });
    return vector::ShuffleOp::create(emitter, chunk, chunk, places);
  })};
}

} // namespace eddy::codegen::gpu
