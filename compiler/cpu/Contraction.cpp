#include "compiler/cpu/Contraction.h"

#include "compiler/cpu/Microkernel.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::cpu {
namespace {

/// Fewer rows or columns than this do not repay packing at run time.
constexpr int64_t kFewestToPack = 4;
/// Stack space for the sums of one block, and for columns that are packed at run time.
constexpr int64_t kSumBytes = 24 << 10;
constexpr int64_t kPackBytes = 32 << 10;
/// The longest row of sums that waits for the epilogue.
constexpr int64_t kSumRowBytes = 1 << 10;

/// The factors of a product. Only `right` changes from column to column.
struct Factors {
  const Access &left, &right;
};

std::optional<Factors> findFactors(const Nest &nest) {
  if (!nest.reduction || !isa<arith::AddFOp>(nest.reduction->combiner))
    return std::nullopt;
  const Body &body = nest.reduction->body;
  auto multiply = nest.reduction->term.getDefiningOp<arith::MulFOp>();
  // A packed weight may also be widened.
  if (!multiply || (body.ops.size() != 1 && !nest.hasPackedInput()) || body.inputs.size() != 2 ||
      !isa<Float32Type, Float64Type>(multiply.getType()))
    return std::nullopt;
  auto isLeft = [&](const Access &access) {
    return !access.isPacked() && access.strides[nest.columnDim()].is(0);
  };
  const Access &first = body.inputs[0], &second = body.inputs[1];
  if (isLeft(first) == isLeft(second))
    return std::nullopt;
  return isLeft(first) ? Factors{first, second} : Factors{second, first};
}

/// Works on blocks of the result: the microkernels leave a block's sums on the stack, and the
/// nest's body takes them from there. A block of columns stays in the cache while the rows pass.
class ContractionEmitter : Schedule {
public:
  ContractionEmitter(const Schedule &schedule, Factors factors)
      : Schedule(schedule), left(factors.left), right(factors.right), element(left.buffer.element),
        width(target.panelWidth(8 * bytesOf(element))), columns(nest.sizes[nest.columnDim()]) {
    for (size_t dim : llvm::seq(nest.columnDim()))
      (right.strides[dim].is(0) ? rowDims : batchDims).push_back(dim);
    rows = product(sizesOf(rowDims));
  }

  bool emit() {
    if (right.isPacked()) {
      emitWithPackedWeights();
      return true;
    }
    if (columns.constant().value_or(kFewestToPack) < kFewestToPack)
      return false;
    Index usefulRows = emitter.select(emitter.equal(product(nest.reducedSizes()), 0), 0, rows);
    emitter.branch(
        emitter.less(usefulRows, kFewestToPack), [&] { emitLoops(*this); },
        [&] { emitWithPacking(); });
    return true;
  }

private:
  struct Block {
    /// The indices of the batch dimensions, and zeros.
    Indices origin;
    Index firstRow, rows, firstColumn, columns;
  };

  Indices sizesOf(ArrayRef<size_t> dims) const {
    return llvm::map_to_vector(dims, [&](size_t dim) { return nest.sizes[dim]; });
  }

  static Indices with(Indices point, ArrayRef<size_t> dims, ArrayRef<Index> indices) {
    for (auto [dim, index] : llvm::zip(dims, indices))
      point[dim] = index;
    return point;
  }

  /// Panels in a block of packed weights: with the next block and some rows they fill the L2 cache.
  int64_t panelsPerBlock() const {
    int64_t panelBytes = right.panelStride * bytesOf(right.buffer.element);
    int64_t unit = tilePanels(target, kTileRows);
    int64_t most = std::clamp(target.l2Bytes / 4 / panelBytes, unit,
                              kSumRowBytes / (width * bytesOf(element)));
    int64_t panels = llvm::divideCeil(columns.constant().value_or(most * width), width);
    int64_t even = llvm::divideCeil(panels, llvm::divideCeil(panels, most));
    return static_cast<int64_t>(llvm::alignTo(even, unit));
  }

