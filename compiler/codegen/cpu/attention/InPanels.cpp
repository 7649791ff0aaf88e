// Attention for many rows. The queries are packed as the columns of panels, so keys and values are
// the rows of both products, and the softmax needs no operation across lanes.

#include "compiler/codegen/cpu/Tile.h"
#include "compiler/codegen/cpu/attention/Attention.h"

#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

class InPanels : AttentionLoops {
public:
  explicit InPanels(const AttentionLoops &loops)
      : AttentionLoops(loops), rowDim(nest.sizes.size() - 2),
        factors(emitter.allocate(emitter.getF32Type(), heldQueries)),
        visible(emitter.allocate(emitter.getI1Type(), heldQueries / width)) {
    // The registers of a panel hide each other's latency.
    lanes = {width};
  }

  void emit() {
    share(ArrayRef(nest.sizes).take_front(rowDim), ceilDiv(length, width),
          [&](const Indices &point, Index begin, Index end) {
            emitter.loop(begin, end, heldQueries / width, [&](Index first) {
              outer = point;
              firstPanel = first;
              panels = min(end - first, heldQueries / width);
              emitter.loop(0, panels, 1, [&](Index panel) { start(panel); });
              emitter.loop(0, attention.keys, heldKeys,
                           [&](Index key) { addKeys(key, min(attention.keys - key, heldKeys)); });
              emitter.loop(0, panels, 1, [&](Index panel) { finishRows(panel); });
            });
          });
  }

private:
  /// The last panel reaches back into the one before, so that every lane has a row.
  Index firstRowOf(Index panel) const { return min((firstPanel + panel) * width, length - width); }

  /// In a buffer that has `depth` lines for each panel.
  Pointer at(Pointer buffer, Index panel, int64_t depth = 1, Index line = 0) const {
    return emitter.advance(buffer, (panel * depth + line) * width);
  }

  Value alongRows(const Body &body, Index panel, Index last, ValueRange given = {}) const {
    return evaluate(body, joined(outer, {firstRowOf(panel), last}), rowDim, lanes, given);
  }

  void start(Index panel) const {
    emitter.loop(0, attention.features, 1, [&](Index feature) {
      emitter.store(alongRows(attention.query, panel, feature),
                    at(queries, panel, attention.features, feature), lanes);
    });
    emitter.loop(0, columns, 1, [&](Index column) {
      emitter.store(number(0), at(sums, panel, columns, column), lanes);
    });
    emitter.store(number(-INFINITY), at(peaks, panel), lanes);
    emitter.store(number(0), at(totals, panel), lanes);
  }

  void addKeys(Index first, Index count) const {
    auto forVisible = [&](const Body &body, int64_t size, function_ref<void(Index panel)> use) {
      emitter.loop(0, count, 1, [&](Index key) {
        stage(body, joined(ArrayRef(outer).take_front(attention.batchDims), first + key), size,
              emitter.advance(staged, key * size));
      });
      emitter.loop(0, panels, 1, [&](Index panel) {
        emitter.branch(emitter.load(emitter.advance(visible, panel)), [&] { use(panel); });
      });
    };
    emitter.branch(findVisible(first, count), [&] {
      forVisible(attention.key, attention.features, [&](Index panel) {
        multiplyByKeys(panel, count);
        weigh(panel, first, count);
      });
      forVisible(attention.value, columns, [&](Index panel) { addValues(panel, count); });
    });
  }

  /// Notes for each panel whether it sees one of the keys, and returns whether any does.
  Value findVisible(Index first, Index count) const {
    return emitter.loop(
        0, panels, 1, {emitter.zero(visible.element)}, [&](Index panel, const Values &earlier) {
          Value sees = isAnyVisible(count, emitter.load(at(peaks, panel), lanes), [&](Index key) {
            return alongRows(attention.score, panel, first + key, number(0));
          });
          emitter.store(sees, emitter.advance(visible, panel));
          return Values{emitter.createOrFold<arith::OrIOp>(earlier[0], sees)};
        })[0];
  }

