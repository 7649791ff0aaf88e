// Products with a weight that was packed at compile time.

#include "compiler/codegen/cpu/Contraction.h"

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// The longest row of sums that waits for the epilogue.
constexpr int64_t kSumRowBytes = 1 << 10;
/// The stack space for the sums of a deep product.
constexpr int64_t kDeepSumBytes = 48 << 10;
/// A last reduced dimension that is shorter than this does not repay a call of its own.
constexpr int64_t kShortestSlice = 64;
/// With more terms than this, the sums' way through the stack costs too little to matter.
constexpr int64_t kShallowDepth = 192;
/// The most instructions that an epilogue may have to be copied for each register of a tile.
constexpr double kSmallEpilogue = 12;
/// Fewer rows than this do not repay a tile of the kernel's own.
constexpr int64_t kManyRows = 4 * kTileRows;
/// A smaller weight is likely to stay in a cache between runs.
constexpr int64_t kStreamedBytes = 128 << 10;

class PackedProduct : Contraction {
public:
  explicit PackedProduct(const Contraction &contraction)
      : Contraction(contraction),
        outerDims(std::max<int64_t>(std::ssize(nest.reducedSizes()) - (isDeep() ? 1 : 2), 0)),
        cachedPanels(panelsPerBlock()) {}

  void emit() {
    bool isLarge = (columns * (right.panelStride / width)).constant() >=
                   kStreamedBytes / bytesOf(right.buffer.element);
    if (!isLarge || mayCarry())
      return emitBlocks();
    emitter.branch(emitter.equal(rows, 1), [&] { emitOneRow(); }, [&] { emitBlocks(); });
  }

private:
  void emitOneRow() {
    allocate(1, sumRowBytes / bytesOf(sumType));
    forStreams(width, shape.panels(1), [&](const Block &first, Index count, Index spacing) {
      TileProduct tile = startProduct(first);
      tile.panelCount = count;
      forTerms(first, outerDims, nest.sizes.back(),
               [&](const Indices &point, Index length, Index resume) {
                 static_cast<Terms &>(tile) = termsFrom(point, length, first);
                 tile.panelStride = spacing * right.panelStride;
                 tile.resume = resume;
                 // There is time to treat every group as one that might saturate.
                 tile.marks = 0;
                 callMicrokernel(emitter, target, 1, tile);
               });
    });
  }

  void emitBlocks() {
    // A single tile of rows uses each weight once. Small blocks then only serve to share the work.
    int64_t streamedPanels = shape.panels(1);
    Value reuses = emitter.less(tileRows, rows);
    blockPanels = emitter.select(reuses, cachedPanels, streamedPanels);
    Index blockCount = emitter.select(reuses, ceilDiv(columns, cachedPanels * width),
                                      ceilDiv(columns, streamedPanels * width));
    if (isDeep())
      return emitDeep(blockCount);
    allocate(tileRows, sumRowBytes / bytesOf(sumType));
    bool hasOwnTile = finishesInRegisters();
    forBlocks(tileRows, blockPanels * width, blockCount, [&](const Block &block, Index visit) {
      if (!hasOwnTile)
        return multiplyThenFinish(block, visit);
      emitter.branch(
          emitter.equal(block.rows, tileRows), [&] { multiplyAndFinish(block, visit); },
          [&] { multiplyThenFinish(block, visit); });
    });
  }

  /// Whether the sums are long, or the panels of one tile leave the L2 cache before the next comes.
  bool isDeep() const {
    int64_t tileBytes = shape.panels(tileRows) * right.panelStride * bytesOf(right.buffer.element);
    return mayCarry() ||
           (tileBytes > target.l2Bytes / 2 && nest.sizes.back().constant() >= kShortestSlice &&
            rows.constant().value_or(tileRows + 1) > tileRows);
  }

  /// With the next block and some rows, they fill the L2 cache.
  int64_t panelsPerBlock() const {
    int64_t panelBytes = right.panelStride * bytesOf(right.buffer.element);
    int64_t unit = shape.panels(tileRows);
    if (isDeep())
      return unit;
    int64_t most =
        std::clamp(target.l2Bytes / 4 / panelBytes, unit, sumRowBytes / (width * bytesOf(sumType)));
    int64_t panels = llvm::divideCeil(columns.constant().value_or(most * width), width);
    int64_t even = llvm::divideCeil(panels, llvm::divideCeil(panels, most));
    return static_cast<int64_t>(llvm::alignTo(even, unit));
  }

