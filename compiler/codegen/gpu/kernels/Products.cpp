#include "compiler/codegen/gpu/kernels/Products.h"

#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

/// A product that is smaller than this in any direction would leave most of a tile empty.
constexpr int64_t kLeastSide = 12;

template <typename Dims>
Axis axisOf(const LoopNest &nest, const Dims &dims) {
  return {llvm::to_vector_of<size_t>(dims),
          llvm::map_to_vector(dims, [&](size_t dim) { return nest.sizes[dim]; })};
}

} // namespace

Indices Axis::with(Indices point, Index number) const {
  for (auto [dim, index] : llvm::zip(dims, pointNumbered(min(number, length() - 1), sizes)))
    point[dim] = index;
  return point;
}

Contraction::Contraction(Thread &thread)
    : thread(thread), emitter(thread.emitter), left(thread.nest.contraction->left),
      right(thread.nest.contraction->right), sumType(thread.nest.contraction->sumType),
      batches(axisOf(thread.nest, thread.nest.contraction->batchDims)),
      rows(axisOf(thread.nest, thread.nest.contraction->rowDims)),
      columns(axisOf(thread.nest, std::array{thread.nest.columnDim()})),
      terms(axisOf(thread.nest, llvm::seq(thread.nest.firstReduced, thread.nest.sizes.size()))) {}

Grid Contraction::forTiles(int64_t height, int64_t width,
                           function_ref<void(const Tile &)> body) const {
  Indices counts{batches.length(), ceilDiv(columns.length(), width),
                 ceilDiv(rows.length(), height)};
  emitter.loop(thread.block, product(counts), thread.blocks, [&](Index number) {
    Indices place = pointNumbered(number, counts);
    body({batches.with(Indices(thread.nest.sizes.size()), place[0]), place[2] * height,
          place[1] * width});
  });
  return {.blocks = gridFor(product(counts), 1).blocks, .isTiled = height > 1};
}

Values Contraction::sumInRanges(int64_t depth, int64_t sums, TermLoops::AddRange add) const {
  return TermLoops(emitter, Accumulators(thread.nest, emitter))
      .overRanges(terms.length(), depth, depth, Values(sums, emitter.zero(sumType)), add);
}

/// Through shared memory, the epilogue exists once and neighbouring threads store neighbours.
void Contraction::finish(const Tile &tile, int64_t width, function_ref<void(Put)> store) const {
  // The padding spreads a column of sums over the banks.
  int64_t pitch = width + 1;
  thread.reuseShared();
  Pointer sums = thread.share(sumType, kHeldRows * pitch);
  store([&](Index row, Index column, Value sum) {
    emitter.store(sum, emitter.advance(sums, row * pitch + column));
  });
  thread.barrier();
  Index column = thread.inBlock % width;
  emitter.branch(emitter.less(tile.firstColumn + column, columns.length()), [&] {
    Indices point = columns.with(tile.origin, tile.firstColumn + column);
    emitter.loop(thread.inBlock / width, min(rows.length() - tile.firstRow, kHeldRows),
                 kBlockThreads / width, [&](Index row) {
                   thread.finish(rows.with(point, tile.firstRow + row),
                                 emitter.load(emitter.advance(sums, row * pitch + column)));
                 });
  });
  thread.barrier();
}

Value Contraction::converted(Value value, Type element) const {
  auto vector = dyn_cast<VectorType>(value.getType());
  if (!vector || vector.getElementType() == element)
    return vector ? value : emitter.convert(value, element);
  return thread.toVector(llvm::map_to_vector(llvm::seq(vector.getNumElements()), [&](int64_t lane) {
    return emitter.convert(emitter.slice(value, lane, 1), element);
  }));
}

Value Contraction::addProduct(Value sum, Value one, Value other) const {
  if (isa<FloatType>(sumType))
    return LLVM::FMAOp::create(emitter, one, other, sum);
  return arith::AddIOp::create(emitter, sum, arith::MulIOp::create(emitter, one, other));
}

Value Contraction::zeroUnless(Value condition, Value value) const {
  return emitter.createOrFold<arith::SelectOp>(condition, value, emitter.zero(value.getType()));
}

Grid emitProduct(Thread &thread) {
  Contraction contraction(thread);
  Emitter &emitter = thread.emitter;
  auto isLong = [&](const Axis &axis) { return emitter.less(kLeastSide - 1, axis.length()); };
  Value hasLongRows =
      emitter.createOrFold<arith::AndIOp>(isLong(contraction.columns), isLong(contraction.terms));
  bool streams = contraction.right.encoding && thread.options.uses(Technique::WideLoads) &&
                 matchPattern(hasLongRows, m_One());
  SmallVector<Grid> grids;
  emitter.branch(
      emitter.createOrFold<arith::AndIOp>(hasLongRows, isLong(contraction.rows)),
      [&] {
        grids.push_back(suitsTensorCores(contraction) ? emitTensorTiles(contraction)
                                                      : emitPlainTiles(contraction));
      },
      [&] {
        thread.reuseShared();
        grids.push_back(streams ? emitRowByRow(contraction) : emitReduction(thread));
      });
  return grids.size() == 1 ? grids.front() : Grid{.isTiled = true};
}

} // namespace eddy::codegen::gpu