  /// Multiplies `count` rows of `staged` by a panel, and hands each register of sums to `use`.
  void multiply(Index count, int64_t rowStride, Index depth, int64_t depthStride, Pointer panel,
                function_ref<void(Index row, int64_t lane, Value sum)> use) const {
    Terms terms{.runs = 1, .panels = panel, .width = width, .ahead = panel};
    terms.setRun(depth, depthStride);
    int64_t vectors = width / one.count;
    int64_t highest = TileShape(target, staged.element, width).mostRows();
    sweep(count, 0, count, {highest, std::gcd(highest, 2)}, [&](Index first, Lanes height) {
      auto rows = llvm::map_to_vector(llvm::seq(height.count), [&](int64_t row) {
        return emitter.advance(staged, (first + row) * rowStride);
      });
      Values tile(height.count * vectors, emitter.zero(one.typeOf(staged.element)));
      TileEmitter(emitter, target, rows, terms, staged.element).accumulate(tile, 0, panel.address);
      for (int64_t each : llvm::seq(std::ssize(tile)))
        use(first + each / vectors, each % vectors * one.count, tile[each]);
    });
  }

  void multiplyByKeys(Index panel, Index count) const {
    multiply(count, attention.features, attention.features, 1,
             at(queries, panel, attention.features), [&](Index key, int64_t lane, Value dot) {
               emitter.store(dot, emitter.advance(at(scores, panel, heldKeys, key), lane), one);
             });
  }

  /// Turns the dot products into weights.
  void weigh(Index panel, Index first, Index count) const {
    auto change = [&](Value initial,
                      function_ref<std::pair<Value, Value>(Index, Value, Value)> step) {
      return emitter.loop(0, count, 1, {initial}, [&](Index key, const Values &carried) {
        Pointer place = at(scores, panel, heldKeys, key);
        auto [stored, next] = step(key, emitter.load(place, lanes), carried[0]);
        emitter.store(stored, place, lanes);
        return Values{next};
      })[0];
    };
    Value earlier = emitter.load(at(peaks, panel), lanes);
    Value peak = change(earlier, [&](Index key, Value dot, Value highest) {
      Value score = alongRows(attention.score, panel, first + key, dot);
      return std::pair(score, higher(highest, score));
    });
    Value shift = shiftOf(peak), factor = weightOf(earlier, shift);
    Value added = change(number(0), [&](Index, Value score, Value total) {
      Value weight = weightOf(score, shift);
      return std::pair<Value, Value>(weight, arith::AddFOp::create(emitter, total, weight));
    });
    emitter.store(peak, at(peaks, panel), lanes);
    emitter.store(factor, at(factors, panel), lanes);
    shrinkAndAdd(at(totals, panel), factor, added);
  }

  void addValues(Index panel, Index count) const {
    multiply(columns, 1, count, columns, at(scores, panel, heldKeys),
             [&](Index column, int64_t lane, Value added) {
               shrinkAndAdd(emitter.advance(at(sums, panel, columns, column), lane),
                            emitter.load(emitter.advance(at(factors, panel), lane), one), added);
             });
  }

  void finishRows(Index panel) const {
    Index first = firstRowOf(panel);
    emitter.loop((firstPanel + panel) * width - first, width, 1, [&](Index lane) {
      Value total = emitter.load(emitter.advance(at(totals, panel), lane));
      sweep(columns, 0, columns, {one.count, one.count}, [&](Index column, Lanes along) {
        Values each = llvm::map_to_vector(llvm::seq(along.count), [&](int64_t step) {
          return emitter.load(emitter.advance(at(sums, panel, columns, column + step), lane));
        });
        Value sum = along.count == 1
                        ? each[0]
                        : vector::FromElementsOp::create(emitter, along.typeOf(sums.element), each);
        finish(joined(outer, {first + lane, column}), along,
               {sum, emitter.splat(total, along.count)});
      });
    });
  }

  /// The lanes of one register.
  Lanes one = lanes;
  size_t rowDim;
  /// By how much each row's sums shrink in the present block, and which panels see it.
  Pointer factors, visible;
  /// The indices ahead of the last axis of rows, and the panels along it that are held.
  Indices outer;
  Index firstPanel, panels;
};

} // namespace

void AttentionLoops::emitInPanels() const { InPanels(*this).emit(); }

} // namespace eddy::codegen::cpu
