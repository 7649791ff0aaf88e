// Products in square tiles, by ordinary arithmetic in the type of the sums.
#include "compiler/codegen/gpu/kernels/Products.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

constexpr int64_t kTile = Contraction::kHeldRows, kSide = Thread::kWideElements;
constexpr int64_t kSums = kSide * kSide;
/// A slice in shared memory holds this many terms for each of a tile's rows, or of its columns.
constexpr int64_t kDepth = 16;
/// The padding spreads the terms of one line over the banks.
constexpr int64_t kPitch = kTile + kSide;

class PlainTiles : Contraction {
public:
  explicit PlainTiles(const Contraction &contraction)
      : Contraction(contraction), leftSlice(thread.share(sumType, kDepth * kPitch)),
        rightSlice(thread.share(sumType, kDepth * kPitch)),
        ownRow(thread.inBlock / (kTile / kSide) * kSide),
        ownColumn(thread.inBlock % (kTile / kSide) * kSide) {}

  Grid emit() const {
    return forTiles(kTile, kTile, [&](const Tile &tile) {
      Values sums = multiply(tile);
      finish(tile, kTile, [&](Put put) {
        for (int64_t number : llvm::seq(kSums))
          put(ownRow + number / kSide, ownColumn + number % kSide, sums[number]);
      });
    });
  }

private:
  /// Visits the lines and terms of a slice that this thread brings to shared memory.
  void forOwnElements(const Access &factor, function_ref<void(Index line, Index term)> body) const {
    Index own = thread.inBlock;
    for (int64_t first = 0; first < kTile * kDepth; first += kBlockThreads) {
      if (factor.strides.back().is(1))
        body(own / kDepth + first / kDepth, own % kDepth);
      else
        body(own % kTile, own / kTile + first / kTile);
    }
  }

  /// Beyond the last term both factors are zero. Beyond the last line, any will do.
  Values fetch(const Tile &tile, Index firstTerm) const {
    Values elements;
    auto fetchFrom = [&](const Access &factor, const Axis &lines, Index firstLine) {
      forOwnElements(factor, [&](Index line, Index term) {
        Indices point = terms.with(lines.with(tile.origin, firstLine + line), firstTerm + term);
        Value element = thread.elementAt(factor, point);
        element = &factor == &left ? thread.nest.contraction->widenLeft(emitter, element)
                                   : converted(element, sumType);
        elements.push_back(zeroUnless(emitter.less(firstTerm + term, terms.length()), element));
      });
    };
    fetchFrom(left, rows, tile.firstRow);
    fetchFrom(right, columns, tile.firstColumn);
    return elements;
  }

  void stage(ArrayRef<Value> elements) const {
    for (auto [factor, slice] : {std::pair(&left, leftSlice), std::pair(&right, rightSlice)})
      forOwnElements(*factor, [&](Index line, Index term) {
        emitter.store(elements.consume_front(), emitter.advance(slice, term * kPitch + line));
      });
  }

  Values addSlices(const Values &sums) const {
    return emitter.loop(0, kDepth, 1, sums, [&](Index term, Values partial) {
      Values ofRows = thread.loadWide(emitter.advance(leftSlice, term * kPitch + ownRow));
      Values ofColumns = thread.loadWide(emitter.advance(rightSlice, term * kPitch + ownColumn));
      for (auto [number, sum] : llvm::enumerate(partial))
        sum = addProduct(sum, ofRows[number / kSide], ofColumns[number % kSide]);
      return partial;
    });
  }

  /// The next slices are on their way into registers while the present ones are multiplied.
  Values multiply(const Tile &tile) const {
    auto step = [&](Index firstTerm, const Values &carried) {
      stage(ArrayRef(carried).drop_front(kSums));
      thread.barrier();
      Values next = fetch(tile, firstTerm + kDepth);
      Values added = addSlices(Values(ArrayRef(carried).take_front(kSums)));
      thread.barrier();
      added.append(next);
      return added;
    };
    return sumInRanges(kDepth, kSums, [&](Index begin, Index end, Values carried) {
      carried.append(fetch(tile, begin));
      carried = emitter.loop(begin, end, kDepth, carried, step);
      carried.truncate(kSums);
      return carried;
    });
  }

  Pointer leftSlice, rightSlice;
  Index ownRow, ownColumn;
};

} // namespace

Grid emitPlainTiles(const Contraction &contraction) { return PlainTiles(contraction).emit(); }

} // namespace eddy::codegen::gpu
