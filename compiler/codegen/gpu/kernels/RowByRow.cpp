// Products of few rows, which wait for their weight. A block takes one row by one panel. Its
// threads load neighbouring chunks of the panel, and so split the terms among themselves.
#include "compiler/codegen/gpu/kernels/Panel.h"
#include "compiler/codegen/gpu/kernels/Products.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

class RowByRow : Contraction {
public:
  explicit RowByRow(const Contraction &contraction)
      : Contraction(contraction), accumulators(thread.nest, emitter),
        width(right.encoding.getPanel()), group(right.encoding.getGroup()),
        lanes{Panel::chunkColumns(right.encoding)}, across(width / lanes.count),
        ownColumn(thread.inBlock % across * lanes.count),
        ofWarps(thread.share(sumType, kWarps * width)) {}

  Grid emit() const {
    return forTiles(1, width, [&](const Tile &tile) {
      Indices point = rows.with(tile.origin, tile.firstRow);
      point[thread.nest.columnDim()] = tile.firstColumn + ownColumn;
      gather(sumOwnTerms(point));
      thread.forOwn(min(columns.length() - tile.firstColumn, width), [&](Index column) {
        Value sum = emitter.load(emitter.advance(ofWarps, column));
        for (int64_t warp = 1; warp < kWarps; ++warp)
          sum = add(sum, emitter.load(emitter.advance(ofWarps, column + warp * width)));
        thread.finish(columns.with(point, tile.firstColumn + column), sum);
      });
      thread.barrier();
    });
  }

private:
  Value add(Value one, Value other) const { return accumulators.join(one, other).front(); }

  Value addGroup(Value sums, const Indices &point, Index number) const {
    auto [weights, scales] = Panel(thread, point).group(number);
    Value partial = scales ? emitter.zero(sums.getType()) : sums;
    Indices term = terms.with(point, number * group);
    for (Value ofTerm : weights) {
      Value factor = thread.nest.contraction->widenLeft(emitter, thread.elementAt(left, term));
      partial = addProduct(partial, emitter.splat(factor, lanes.count), converted(ofTerm, sumType));
      term.back() = term.back() + 1;
    }
    return scales ? addProduct(sums, partial, scales) : partial;
  }

  Value sumOwnTerms(const Indices &point) const {
    int64_t splits = kBlockThreads / across;
    auto addRange = [&](Index begin, Index end, const Values &initial) {
      return emitter.loop(begin + thread.inBlock / across, end, splits, initial,
                          [&](Index number, const Values &sums) {
                            return Values{addGroup(sums.front(), point, number)};
                          });
    };
    return TermLoops(emitter, accumulators)
        .overRanges(terms.length() / group, splits, group, {emitter.zero(lanes.typeOf(sumType))},
                    addRange)
        .front();
  }

  /// Leaves each warp's sums in shared memory.
  void gather(Value sums) const {
    Values whole = llvm::map_to_vector(llvm::seq(lanes.count), [&](int64_t lane) {
      return thread.acrossWarp(emitter.slice(sums, lane, 1), std::bind_front(&RowByRow::add, this),
                               across);
    });
    emitter.branch(emitter.less(thread.inWarp, across), [&] {
      for (int64_t lane : llvm::seq(lanes.count))
        emitter.store(whole[lane],
                      emitter.advance(ofWarps, thread.warp * width + ownColumn + lane));
    });
    thread.barrier();
  }

  Accumulators accumulators;
  int64_t width, group;
  /// A thread's columns, and the threads that it takes to span a panel.
  Lanes lanes;
  int64_t across;
  Index ownColumn;
  Pointer ofWarps;
};

} // namespace

Grid emitRowByRow(const Contraction &contraction) { return RowByRow(contraction).emit(); }

} // namespace eddy::codegen::gpu
