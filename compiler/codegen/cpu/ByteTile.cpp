// The innermost loops of a product of unsigned bytes with signed ones, four terms at a time.

#include "compiler/codegen/cpu/ByteProducts.h"
#include "compiler/codegen/cpu/Tile.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

constexpr int64_t kGroup = 4;
constexpr uint32_t kTopBits = 0x80808080, kEvenBytes = 0x00ff00ff;

/// Some rows and registers of a tile, over all its terms.
class TilePart {
public:
  TilePart(Emitter &emitter, const ByteProducts &bytes, const Terms &terms, int64_t width,
           ArrayRef<Pointer> rows, ArrayRef<Pointer> columns, Pointer marks, Pointer ahead)
      : emitter(emitter), bytes(bytes), terms(terms), width(width), rows(rows), columns(columns),
        marks(marks), ahead(ahead) {}

  Values add(Values sums) {
    // A signed instruction takes each left factor less 128, and a row of -128 makes up for it.
    bool isSigned = bytes.kind == ByteProduct::SignedQuads;
    if (isSigned)
      sums.append(columns.size(), bytes.zero());
    sums = emitter.loop(0, terms.runs, 1, sums, [&](Index run, const Values &before) {
      start = terms.start + run * terms.runStride;
      firstGroup = run * terms.trips;
      if (!terms.marks.is(0))
        return followMarks(before);
      return emitter.loop(0, terms.trips, 1, before, [&](Index group, const Values &each) {
        return addGroups(each, group, 1, /*splits=*/true);
      });
    });
    if (isSigned) {
      Values excess(ArrayRef(sums).take_back(columns.size()));
      sums.pop_back_n(columns.size());
      for (auto [number, sum] : llvm::enumerate(sums))
        sum = arith::SubIOp::create(emitter, sum, excess[number % excess.size()]);
    }
    return sums;
  }

private:
  /// The loop's state is the sums, and then the number of the next group within the run.
  Values followMarks(Values sums) const {
    auto markOf = [&](Index group) {
      Value mark = emitter.load(emitter.advance(marks, firstGroup + group));
      return Index(emitter, arith::ExtUIOp::create(emitter, emitter.getI64Type(), mark));
    };
    auto takePairsAndOne = [&](Values state) {
      Index first = emitter.indexOf(state.pop_back_val());
      Index end = first + 2 * min(max(markOf(first) - 1, 0), (terms.trips - first) / 2);
      state = emitter.loop(first, end, 2, state, [&](Index group, const Values &each) {
        return addGroups(each, group, 2);
      });
      SmallVector<Type> types(ValueRange(state).getTypes());
      auto takeOne = [&] {
        return emitter.branch(
            emitter.equal(markOf(end), 0), types, [&] { return addGroups(state, end, 1, true); },
            [&] { return addGroups(state, end, 1); });
      };
      Values next =
          emitter.branch(emitter.less(end, terms.trips), types, takeOne, [&] { return state; });
      next.push_back(emitter.valueOf(end + 1));
      return next;
    };
    sums.push_back(emitter.valueOf(0));
    auto hasLeft = [&](const Values &state) {
      return emitter.less(emitter.indexOf(state.back()), terms.trips);
    };
    sums = emitter.repeat(sums, hasLeft, takePairsAndOne);
    sums.pop_back();
    return sums;
  }

  /// The products of `count` groups share their partial sums. `splits` has those take one product
  /// each.
  Values addGroups(Values sums, Index group, int64_t count, bool splits = false) const {
    SmallVector<Values> weights(count);
    for (auto [step, ofGroup] : llvm::enumerate(weights)) {
      Index number = firstGroup + group + static_cast<int64_t>(step);
      if (ahead.address)
        emitter.prefetch(emitter.advance(ahead, number * terms.aheadStep),
                         Emitter::Purpose::ReadLater);
      for (Pointer first : columns)
        ofGroup.push_back(bytes.load(emitter.advance(first, number * (width * kGroup))));
    }
    for (size_t row : llvm::seq(sums.size() / columns.size())) {
      Values factors = llvm::map_to_vector(
          llvm::seq(count), [&](int64_t step) { return factorOf(row, group + step); });
      for (size_t column : llvm::seq(columns.size())) {
        Value &sum = sums[row * columns.size() + column];
        if (bytes.kind != ByteProduct::Pairs) {
          sum = bytes.multiplyAdd(sum, factors[0], weights[0][column]);
          continue;
        }
        for (uint32_t kept : splits ? SmallVector{kEvenBytes, ~kEvenBytes} : SmallVector{~0U}) {
          Value partial;
          for (auto [factor, ofGroup] : llvm::zip_equal(factors, weights))
            partial = bytes.multiplyAdd(
                partial, factor,
                emitter.createOrFold<arith::AndIOp>(ofGroup[column], bytes.repeat(kept)));
          sum = arith::AddIOp::create(emitter, sum, bytes.widen(partial));
        }
      }
    }
    return sums;
  }