  /// Whether it multiplies bytes by an instruction that may saturate.
  bool sumsInPairs() const {
    return right.encoding.hasByteGroups() && target.byteProduct().kind == ByteProduct::Pairs;
  }

  bool finishesInRegisters() const {
    return outerDims == 0 && !sumsInPairs() && columns.constant() &&
           termsPerPoint() <= kShallowDepth && rows.constant().value_or(kManyRows) >= kManyRows &&
           cost(Code::Body, nest.columnDim(), target.lanes(8 * bytesOf(sumType))) <= kSmallEpilogue;
  }

  /// The terms along the dimensions that the tile walks, with `length` of the last, from `point`
  /// on.
  Terms termsFrom(const Indices &point, Index length, const Block &block) const {
    ArrayRef<Index> inner = nest.reducedSizes().drop_front(outerDims);
    Index firstPanel = right.positionAt(point) + block.firstColumn / width * right.panelStride;
    Terms terms{.start = left.distanceTo(point),
                .runs = product(inner.drop_back()),
                .runStride = inner.size() > 1 ? left.strides.end()[-2] : 0,
                .panels = emitter.advance(right.buffer, firstPanel),
                .width = width,
                .panelStride = right.panelStride,
                .group = right.encoding.getGroup()};
    if (right.encoding.getMarks() && sumsInPairs()) {
      Index passed = right.distanceTo(point) - right.distanceTo(block.origin);
      terms.marks = product(nest.reducedSizes()) * width - passed + passed / (width * terms.group);
    }
    terms.setRun(length, left.strides.back());
    terms.ahead = terms.panels;
    return terms;
  }

  /// The first tiles that use a block of weights each fetch a part of the next one.
  void prefetchNextBlock(Terms &terms, Index visit) const {
    if (columns.constant() <= cachedPanels * width ||
        rows.constant().value_or(tileRows + 1) <= tileRows)
      return;
    int64_t line = kCacheLineBytes / bytesOf(right.buffer.element);
    int64_t shares = llvm::divideCeilSigned(kUnrolledDepth * shape.panels(tileRows) * width, line);
    Index size = blockPanels * right.panelStride;
    Value fetches = emitter.less(visit, shares);
    terms.ahead =
        emitter.advance(terms.panels, emitter.select(fetches, size + visit * size / shares, 0));
    terms.aheadStep = emitter.select(fetches, line, 0);
  }

  /// Like `startProduct`, with half a last panel where that is enough.
  TileProduct startPanels(const Block &block) const {
    TileProduct tile = startProduct(block);
    if (std::optional<int64_t> last = (columns % width).constant();
        last > 0 && last <= width / 2 && width > target.lanes(8 * bytesOf(sumType))) {
      tile.halfPanel = tile.panelCount - block.columns / width;
      tile.panelCount = block.columns / width;
    }
    return tile;
  }

  void multiplyThenFinish(const Block &block, Index visit) const {
    TileProduct tile = startPanels(block);
    forTerms(block, outerDims, nest.sizes.back(),
             [&](const Indices &point, Index length, Index resume) {
               static_cast<Terms &>(tile) = termsFrom(point, length, block);
               prefetchNextBlock(tile, visit);
               tile.resume = resume;
               multiply(tile, block.rows);
             });
    finishBlock(block);
  }

