// Products on the tensor cores. The block's warps form two rows of four, and the layouts are those
// of `mma` in the PTX manual. Each instruction takes 16 rows, 8 columns and 32 bytes of terms.
#include "compiler/codegen/gpu/kernels/Slices.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

constexpr int64_t kWarpColumns = 32, kFragmentColumns = 8, kFragmentRows = 16, kStepBytes = 32;
/// A warp's fragments take turns column by column, so that one load serves all of them.
constexpr int64_t kAcross = kWarpColumns / kFragmentColumns;
/// With fewer tall tiles than this, a large GPU does better with twice as many low ones.
constexpr int64_t kFewestTallTiles = 64;
/// Longer sums keep totals beside them, for which a tall tile has no registers.
constexpr int64_t kMostTallTerms = 1024;

bool isHalf(Type type) { return type.isF16() || type.isBF16(); }

bool roundsToTf32(const Contraction &contraction) {
  kernel::EncodingAttr encoding = contraction.right.encoding;
  return contraction.thread.options.rounding == Rounding::Tf32 ||
         (encoding && encoding.getRounds());
}

/// In shared memory.
Type leftTypeOf(const Contraction &contraction) {
  Type given = contraction.left.buffer.element, other = contraction.right.buffer.element;
  if (contraction.sumType.isInteger())
    return given;
  bool mayRound = contraction.thread.options.rounding == Rounding::Fp16;
  return other.isF16() && (given.isF16() || mayRound) ? other : contraction.sumType;
}

Type rightTypeOf(const Contraction &contraction) {
  Type given = contraction.right.buffer.element;
  return contraction.sumType.isInteger() || isHalf(given) ? given : contraction.sumType;
}

int64_t heightOf(const Contraction &contraction) {
  constexpr int64_t kLow = Contraction::kHeldRows;
  Index tall = contraction.batches.length() * (contraction.rows.length() / (2 * kLow)) *
               ceilDiv(contraction.columns.length(), Slices::kColumns);
  bool isShort = contraction.sumType.isInteger() ||
                 contraction.terms.length().constant().value_or(INT64_MAX) <= kMostTallTerms;
  return isShort && tall.constant() >= kFewestTallTiles ? 2 * kLow : kLow;
}

class TensorTiles : Contraction {
public:
  explicit TensorTiles(const Contraction &contraction)
      : Contraction(contraction),
        slices(*this, heightOf(*this), leftTypeOf(*this), rightTypeOf(*this)),
        word(emitter.getI32Type()), warpRows(slices.height / 2),
        firstRow(thread.warp / (kWarps / 2) * warpRows),
        firstColumn(thread.warp % (kWarps / 2) * kWarpColumns), group(thread.inWarp / 4),
        inGroup(thread.inWarp % 4) {}

  Grid emit() const {
    return forTiles(slices.height, Slices::kColumns, [&](const Tile &tile) {
      Values sums = sumInRanges(slices.depth, warpRows * kWarpColumns / kWarpThreads,
                                std::bind_front(&TensorTiles::addRange, this, tile));
      emitter.loop(0, slices.height, kHeldRows, [&](Index held) {
        finish({tile.origin, tile.firstRow + held, tile.firstColumn}, Slices::kColumns,
               [&](Put put) {
                 emitter.branch(emitter.equal(firstRow / kHeldRows, held / kHeldRows),
                                [&] { putAll(sums, firstRow - held, put); });
               });
      });
    });
  }

private:
  void putAll(const Values &sums, Index row, Put put) const {
    for (int64_t number : llvm::seq(std::ssize(sums))) {
      int64_t fragment = number / 4, own = number % 4;
      put(row + group + (fragment / kAcross * kFragmentRows + own / 2 * 8),
          firstColumn + (inGroup * 2 + own % 2) * kAcross + fragment % kAcross, sums[number]);
    }
  }

  /// All stages but one are being filled while that one is multiplied.
  Values addRange(const Tile &tile, Index begin, Index end, const Values &initial) const {
    int64_t ahead = slices.stages - 1;
    auto fetch = [&](Index slice, Index stage) {
      return slices.fetch(tile, begin + slice * slices.depth, stage);
    };
    emitter.loop(0, ahead, 1, [&](Index slice) { slices.store(fetch(slice, slice)); });
    Values state = initial;
    state.append({emitter.valueOf(0), emitter.valueOf(ahead)});
    state = emitter.loop(0, ceilDiv(end - begin, slices.depth), 1, state,
                         [&](Index slice, Values sums) {
                           Index spare = emitter.indexOf(sums.pop_back_val()),
                                 stage = emitter.indexOf(sums.pop_back_val());
                           slices.wait(ahead - 1);
                           Slices::Fetched fetched = fetch(slice + ahead, spare);
                           for (int64_t byte = 0; byte < Slices::kRowBytes; byte += kStepBytes)
                             addStep(sums, stage, byte);
                           slices.store(fetched);
                           Index next = emitter.select(emitter.equal(stage, ahead), 0, stage + 1);
                           sums.append({emitter.valueOf(next), emitter.valueOf(stage)});
                           return sums;
                         });
    slices.wait(0);
    state.truncate(initial.size());
    return state;
  }