  void emitWithPackedWeights() {
    // A single tile of rows uses each weight once. Small blocks then only serve to share the work.
    int64_t streamed = tilePanels(target, 1), cached = panelsPerBlock();
    Index blockPanels = emitter.select(emitter.less(kTileRows, rows), cached, streamed);
    allocate(kTileRows, kSumRowBytes / bytesOf(element));
    size_t outerDims = std::max<size_t>(nest.reducedSizes().size(), 2) - 2;
    ArrayRef<Index> inner = nest.reducedSizes().drop_front(outerDims);
    Index blockCount =
        emitter.select(emitter.less(kTileRows, rows), ceilDiv(columns, cached * width),
                       ceilDiv(columns, streamed * width));
    forBlocks(kTileRows, blockPanels * width, blockCount, [&](const Block &block, Index visit) {
      TileProduct tile = startProduct(block);
      tile.runs = product(inner.drop_back());
      tile.runStride = inner.size() > 1 ? left.strides.end()[-2] : 0;
      tile.depth = inner.back();
      tile.panelStride = right.panelStride;
      if (std::optional<int64_t> last = (columns % width).constant();
          last > 0 && last <= width / 2) {
        tile.halfPanel = tile.panelCount - block.columns / width;
        tile.panelCount = block.columns / width;
      }
      Index first = block.firstColumn / width * right.panelStride;
      forOuterTerms(block, outerDims, [&](const Indices &point, Index resume) {
        tile.start = left.distanceTo(point);
        tile.panels = emitter.advance(right.buffer, right.positionAt(point) + first);
        tile.resume = resume;
        tile.ahead = tile.panels;
        if (columns.constant() > cached * width &&
            rows.constant().value_or(kTileRows + 1) > kTileRows)
          prefetchNextBlock(tile, blockPanels, visit);
        multiply(tile, block.rows);
      });
    });
  }

  /// The first tiles that use a block of weights each fetch a part of the next one.
  void prefetchNextBlock(TileProduct &tile, Index blockPanels, Index visit) const {
    int64_t line = kCacheLineBytes / bytesOf(right.buffer.element);
    int64_t shares = kUnrolledDepth * tilePanels(target, kTileRows) * width / line;
    Index size = blockPanels * right.panelStride;
    Value fetches = emitter.less(visit, shares);
    tile.ahead =
        emitter.advance(tile.panels, emitter.select(fetches, size + visit * size / shares, 0));
    tile.aheadStep = emitter.select(fetches, line, 0);
  }

  void emitWithPacking() {
    int64_t blockColumns = 2 * width, rowBytes = blockColumns * bytesOf(element);
    int64_t blockRows = kSumBytes / rowBytes / kTileRows * kTileRows;
    int64_t blockDepth = kPackBytes / rowBytes;
    allocate(blockRows, blockColumns);
    Pointer packed = emitter.allocate(element, blockDepth * blockColumns);
    Index depth = nest.sizes.back();
    Index blockCount = ceilDiv(columns, blockColumns);
    forBlocks(blockRows, blockColumns, blockCount, [&](const Block &block, Index) {
      TileProduct tile = startProduct(block);
      tile.runs = 1;
      tile.panels = tile.ahead = packed;
      forOuterTerms(block, nest.reducedSizes().size() - 1, [&](Indices point, Index resume) {
        point[nest.columnDim()] = block.firstColumn;
        emitter.loop(0, depth, blockDepth, [&](Index firstTerm) {
          point.back() = firstTerm;
          tile.start = left.distanceTo(point);
          tile.depth = min(depth - firstTerm, blockDepth);
          tile.panelStride = tile.depth * width;
          tile.resume = resume + firstTerm;
          pack(emitter.advance(right.buffer, right.positionAt(point)), block.columns, tile);
          emitter.loop(0, block.rows, kTileRows, [&](Index row) {
            tile.rows = emitter.advance(rowAddresses, row);
            tile.sums = emitter.advance(sums, row * sumStride);
            multiply(tile, min(block.rows - row, kTileRows));
          });
        });
      });
    });
  }

  /// Copies `count` columns into the panels of `tile`. The last column also fills the last panel.
  void pack(Pointer source, Index count, const TileProduct &tile) const {
    Index columnStride = right.strides[nest.columnDim()], termStride = right.strides.back();
    Lanes lanes{target.lanes(8 * bytesOf(element))};
    emitter.loop(0, tile.panelCount * width, lanes.count, [&](Index first) {
      Pointer to = emitter.advance(tile.panels, first / width * tile.panelStride + first % width);
      auto copy = [&](function_ref<Value(Pointer)> read) {
        emitter.loop(0, tile.depth, 1, [&](Index term) {
          Value values = read(emitter.advance(source, term * termStride));
          emitter.store(values, emitter.advance(to, term * width), lanes);
        });
      };
      auto contiguous = [&] {
        copy([&](Pointer from) { return emitter.load(emitter.advance(from, first), lanes); });
      };
      auto strided = [&] {
        Indices offsets;
        for (int64_t lane : llvm::seq(lanes.count))
          offsets.push_back(min(first + lane, count - 1) * columnStride);
        copy([&](Pointer from) {
          Values values = llvm::map_to_vector(
              offsets, [&](Index offset) { return emitter.load(emitter.advance(from, offset)); });
          return vector::FromElementsOp::create(emitter, lanes.typeOf(element), values).getResult();
        });
      };
      Value whole = emitter.less(first + (lanes.count - 1), count);
      emitter.branch(emitter.createOrFold<arith::AndIOp>(whole, emitter.equal(columnStride, 1)),
                     contiguous, strided);
    });
  }