  Value factorOf(size_t row, Index group) const {
    if (row == rows.size())
      return bytes.repeat(kTopBits);
    Value factor = bytes.broadcast(emitter.advance(rows[row], start + group * kGroup));
    return bytes.kind == ByteProduct::SignedQuads
               ? arith::XOrIOp::create(emitter, factor, bytes.repeat(kTopBits))
               : factor;
  }

  Emitter &emitter;
  const ByteProducts &bytes;
  const Terms &terms;
  int64_t width;
  ArrayRef<Pointer> rows, columns;
  Pointer marks, ahead;
  /// Where the present run starts, in the rows and in the panels.
  Index start, firstGroup;
};

} // namespace

/// Without an instruction for bytes, each word of weights is taken apart in passes: into two of
/// 16-bit pairs for spread rows, or else into four of single bytes.
void TileEmitter::accumulateFields(Values &sums, Pointer panel, Pointer ahead) const {
  ByteProducts bytes(emitter, target);
  bool isSpread = rows.front().element.isInteger(32);
  int64_t vectors = std::ssize(sums) / std::ssize(rows), passes = isSpread ? 2 : kGroup;
  auto field = emitter.getIntegerType(8 * passes);
  Lanes fields{lanes.count * kGroup / passes};
  auto cast = [&](Value word) -> Value {
    return emitter.createOrFold<LLVM::BitcastOp>(fields.typeOf(field), word);
  };
  auto distance = [&](int64_t count) {
    return emitter.constant(emitter.getIntegerAttr(field, 8 * count), fields.count);
  };
  for (int64_t pass : llvm::seq(passes))
    sums = emitter.loopNest(
        {terms.runs, terms.trips}, sums, false, [&](const Indices &at, Values each) {
          Index group = at[0] * terms.trips + at[1];
          if (pass == 0 && !terms.aheadStep.is(0))
            emitter.prefetch(emitter.advance(ahead, group * terms.aheadStep),
                             Emitter::Purpose::ReadLater);
          auto weights = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) -> Value {
            Value word =
                bytes.load(columnsAt(emitter.advance(panel, group * (width * kGroup)), vector));
            Value atTop =
                emitter.createOrFold<arith::ShLIOp>(cast(word), distance(passes - 1 - pass));
            return arith::ShRSIOp::create(emitter, atTop, distance(passes - 1));
          });
          for (auto [number, row] : llvm::enumerate(rows)) {
            Index term = isSpread ? at[1] + pass * kSpreadGroups
                                  : terms.start + at[0] * terms.runStride + at[1] * kGroup + pass;
            Value loaded = emitter.load(emitter.advance(row, term));
            Value factor = cast(emitter.splat(
                isSpread ? loaded : arith::ExtUIOp::create(emitter, sumType, loaded), lanes.count));
            for (auto [vector, weight] : llvm::enumerate(weights))
              each[number * vectors + vector] =
                  multiplyAdd(each[number * vectors + vector], factor, weight);
          }
          return each;
        });
}

Value TileEmitter::accumulateBytes(Values &sums, Pointer panel, Pointer ahead) const {
  ByteProducts bytes(emitter, target);
  Value reached = emitter.advance(ahead, terms.runs * terms.trips * terms.aheadStep).address;
  if (bytes.kind == ByteProduct::None || rows.front().element.isInteger(32)) {
    accumulateFields(sums, panel, ahead);
    return reached;
  }
  size_t vectors = sums.size() / rows.size();
  // Only the plainest instruction leaves registers for a whole tile of several rows.
  bool isWhole = bytes.kind == ByteProduct::Quads;
  size_t wide = isWhole || (rows.size() == 1 && terms.marks.is(0)) ? vectors : 2;
  size_t high = isWhole || target.vectorRegisters > 16 || rows.size() <= 4 ? rows.size() : 3;
  for (size_t left = 0; left < vectors; left += wide) {
    Pointer ownPanel = emitter.advance(
        panel, terms.panelStride * (static_cast<int64_t>(left) * lanes.count / width));
    auto columns =
        llvm::map_to_vector(llvm::seq(left, std::min(left + wide, vectors)), [&](size_t vector) {
          return columnsAt(panel, static_cast<int64_t>(vector));
        });
    for (size_t top = 0; top < rows.size(); top += high) {
      ArrayRef<Pointer> own = ArrayRef(rows).drop_front(top).take_front(high);
      auto placeOf = [&](size_t number) -> Value & {
        return sums[(top + number / columns.size()) * vectors + left + number % columns.size()];
      };
      bool fetches = top == 0 && left == 0 && !terms.aheadStep.is(0);
      Values added = TilePart(emitter, bytes, terms, width, own, columns,
                              emitter.advance(ownPanel, terms.marks), fetches ? ahead : Pointer())
                         .add(llvm::map_to_vector(llvm::seq(own.size() * columns.size()),
                                                  [&](size_t number) { return placeOf(number); }));
      for (auto [number, sum] : llvm::enumerate(added))
        placeOf(number) = sum;
    }
  }
  return reached;
}

} // namespace eddy::codegen::cpu