  Values loadLeft(Index stage, int64_t row, int64_t byte) const {
    Pointer line = slices.leftLine(stage, firstRow + thread.inWarp % kFragmentRows + row);
    Pointer own = emitter.advance(line, thread.inWarp / kFragmentRows * kChunkBytes + byte);
    return thread.call("ldmatrix.sync.aligned.m8n8.x4.b16", {word, word, word, word},
                       thread.inSpace(own, kSharedSpace));
  }

  /// The two registers of each fragment, one fragment after another.
  Values loadRight(Index stage, int64_t byte) const {
    int64_t perRegister = slices.leftType.isF16() ? 2 : 1;
    auto load = [&](int64_t line) {
      Pointer start = slices.rightLine(stage, (inGroup + byte / 4) * perRegister + line);
      return thread.loadWide(emitter.advance(start, firstColumn + group * kAcross));
    };
    Values registers(2 * kAcross);
    for (int64_t half : {0, 1}) {
      Values first = load(4 * half * perRegister);
      Values second = perRegister == 2 ? load((4 * half * perRegister) + 1) : Values();
      for (int64_t fragment : llvm::seq(kAcross))
        registers[(2 * fragment) + half] =
            second.empty() ? converted(first[fragment], sumType)
                           : thread.toVector({first[fragment], second[fragment]});
    }
    return registers;
  }

  Value bitsAs(Type type, Value value) const {
    return emitter.createOrFold<LLVM::BitcastOp>(type, value);
  }

  /// Of floats with more than the 11 significant bits of TF32.
  Value toTf32(Value value, Type stored) const {
    return isHalf(stored) ? bitsAs(word, value)
                          : thread.call("f2tf32.rna", word, bitsAs(sumType, value)).front();
  }

  void multiply(MutableArrayRef<Value> sums, const Values &ofRows, const Values &ofColumns) const {
    StringRef name = sumType.isInteger()       ? "mma.m16n8k32.row.col.u8.s8"
                     : slices.leftType.isF16() ? "mma.m16n8k16.row.col.f32.f32"
                                               : "mma.m16n8k8.row.col.tf32";
    for (int64_t fragment : llvm::seq(kAcross)) {
      MutableArrayRef<Value> own = sums.slice(4 * fragment, 4);
      Values operands = ofRows;
      llvm::append_range(operands, ArrayRef(ofColumns).slice(2 * fragment, 2));
      llvm::append_range(operands, own);
      llvm::copy(thread.call(name, {sumType, sumType, sumType, sumType}, operands), own.begin());
    }
  }

  /// Replaces floats by their 11 highest bits, and returns what is left. The products of both parts
  /// with a 16-bit weight are as good as those in f32, and overflow no sooner.
  Values splitOff(Values &floats) const {
    return llvm::map_to_vector(floats, [&](Value &high) {
      Value whole = bitsAs(sumType, high);
      high = arith::AndIOp::create(emitter, high,
                                   emitter.constant(emitter.getI32IntegerAttr(-0x2000), 1));
      Value kept = bitsAs(sumType, high);
      Value differs = arith::CmpFOp::create(emitter, arith::CmpFPredicate::UNE, whole, kept);
      return bitsAs(word, zeroUnless(differs, arith::SubFOp::create(emitter, whole, kept)));
    });
  }

  /// A rest of zero must not make NaN of an infinite weight.
  Value finite(Value weight) const {
    auto bound = [&](float value) { return emitter.constant(emitter.getF32FloatAttr(value), 1); };
    Value atMost = arith::MinNumFOp::create(emitter, weight, bound(0x1.fep127F));
    return bitsAs(word, arith::MaxNumFOp::create(emitter, atMost, bound(-0x1.fep127F)));
  }

  void addStep(Values &sums, Index stage, int64_t byte) const {
    Values ofColumns = loadRight(stage, byte), forRests;
    bool isTf32 = slices.leftType.isF32();
    bool splits = isTf32 && !isHalf(left.buffer.element) && !roundsToTf32(*this);
    if (splits)
      forRests = llvm::map_to_vector(ofColumns, std::bind_front(&TensorTiles::finite, this));
    for (Value &weight : ofColumns)
      weight = isTf32 ? toTf32(weight, slices.rightType) : weight;
    for (int64_t row = 0; row < warpRows; row += kFragmentRows) {
      MutableArrayRef<Value> own =
          MutableArrayRef(sums).drop_front(row / kFragmentRows * kAcross * 4);
      Values ofRows = loadLeft(stage, row, byte);
      if (splits)
        multiply(own, splitOff(ofRows), forRests);
      for (Value &factor : ofRows) {
        if (slices.leftType.isF16())
          factor = bitsAs(VectorType::get(2, slices.leftType), factor);
        else if (isTf32 && !splits)
          factor = toTf32(factor, left.buffer.element);
      }
      multiply(own, ofRows, ofColumns);
    }
  }

  Slices slices;
  Type word;
  int64_t warpRows;
  /// The warp's place in the tile, and the thread's in the warp.
  Index firstRow, firstColumn, group, inGroup;
};

} // namespace

bool suitsTensorCores(const Contraction &contraction) {
  kernel::EncodingAttr encoding = contraction.right.encoding;
  if (!contraction.thread.options.uses(Technique::TensorCores))
    return false;
  if (!contraction.sumType.isF32())
    return encoding && encoding.hasByteGroups();
  return isHalf(contraction.right.buffer.element) || roundsToTf32(contraction);
}

Grid emitTensorTiles(const Contraction &contraction) { return TensorTiles(contraction).emit(); }

} // namespace eddy::codegen::gpu
