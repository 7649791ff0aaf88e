// Products in tiles. Rows and terms may each span several dimensions, and the factors are gathered
// by their strides, so a convolution reads its image in place.
#include "compiler/codegen/gpu/kernels/Multipliers.h"
#include "compiler/codegen/loops/BlockedSum.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

/// A product that is smaller than this in any direction would leave most of a tile empty.
constexpr int64_t kLeastSide = 12;
/// One more than a tile, so that a column of sums spreads over the banks.
constexpr int64_t kSumPitch = kTile + 1;

/// Some of a nest's dimensions, numbered as one.
struct Axis {
  SmallVector<size_t> dims;
  Indices sizes;

  void add(const LoopNest &nest, size_t dim) {
    dims.push_back(dim);
    sizes.push_back(nest.sizes[dim]);
  }
  Index length() const { return product(sizes); }
  Indices with(Indices point, Index number) const {
    for (auto [dim, index] : llvm::zip(dims, pointNumbered(number, sizes)))
      point[dim] = index;
    return point;
  }
};

class TiledProduct {
public:
  TiledProduct(Thread &thread, bool mayRound)
      : thread(thread), emitter(thread.emitter), left(thread.nest.contraction->left),
        right(thread.nest.contraction->right), sumType(thread.nest.contraction->sumType) {
    const LoopNest &nest = thread.nest;
    for (size_t dim : nest.contraction->rowDims)
      rows.add(nest, dim);
    for (size_t dim : nest.contraction->batchDims)
      batches.add(nest, dim);
    columns.add(nest, nest.columnDim());
    for (size_t dim : llvm::seq(nest.firstReduced, nest.sizes.size()))
      terms.add(nest, dim);
    bool isHalf = right.buffer.element.isF16() && (mayRound || left.buffer.element.isF16());
    multiplier =
        isHalf && sumType.isF32() ? tensorCoreMultiplier(thread) : plainMultiplier(thread, sumType);
  }

  Value isLargeEnough() {
    Value large = emitter.less(0, 1);
    for (const Axis *axis : {&rows, &columns, &terms})
      large =
          emitter.createOrFold<arith::AndIOp>(large, emitter.less(kLeastSide - 1, axis->length()));
    return large;
  }

  Grid emit() {
    // The slices are no longer needed when the sums come out of their registers.
    sums = thread.share(sumType, kTile * kSumPitch);
    leftSlice = {sums.address, multiplier->element};
    rightSlice = emitter.advance(leftSlice, multiplier->sliceElements);
    Indices counts{batches.length(), ceilDiv(rows.length(), kTile),
                   ceilDiv(columns.length(), kTile)};
    emitter.loop(thread.block, product(counts), thread.blocks, [&](Index number) {
      Indices place = pointNumbered(number, counts);
      Tile tile{batches.with(Indices(thread.nest.sizes.size()), place[0]), place[1] * kTile,
                place[2] * kTile};
      finish(tile, multiply(tile));
    });
    return {.blocks = gridFor(product(counts), 1).blocks, .isTiled = true};
  }

private:
  struct Tile {
    Indices origin;
    Index firstRow, firstColumn;
  };

  /// Visits the lines and terms of a slice that this thread brings to shared memory.
  void forOwnElements(const Access &factor, function_ref<void(Index line, Index term)> body) const {
    int64_t depth = multiplier->depth;
    Index own = thread.inBlock;
    for (int64_t first = 0; first < kTile * depth; first += kBlockThreads) {
      if (factor.strides.back().is(1))
        body(own / depth + first / depth, own % depth);
      else
        body(own % kTile, own / kTile + first / kTile);
    }
  }

  /// Beyond the last term both factors are zero. Beyond the last line, any will do.
  Values fetch(const Tile &tile, Index firstTerm) {
    Values elements;
    auto fetchFrom = [&](const Access &factor, const Axis &lines, Index firstLine) {
      forOwnElements(factor, [&](Index line, Index term) {
        Indices point = lines.with(tile.origin, min(firstLine + line, lines.length() - 1));
        point = terms.with(point, min(firstTerm + term, terms.length() - 1));
        Value element =
            emitter.convert(emitter.load(thread.addressOf(factor, point)), multiplier->element);
        elements.push_back(arith::SelectOp::create(emitter,
                                                   emitter.less(firstTerm + term, terms.length()),
                                                   element, emitter.zero(element.getType())));
      });
    };
    fetchFrom(left, rows, tile.firstRow);
    fetchFrom(right, columns, tile.firstColumn);
    return elements;
  }

  void stage(ArrayRef<Value> elements) {
    for (auto [factor, slice] : {std::pair(&left, leftSlice), std::pair(&right, rightSlice)})
      forOwnElements(*factor, [&](Index line, Index term) {
        emitter.store(elements.consume_front(),
                      emitter.advance(slice, multiplier->placeInSlice(line, term)));
      });
  }

  /// The next slices are on their way into registers while the present ones are multiplied.
  Values multiply(const Tile &tile) {
    auto step = [&](Index firstTerm, const Values &carried) {
      stage(ArrayRef(carried).drop_front(kSumsPerThread));
      thread.barrier();
      Values next = fetch(tile, firstTerm + multiplier->depth);
      Values added = multiplier->addProducts(leftSlice, rightSlice,
                                             Values(ArrayRef(carried).take_front(kSumsPerThread)));
      thread.barrier();
      added.append(next);
      return added;
    };
    auto addTerms = [&](Index begin, Index end, Values carried) {
      carried.append(fetch(tile, begin));
      carried = emitter.loop(begin, end, multiplier->depth, carried, step);
      carried.truncate(kSumsPerThread);
      return carried;
    };
    return TermLoops(emitter, Accumulators(thread.nest, emitter))
        .overRanges(terms.length(), multiplier->depth, multiplier->depth,
                    Values(kSumsPerThread, emitter.zero(sumType)), addTerms);
  }

  /// Through shared memory, the epilogue exists once and neighbouring threads store neighbours.
  void finish(const Tile &tile, const Values &own) {
    for (auto [number, sum] : llvm::enumerate(own)) {
      auto [row, column] = multiplier->placeInTile(static_cast<int64_t>(number));
      emitter.store(sum, emitter.advance(sums, row * kSumPitch + column));
    }
    thread.barrier();
    Index column = thread.inBlock % kTile;
    emitter.branch(emitter.less(tile.firstColumn + column, columns.length()), [&] {
      Indices point = columns.with(tile.origin, tile.firstColumn + column);
      emitter.loop(thread.inBlock / kTile, min(rows.length() - tile.firstRow, kTile),
                   kBlockThreads / kTile, [&](Index row) {
                     thread.finish(rows.with(point, tile.firstRow + row),
                                   emitter.load(emitter.advance(sums, row * kSumPitch + column)));
                   });
    });
    thread.barrier();
  }

  Thread &thread;
  Emitter &emitter;
  const Access &left, &right;
  Type sumType;
  Axis batches, rows, columns, terms;
  std::unique_ptr<Multiplier> multiplier;
  Pointer sums, leftSlice, rightSlice;
};

} // namespace

Grid emitProduct(Thread &thread, bool mayRound) {
  TiledProduct product(thread, mayRound);
  SmallVector<Grid> grids;
  thread.emitter.branch(
      product.isLargeEnough(), [&] { grids.push_back(product.emit()); },
      [&] { grids.push_back(emitReduction(thread)); });
  return grids.size() == 1 ? grids.front() : Grid{.isTiled = true};
}

} // namespace eddy::codegen::gpu
