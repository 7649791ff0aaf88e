#include "compiler/cpu/Contraction.h"

using namespace mlir;

namespace eddy::cpu {
namespace {

Indices with(Indices point, ArrayRef<size_t> dims, ArrayRef<Index> indices) {
  for (auto [dim, index] : llvm::zip(dims, indices))
    point[dim] = index;
  return point;
}

} // namespace

std::optional<Contraction> Contraction::match(const Schedule &schedule) {
  auto factors = schedule.nest.factors();
  if (!factors)
    return std::nullopt;
  return Contraction(schedule, *factors->first, *factors->second);
}

Contraction::Contraction(const Schedule &schedule, const Access &left, const Access &right)
    : Schedule(schedule), left(left), right(right), sumType(nest.reduction->term.getType()),
      width(target.panelWidth(8 * bytesOf(sumType))), columns(nest.sizes[nest.columnDim()]) {
  for (size_t dim : llvm::seq(nest.columnDim()))
    (right.strides[dim].is(0) ? rowDims : batchDims).push_back(dim);
  rows = product(sizesOf(rowDims));
}

Indices Contraction::sizesOf(ArrayRef<size_t> dims) const {
  return llvm::map_to_vector(dims, [&](size_t dim) { return nest.sizes[dim]; });
}

void Contraction::allocate(int64_t blockRows, int64_t blockColumns) {
  rowAddresses = emitter.allocate(emitter.pointerType(), blockRows);
  sums = emitter.allocate(sumType, blockRows * blockColumns);
  sumStride = blockColumns;
}

void Contraction::forBlocks(int64_t blockRows, Index blockColumns, Index blockCount,
                            function_ref<void(const Block &, Index)> body) const {
  Indices outer = sizesOf(batchDims);
  outer.push_back(blockCount);
  share(outer, ceilDiv(rows, blockRows), [&](const Indices &indices, Index begin, Index end) {
    Block block{with(Indices(nest.sizes.size()), batchDims, indices)};
    block.firstColumn = indices.back() * blockColumns;
    block.columns = min(columns - block.firstColumn, blockColumns);
    emitter.loop(begin, end, 1, [&](Index number) {
      bool allRows = rows.constant().value_or(blockRows + 1) <= blockRows;
      bool allWhole = (rows % blockRows).is(0);
      block.firstRow = allRows ? 0 : number * blockRows;
      block.rows = allWhole ? blockRows : min(rows - block.firstRow, blockRows);
      body(block, number - begin);
    });
  });
}

void Contraction::forRows(const Block &block,
                          function_ref<void(Index row, const Indices &)> body) const {
  emitter.loopRange(
      sizesOf(rowDims), block.firstRow, block.firstRow + block.rows,
      [&](Index row, const Indices &indices) { body(row - block.firstRow, indices); });
}

void Contraction::forOuterTerms(const Block &block, size_t count,
                                function_ref<void(const Indices &, Index)> body) const {
  auto dims = llvm::to_vector(llvm::seq(nest.firstReduced, nest.firstReduced + count));
  emitter.loopNest(sizesOf(dims), [&](const Indices &indices) {
    body(with(block.origin, dims, indices), llvm::accumulate(indices, Index(0)));
  });
}

Indices Contraction::pointOfRow(Index row) const {
  return with(Indices(nest.sizes.size()), rowDims, pointNumbered(row, sizesOf(rowDims)));
}

TileProduct Contraction::startProduct(const Block &block) const {
  forRows(block, [&](Index row, const Indices &indices) {
    Index offset = left.positionAt(with(Indices(nest.sizes.size()), rowDims, indices));
    emitter.store(emitter.advance(left.buffer, offset).address, emitter.advance(rowAddresses, row));
  });
  return {.rows = rowAddresses,
          .rowElement = left.buffer.element,
          .panelCount = ceilDiv(block.columns, width),
          .sums = sums,
          .sumStride = sumStride};
}

void Contraction::multiply(const TileProduct &tile, Index count) const {
  SmallVector<int64_t> candidates = llvm::to_vector(llvm::seq_inclusive<int64_t>(1, kTileRows));
  if (std::optional<int64_t> known = rows.constant())
    llvm::erase_if(candidates, [&](int64_t candidate) {
      return candidate != *known % kTileRows && candidate != std::min(*known, kTileRows);
    });
  std::rotate(candidates.begin(), candidates.end() - 1, candidates.end());
  dispatch(tile, count, candidates);
}

void Contraction::dispatch(const TileProduct &tile, Index count,
                           ArrayRef<int64_t> candidates) const {
  auto call = [&] {
    TileProduct sized = tile;
    // A shorter tile is the only one, or the last: too late to fetch ahead.
    if (candidates.front() < kTileRows)
      sized.aheadStep = 0;
    callMicrokernel(emitter, target, candidates.front(), sized);
  };
  if (candidates.size() == 1)
    return call();
  emitter.branch(emitter.equal(count, candidates.front()), call,
                 [&] { dispatch(tile, count, candidates.drop_front()); });
}

void Contraction::finishBlock(const Block &block) const {
  Steps steps =
      chooseSteps(Code::Body, nest.columnDim(), std::min<int64_t>(width / target.lanes(32), 2));
  forRows(block, [&](Index row, const Indices &indices) {
    Indices point = with(block.origin, rowDims, indices);
    Pointer rowSums = emitter.advance(sums, row * sumStride - block.firstColumn);
    sweep(columns, block.firstColumn, block.firstColumn + block.columns, steps,
          [&](Index first, Lanes lanes) {
            point[nest.columnDim()] = first;
            // The sums fill whole panels, so they need no mask.
            finish(point, lanes, emitter.load(emitter.advance(rowSums, first), {lanes.count}));
          });
  });
}

} // namespace eddy::cpu