  /// Many tiles of rows share a slice of the panels, which is short enough to stay in the cache.
  void emitDeep(Index blockCount) {
    int64_t tilesWide = shape.panels(tileRows);
    bool mayStream = rows.constant().value_or(0) <= tileRows;
    int64_t blockColumns = (mayStream ? shape.panels(1) : tilesWide) * width;
    int64_t copies = mayCarry() ? 2 : 1;
    int64_t tiles =
        kDeepSumBytes / target.stackThrift / (copies * tileRows * blockColumns * bytesOf(sumType));
    if (std::optional<int64_t> needed = ceilDiv(rows, tileRows).constant())
      tiles = llvm::divideCeilSigned(*needed, llvm::divideCeilSigned(*needed, tiles));
    allocate(copies * tiles * tileRows, blockColumns);

    int64_t termBytes = tilesWide * width * bytesOf(right.buffer.element);
    Index depth = nest.sizes.back();
    Index slices = ceilDiv(depth, std::min(target.l2Bytes / 4 / termBytes, kBlockTerms));
    Index longest = ceilDiv(ceilDiv(depth, slices), kUnrolledDepth) * kUnrolledDepth;
    forBlocks(tiles * tileRows, blockPanels * width, blockCount, [&](const Block &block, Index) {
      TileProduct first = startPanels(block);
      forTerms(block, outerDims, longest, [&](const Indices &point, Index length, Index resume) {
        static_cast<Terms &>(first) = termsFrom(point, length, block);
        first.resume = resume;
        multiplyRows(first, block.rows, [&](TileProduct &tile, Index number) {
          prefetchNextSlice(tile, right.distanceTo(point) - right.distanceTo(block.origin), length,
                            number, tiles);
        });
      });
      finishBlock(block);
    });
  }

  /// The first tiles that use a slice each fetch a part of the next, which after the last one is in
  /// the next panels. The slice starts `start` elements into its panels.
  void prefetchNextSlice(Terms &terms, Index start, Index length, Index tile, int64_t tiles) const {
    if (tiles == 1)
      return;
    int64_t panels = shape.panels(tileRows);
    int64_t perPanel = std::clamp<int64_t>(
        llvm::bit_floor(static_cast<uint64_t>(tiles / panels)), 1,
        llvm::divideCeilSigned(kUnrolledDepth * width * bytesOf(right.buffer.element),
                               kCacheLineBytes));
    Index size = length * width;
    Index next = size + emitter.select(emitter.less(start + size, right.panelStride), 0,
                                       (panels - 1) * right.panelStride);
    Value fetches = emitter.less(tile, panels * perPanel);
    Index own = tile % panels * right.panelStride + tile / panels * size / perPanel;
    terms.ahead = emitter.advance(terms.panels, emitter.select(fetches, next + own, 0));
    terms.aheadStep = emitter.select(fetches, kUnrolledDepth * width / perPanel, 0);
  }

  /// The kernel has its own tile, whose sums go from their registers straight into the body.
  void multiplyAndFinish(const Block &block, Index visit) const {
    SmallVector<Indices> points;
    SmallVector<Pointer> factors;
    for (int64_t row : llvm::seq(tileRows)) {
      points.push_back(pointOfRow(block.firstRow + row));
      factors.push_back(emitter.advance(left.buffer, left.positionAt(points.back())));
      for (auto [index, origin] : llvm::zip(points.back(), block.origin))
        index = index + origin;
    }
    Terms terms = termsFrom(block.origin, nest.sizes.back(), block);
    prefetchNextBlock(terms, visit);
    TileEmitter tile(emitter, target, factors, terms, sumType);
    auto finishTile = [&](Index first, Lanes span, const Values &ahead) {
      int64_t vectors = llvm::divideCeilSigned(span.count, tile.lanes.count);
      Values sums(tileRows * vectors, emitter.zero(tile.lanes.typeOf(sumType)));
      Value fetched = tile.accumulate(sums, (first - block.firstColumn) / width, ahead.front());
      for (int64_t number : llvm::seq(tileRows * vectors)) {
        int64_t column = number % vectors * tile.lanes.count;
        Lanes lanes{std::min(tile.lanes.count, span.count - column)};
        Indices &point = points[number / vectors];
        point[nest.columnDim()] = first + column;
        if (column * bytesOf(sumType) % kCacheLineBytes == 0)
          fetchOutputAhead(point);
        finish(point, lanes, emitter.slice(sums[number], 0, lanes.count));
      }
      return Values{fetched};
    };
    int64_t tileColumns = shape.panels(tileRows) * width;
    sweep(columns, block.firstColumn, block.firstColumn + block.columns, {tileColumns, tileColumns},
          {terms.ahead.address}, finishTile);
  }

  int64_t sumRowBytes = kSumRowBytes / target.stackThrift;
  /// The reduced dimensions that a tile leaves to its caller. It walks two, or one if it is deep.
  size_t outerDims;
  int64_t cachedPanels;
  Index blockPanels;
};

} // namespace

void emitPackedProduct(const Contraction &contraction) { PackedProduct(contraction).emit(); }

} // namespace eddy::codegen::cpu
