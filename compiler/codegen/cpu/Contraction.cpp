#include "compiler/codegen/cpu/Contraction.h"

#include "compiler/codegen/loops/BlockedSum.h"

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

Indices with(Indices point, ArrayRef<size_t> dims, ArrayRef<Index> indices) {
  for (auto [dim, index] : llvm::zip(dims, indices))
    point[dim] = index;
  return point;
}

} // namespace

Contraction::Contraction(const Schedule &schedule)
    : Schedule(schedule), left(nest.contraction->left), right(nest.contraction->right),
      sumType(nest.contraction->sumType),
      width(right.encoding && !right.encoding.getBlock() ? right.encoding.getPanel()
                                                         : target.panelWidth(8 * bytesOf(sumType))),
      shape(target, sumType, width), tileRows(shape.mostRows()),
      rows(product(sizesOf(nest.contraction->rowDims))), columns(nest.sizes[nest.columnDim()]),
      rowDims(nest.contraction->rowDims), batchDims(nest.contraction->batchDims) {}

Indices Contraction::sizesOf(ArrayRef<size_t> dims) const {
  return llvm::map_to_vector(dims, [&](size_t dim) { return nest.sizes[dim]; });
}

bool Contraction::mayCarry() const {
  return isa<FloatType>(sumType) &&
         product(nest.reducedSizes()).constant().value_or(INT64_MAX) > kBlockTerms;
}

void Contraction::allocate(int64_t sumRows, int64_t blockColumns) {
  rowAddresses = emitter.allocate(emitter.pointerType(), sumRows);
  sums = emitter.allocate(sumType, sumRows * blockColumns);
  sumStride = blockColumns;
}