  void allocate(int64_t blockRows, int64_t blockColumns) {
    rowAddresses = emitter.allocate(emitter.pointerType(), blockRows);
    sums = emitter.allocate(element, blockRows * blockColumns);
    sumStride = blockColumns;
  }

  /// Has `computeSums` fill each block of this call's share, and runs the nest's body on it.
  /// `visit` counts the blocks that had the same columns just before.
  void forBlocks(int64_t blockRows, Index blockColumns, Index blockCount,
                 function_ref<void(const Block &, Index visit)> computeSums) const {
    Indices outer = sizesOf(batchDims);
    outer.push_back(blockCount);
    Steps steps =
        chooseSteps(Code::Body, nest.columnDim(), std::min<int64_t>(width / target.lanes(32), 2));
    share(outer, ceilDiv(rows, blockRows), [&](const Indices &indices, Index begin, Index end) {
      Block block{with(Indices(nest.sizes.size()), batchDims, indices)};
      block.firstColumn = indices.back() * blockColumns;
      block.columns = min(columns - block.firstColumn, blockColumns);
      emitter.loop(begin, end, 1, [&](Index number) {
        bool allRows = rows.constant().value_or(blockRows + 1) <= blockRows;
        block.firstRow = allRows ? 0 : number * blockRows;
        block.rows = min(rows - block.firstRow, blockRows);
        computeSums(block, number - begin);
        finishBlock(block, steps);
      });
    });
  }

  void forRows(const Block &block, function_ref<void(Index row, const Indices &)> body) const {
    emitter.loopRange(
        sizesOf(rowDims), block.firstRow, block.firstRow + block.rows,
        [&](Index row, const Indices &indices) { body(row - block.firstRow, indices); });
  }

  /// Visits the first `count` reduced dimensions. `resume` is 0 only the first time.
  void forOuterTerms(const Block &block, size_t count,
                     function_ref<void(const Indices &point, Index resume)> body) const {
    auto dims = llvm::to_vector(llvm::seq(nest.firstReduced, nest.firstReduced + count));
    emitter.loopNest(sizesOf(dims), [&](const Indices &indices) {
      body(with(block.origin, dims, indices), llvm::accumulate(indices, Index(0)));
    });
  }

  /// Lists the rows of `block`, and describes what all products for it have in common.
  TileProduct startProduct(const Block &block) const {
    forRows(block, [&](Index row, const Indices &indices) {
      Index offset = left.positionAt(with(Indices(nest.sizes.size()), rowDims, indices));
      emitter.store(emitter.advance(left.buffer, offset).address,
                    emitter.advance(rowAddresses, row));
    });
    return {.rows = rowAddresses,
            .depthStride = left.strides.back(),
            .panelCount = ceilDiv(block.columns, width),
            .sums = sums,
            .sumStride = sumStride};
  }

  /// Calls the microkernel for `count` rows, which is one of `kTileRows` and the last tile's.
  void multiply(const TileProduct &tile, Index count) const {
    SmallVector<int64_t> candidates = llvm::to_vector(llvm::seq_inclusive<int64_t>(1, kTileRows));
    if (std::optional<int64_t> known = rows.constant())
      llvm::erase_if(candidates, [&](int64_t candidate) {
        return candidate != *known % kTileRows && candidate != std::min(*known, kTileRows);
      });
    std::rotate(candidates.begin(), candidates.end() - 1, candidates.end());
    dispatch(tile, count, candidates);
  }

  void dispatch(const TileProduct &tile, Index count, ArrayRef<int64_t> candidates) const {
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

  void finishBlock(const Block &block, Steps steps) const {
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

  const Access &left, &right;
  Type element;
  int64_t width;
  Index rows, columns;
  SmallVector<size_t> rowDims, batchDims;
  Pointer rowAddresses, sums;
  int64_t sumStride = 0;
};

} // namespace

bool emitContraction(const Schedule &schedule) {
  std::optional<Factors> factors = findFactors(schedule.nest);
  return factors && ContractionEmitter(schedule, *factors).emit();
}

} // namespace eddy::cpu
