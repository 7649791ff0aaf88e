// Products with a weight in blocks whose left factor may be rounded to 8 bits. Some rows are
// rounded onto the stack, and then pass all the panels.

#include "compiler/codegen/cpu/Contraction.h"
#include "compiler/codegen/cpu/RoundedTile.h"

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

constexpr int64_t kRowBytes = 56 << 10;
constexpr int64_t kStreams = 4;

RoundedRows rowsOf(const Contraction &contraction) {
  RoundedRows rows(contraction.right.encoding);
  rows.units = contraction.nest.sizes.back() / rows.unitTerms;
  return rows;
}

class RoundedProduct : Contraction {
public:
  explicit RoundedProduct(const Contraction &contraction)
      : Contraction(contraction), rounded(rowsOf(contraction)), panel(right.encoding.getPanel()) {}

  void emit() {
    int64_t rowBytes = *rounded.rowBytes().constant();
    int64_t held =
        std::clamp<int64_t>(rows.constant().value_or(INT64_MAX), 1, kRowBytes / rowBytes);
    highestTile =
        std::min(static_cast<int64_t>(llvm::bit_floor<uint64_t>(held)), target.vectorRegisters / 4);
    held -= rows.is(held) ? 0 : held % highestTile;
    rounded.first = emitter.allocate(emitter.getI8Type(), held * rowBytes);
    allocate(std::max(highestTile, kStreams), panel);
    emitter.branch(
        emitter.equal(rows, 1), [&] { multiplyOneRow(); }, [&] { multiplyInTiles(held); });
  }

private:
  void round(Index row, Index place) const {
    roundRow(emitter, emitter.advance(left.buffer, left.positionAt(pointOfRow(row))), from(place));
  }

  Pointer panelAt(Index number) const {
    return emitter.advance(right.buffer, right.offset + number * right.panelStride);
  }

  void multiplyOneRow() const {
    round(0, 0);
    forStreams(panel, kStreams, [&](const Block &first, Index count, Index spacing) {
      multiplyRounded(emitter, target, rounded,
                      {panelAt(first.firstColumn / panel), count, spacing * right.panelStride},
                      sums);
    });
  }

  void multiplyInTiles(int64_t held) const {
    share({ceilDiv(rows, held)}, ceilDiv(columns, panel),
          [&](const Indices &point, Index begin, Index end) {
            Index first = point[0] * held, count = min(rows - first, held);
            emitter.loop(0, count, 1, [&](Index row) { round(first + row, row); });
            emitter.loop(begin, end, 1, [&](Index number) {
              emitter.walk(0, count, [&](Index row) {
                Index done = multiplyTile(from(row), count - row, number, highestTile);
                finishBlock({Indices(nest.sizes.size()), first + row, done, number * panel,
                             min(columns - number * panel, panel)});
                return row + done;
              });
            });
          });
  }

  RoundedRows from(Index row) const {
    RoundedRows later = rounded;
    later.first = emitter.advance(rounded.first, row * rounded.rowBytes());
    return later;
  }

  /// Takes the highest tile that the rows that are left fill, and returns its height.
  Index multiplyTile(const RoundedRows &first, Index left, Index number, int64_t height) const {
    auto call = [&] {
      multiplyRounded(emitter, target, first, height, panelAt(number), sums);
      return Values{emitter.valueOf(height)};
    };
    auto lower = [&] {
      return Values{emitter.valueOf(multiplyTile(first, left, number, height / 2))};
    };
    return emitter.indexOf((height == 1 ? call()
                                        : emitter.branch(emitter.less(left, height),
                                                         emitter.getI64Type(), lower, call))[0]);
  }

  RoundedRows rounded;
  int64_t panel, highestTile = 1;
};

} // namespace

bool canRound(const Contraction &contraction) {
  const Target &target = contraction.target;
  return contraction.right.encoding.getRounds() &&
         (target.byteProduct().kind != ByteProduct::None || !target.pairProduct().empty()) &&
         contraction.left.strides.back().is(1) &&
         rowsOf(contraction).unitTerms % contraction.right.encoding.getGroup() == 0 &&
         rowsOf(contraction).rowBytes().constant() <= kRowBytes;
}

void emitRoundedProduct(const Contraction &contraction) { RoundedProduct(contraction).emit(); }

} // namespace eddy::codegen::cpu