void Contraction::forBlocks(Index blockRows, Index blockColumns, Index blockCount,
                            function_ref<void(const Block &, Index)> body) const {
  Indices outer = sizesOf(batchDims);
  outer.push_back(blockCount);
  share(outer, ceilDiv(rows, blockRows), [&](const Indices &indices, Index begin, Index end) {
    Block block{with(Indices(nest.sizes.size()), batchDims, indices)};
    block.firstColumn = indices.back() * blockColumns;
    block.columns = min(columns - block.firstColumn, blockColumns);
    emitter.loop(begin, end, 1, [&](Index number) {
      bool allRows = rows.constant().value_or(INT64_MAX) <= blockRows.constant().value_or(0);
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

void Contraction::forSums(const Block &block, ChangeSum body) const {
  Lanes lanes{target.lanes(8 * bytesOf(sumType))};
  emitter.loop(0, block.rows, 1, [&](Index row) {
    emitter.loop(0, block.columns, lanes.count, [&](Index column) {
      Pointer sum = emitter.advance(sums, row * sumStride + column);
      body(emitter.advance(sum, block.rows * sumStride), sum, lanes);
    });
  });
}

void Contraction::forStreams(int64_t panel, int64_t streams,
                             function_ref<void(const Block &, Index, Index)> multiply) const {
  share(sizesOf(batchDims), ceilDiv(columns, panel),
        [&](const Indices &batch, Index begin, Index end) {
          auto blockAt = [&](Index number, Index firstSum) {
            return Block{with(Indices(nest.sizes.size()), batchDims, batch),
                         0,
                         1,
                         number * panel,
                         min(columns - number * panel, panel),
                         firstSum};
          };
          Index spacing = ceilDiv(end - begin, streams);
          emitter.loop(begin, begin + spacing, 1, [&](Index first) {
            Index count = ceilDiv(end - first, spacing);
            multiply(blockAt(first, 0), count, spacing);
            emitter.loop(0, count, 1, [&](Index stream) {
              finishBlock(blockAt(first + stream * spacing, stream * panel));
            });
          });
        });
}

void Contraction::forTerms(const Block &block, size_t outerDims, Index longest,
                           AddTerms body) const {
  auto dims = llvm::to_vector(llvm::seq(nest.firstReduced, nest.firstReduced + outerDims));
  Index depth = nest.sizes.back();
  auto ifMore = [&](Index terms, ChangeSum change) {
    if (mayCarry())
      emitter.branch(emitter.less(kBlockTerms, terms), [&] { forSums(block, change); });
  };
  auto carrySum = [&](Pointer totalAt, Pointer sumAt, Lanes lanes) {
    Value total = emitter.load(totalAt, lanes), sum = emitter.load(sumAt, lanes);
    carry(emitter, total, sum);
    emitter.store(total, totalAt, lanes);
    emitter.store(sum, sumAt, lanes);
  };
  // The loops count the terms that the sums have taken since they were last carried.
  auto addRun = [&](const Indices &indices, const Values &before) {
    Indices point = with(block.origin, dims, indices);
    return emitter.loop(0, depth, longest, before, [&](Index first, const Values &taken) {
      Index length = min(depth - first, longest), terms = emitter.indexOf(taken[0]) + length;
      ifMore(terms, carrySum);
      point.back() = first;
      body(point, length, llvm::accumulate(indices, first));
      return Values{
          emitter.valueOf(emitter.select(emitter.less(kBlockTerms, terms), length, terms))};
    });
  };
  ifMore(product(nest.reducedSizes()), [&](Pointer total, Pointer, Lanes lanes) {
    emitter.store(emitter.zero(lanes.typeOf(sumType)), total, lanes);
  });
  emitter.loopNest(sizesOf(dims), {emitter.valueOf(0)}, false, addRun);
  ifMore(product(nest.reducedSizes()), [&](Pointer total, Pointer sum, Lanes lanes) {
    Value whole =
        arith::AddFOp::create(emitter, emitter.load(total, lanes), emitter.load(sum, lanes));
    emitter.store(whole, sum, lanes);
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
  TileProduct tile{.rows = rowAddresses,
                   .rowElement = left.buffer.element,
                   .panelCount = ceilDiv(block.columns, width),
                   .sums = sums,
                   .sumStride = sumStride};
  tile.width = width;
  return tile;
}

void Contraction::multiply(const TileProduct &tile, Index count) const {
  SmallVector<int64_t> candidates = llvm::to_vector(llvm::seq_inclusive<int64_t>(1, tileRows));
  if (std::optional<int64_t> known = rows.constant())
    llvm::erase_if(candidates, [&](int64_t candidate) {
      return candidate != *known % tileRows && candidate != std::min(*known, tileRows);
    });
  std::rotate(candidates.begin(), candidates.end() - 1, candidates.end());
  dispatch(tile, count, candidates);
}

void Contraction::multiplyRows(const TileProduct &first, Index count,
                               function_ref<void(TileProduct &, Index)> adjust) const {
  emitter.loop(0, count, tileRows, [&](Index row) {
    TileProduct tile = first;
    tile.rows = emitter.advance(first.rows, row);
    tile.sums = emitter.advance(first.sums, row * first.sumStride);
    if (adjust)
      adjust(tile, row / tileRows);
    multiply(tile, min(count - row, tileRows));
  });
}

void Contraction::dispatch(const TileProduct &tile, Index count,
                           ArrayRef<int64_t> candidates) const {
  auto call = [&] {
    TileProduct sized = tile;
    // A shorter tile is the only one, or the last: too late to fetch ahead.
    if (candidates.front() < tileRows)
      sized.aheadStep = 0;
    auto multiply = [&] { callMicrokernel(emitter, target, candidates.front(), sized); };
    // A tile of bytes has no instruction to spare for a prefetch that does nothing.
    if (sized.marks.is(0) || sized.aheadStep.constant())
      return multiply();
    emitter.branch(emitter.less(0, sized.aheadStep), multiply, [&] {
      sized.aheadStep = 0;
      multiply();
    });
  };
  if (candidates.size() == 1)
    return call();
  emitter.branch(emitter.equal(count, candidates.front()), call,
                 [&] { dispatch(tile, count, candidates.drop_front()); });
}

void Contraction::multiplyInSlices(Type element, Pack pack) {
  int64_t blockColumns = 2 * width, rowBytes = blockColumns * bytesOf(sumType);
  int64_t tiles = sumBytes / rowBytes / tileRows;
  int64_t blockDepth = packBytes / rowBytes;
  allocate(tiles * tileRows, blockColumns);
  Pointer packed = emitter.allocate(element, blockDepth * blockColumns);
  Index blockRows = tiles * tileRows;
  if (mayCarry())
    blockRows = emitter.select(emitter.less(kBlockTerms, product(nest.reducedSizes())),
                               tiles / 2 * tileRows, blockRows);
  Index blockCount = ceilDiv(columns, blockColumns);
  forBlocks(blockRows, blockColumns, blockCount, [&](const Block &block, Index) {
    TileProduct tile = startProduct(block);
    forTerms(block, nest.reducedSizes().size() - 1, blockDepth,
             [&](const Indices &point, Index length, Index resume) {
               setPackedTerms(tile, packed, point, length);
               tile.resume = resume;
               pack(tile, block, point);
               multiplyRows(tile, block.rows, [&](TileProduct &each, Index number) {
                 each.aheadStep = emitter.select(emitter.equal(number, 0), each.aheadStep, 0);
               });
             });
    finishBlock(block, /*fetchesNext=*/true);
  });
}

void Contraction::setPackedTerms(TileProduct &tile, Pointer packed, const Indices &first,
                                 Index count) const {
  tile.start = left.distanceTo(first);
  tile.runs = 1;
  tile.setRun(count, left.strides.back());
  tile.panels = tile.ahead = packed;
  tile.panelStride = count * width;
}

void Contraction::finishBlock(const Block &block, bool fetchesNext) const {
  Steps steps = chooseSteps(Code::Body, nest.columnDim(),
                            std::clamp<int64_t>(width / target.lanes(32), 1, 2));
  forRows(block, [&](Index row, const Indices &indices) {
    Indices point = with(block.origin, rowDims, indices);
    Pointer rowSums = emitter.advance(sums, block.firstSum + row * sumStride - block.firstColumn);
    sweep(columns, block.firstColumn, block.firstColumn + block.columns, steps,
          [&](Index first, Lanes lanes) {
            point[nest.columnDim()] = first;
            if (const Access &output = nest.body.outputs.front(); fetchesNext)
              emitter.prefetch(
                  emitter.advance(output.buffer, output.positionAt(point) + block.columns),
                  Emitter::Purpose::Write);
            // The sums fill whole panels, so they need no mask.
            finish(point, lanes, emitter.load(emitter.advance(rowSums, first), {lanes.count}));
          });
  });
}

} // namespace eddy::codegen::cpu
