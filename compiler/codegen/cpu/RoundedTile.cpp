#include "compiler/codegen/cpu/RoundedTile.h"

#include "compiler/codegen/cpu/ByteProducts.h"
#include "compiler/codegen/cpu/Microkernel.h"
#include "compiler/codegen/loops/BlockReader.h"

#include <llvm/Support/FormatVariadic.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

constexpr uint32_t kEachByte = 0x01010101;

void roundUnit(Emitter &emitter, const RoundedRows &rows, Pointer from, Pointer to) {
  Lanes lanes{rows.unitTerms};
  Type real = emitter.getF32Type(), words = lanes.typeOf(emitter.getI32Type());
  auto number = [&](float value, int64_t count = 1) {
    return emitter.constant(emitter.getF32FloatAttr(value), count);
  };
  Value terms = emitter.load(from, lanes);
  // As integers, the magnitudes keep their order, with NaN on top.
  Value magnitudes =
      arith::AndIOp::create(emitter, arith::BitcastOp::create(emitter, words, terms),
                            emitter.constant(emitter.getI32IntegerAttr(INT32_MAX), lanes.count));
  Value largest = arith::BitcastOp::create(
      emitter, real,
      vector::ReductionOp::create(emitter, vector::CombiningKind::MAXSI, magnitudes));
  Value divisor = arith::MaxNumFOp::create(emitter, largest, number(0x1p-120F));
  Value factor = arith::DivFOp::create(emitter, number(INT8_MAX), divisor);
  // Adding this leaves the nearest integer in the low bits.
  Value rounded = arith::AddFOp::create(
      emitter, arith::MulFOp::create(emitter, terms, emitter.splat(factor, lanes.count)),
      number(0x1.8p23F, lanes.count));
  Value bytes = arith::TruncIOp::create(emitter, lanes.typeOf(to.element),
                                        arith::BitcastOp::create(emitter, words, rounded));
  Value sum = vector::ReductionOp::create(emitter, vector::CombiningKind::ADD,
                                          arith::ExtSIOp::create(emitter, words, bytes));
  int64_t group = rows.encoding.getGroup(), perByte = group / 4;
  auto order = llvm::map_to_vector(llvm::seq(lanes.count), [&](int64_t place) {
    return place / group * group + place % 4 * perByte + place % group / 4;
  });
  emitter.store(vector::ShuffleOp::create(emitter, bytes, bytes, order), to, lanes);
  Pointer factors{emitter.advance(to, lanes.count).address, real};
  emitter.store(arith::DivFOp::create(emitter, largest, number(INT8_MAX)), factors);
  emitter.store(arith::SIToFPOp::create(emitter, real, sum), emitter.advance(factors, 1));
}

/// Some rows by some registers of a panel. Codes are made unsigned, and the rows' sums make up for
/// it.
class RoundedTile {
public:
  RoundedTile(Emitter &emitter, const Target &target, const RoundedRows &rows, int64_t count)
      : emitter(emitter), bytes(emitter, target), rows(rows), encoding(rows.encoding), count(count),
        bits(32 / encoding.getGroup()),
        middle(bits == 8 && bytes.kind == ByteProduct::SignedQuads ? 0 : 1 << (bits - 1)),
        vectors(std::min(encoding.getPanel() / bytes.lanes.count,
                         target.vectorRegisters / 2 / count)) {}

  void emit(Pointer panel, Pointer sums) const {
    Lanes lanes = bytes.lanes;
    emitter.loop(0, encoding.getPanel(), vectors * lanes.count, [&](Index lane) {
      Values totals = emitter.loop(
          0, rows.units, 1, Values(count * vectors, emitter.zero(lanes.typeOf(sums.element))),
          [&](Index unit, const Values &before) { return addUnit(before, panel, lane, unit); });
      for (int64_t number : llvm::seq(count * vectors))
        emitter.store(totals[number],
                      emitter.advance(sums, lane + (number / vectors * encoding.getPanel() +
                                                    number % vectors * lanes.count)),
                      lanes);
    });
  }

  /// For one row. The panels take turns block by block, so their totals wait in memory.
  void emit(const PanelStreams &streams, Pointer sums) const {
    Lanes lanes = bytes.lanes;
    int64_t panel = encoding.getPanel();
    emitter.loop(0, streams.count * panel, lanes.count, [&](Index at) {
      emitter.store(emitter.zero(lanes.typeOf(sums.element)), emitter.advance(sums, at), lanes);
    });
    emitter.loopNest({rows.units, streams.count}, [&](const Indices &at) {
      Pointer words = emitter.advance(streams.first, at[1] * streams.stride);
      emitter.loop(0, panel, vectors * lanes.count, [&](Index lane) {
        auto places = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) {
          return emitter.advance(sums, at[1] * panel + lane + vector * lanes.count);
        });
        Values before =
            llvm::map_to_vector(places, [&](Pointer place) { return emitter.load(place, lanes); });
        for (auto [total, place] : llvm::zip_equal(addUnit(before, words, lane, at[0]), places))
          emitter.store(total, place, lanes);
      });
    });
  }

private:
  /// The part of each byte of codes that starts at bit `shift`.
  struct Field {
    int64_t shift, bits;
  };

  Values addUnit(Values totals, Pointer panel, Index lane, Index unit) const {
    int64_t perBlock = encoding.getBlock() / rows.unitTerms,
            groups = rows.unitTerms / encoding.getGroup();
    Pointer block = emitter.advance(panel, unit / perBlock * encoding.getBlockWords());
    int64_t unitWords = llvm::divideCeilSigned(encoding.getBlockWords(), perBlock);
    fetchCodesAhead(emitter, emitter.advance(block, unit % perBlock * unitWords), unitWords);
    auto readers = llvm::map_to_vector<8>(llvm::seq(vectors), [&](int64_t vector) {
      return BlockReader(emitter, encoding, bytes.lanes, block, lane + vector * bytes.lanes.count);
    });
    auto factors = llvm::map_to_vector(llvm::seq(count), [&](int64_t row) {
      return emitter.advance(rows.first, rows.rowBytes() * row + unit * rows.unitBytes());
    });
    auto multiply = [&](ArrayRef<Field> fields, int16_t weight = 1) {
      Values partials =
          emitter.loop(0, groups, 1, Values(totals.size(), bytes.zero()),
                       [&](Index group, const Values &before) {
                         Values codes = llvm::map_to_vector(readers, [&](const BlockReader &from) {
                           return from.codes(unit % perBlock * groups + group);
                         });
                         return addGroup(before, codes, fields, factors, group);
                       });
      return llvm::map_to_vector(partials,
                                 [&](Value partial) { return bytes.widen(partial, weight); });
    };
    Values dots;
    if (bits == 8 && bytes.kind == ByteProduct::Pairs) {
      dots = multiply({{0, 4}});
      for (auto [dot, high] : llvm::zip_equal(dots, multiply({{4, 4}}, 16)))
        dot = arith::AddIOp::create(emitter, dot, high);
    } else {
      dots = multiply(llvm::map_to_vector(
          llvm::seq(8 / bits), [&](int64_t field) { return Field{field * bits, bits}; }));
    }
    for (int64_t vector : llvm::seq(vectors)) {
      Value offsets =
          emitter.constant(emitter.getF32FloatAttr(static_cast<float>(-middle)), bytes.lanes.count);
      if (Value zeroPoints = readers[vector].zeroPoints())
        offsets = arith::SubFOp::create(emitter, offsets, zeroPoints);
      Value scales = readers[vector].scales();
      for (int64_t row : llvm::seq(count))
        totals[row * vectors + vector] =
            addScaled(totals[row * vectors + vector], dots[row * vectors + vector], factors[row],
                      offsets, scales);
    }
    return totals;
  }

  Values addGroup(Values partials, const Values &codes, ArrayRef<Field> fields,
                  ArrayRef<Pointer> factors, Index group) const {
    for (auto [number, field] : llvm::enumerate(fields)) {
      Values weights = llvm::map_to_vector(codes, [&](Value word) { return unpack(word, field); });
      for (int64_t row : llvm::seq(count)) {
        Value factor = bytes.broadcast(emitter.advance(
            factors[row], group * encoding.getGroup() + 4 * static_cast<int64_t>(number)));
        for (int64_t vector : llvm::seq(vectors))
          partials[row * vectors + vector] =
              bytes.multiplyAdd(partials[row * vectors + vector], weights[vector], factor);
      }
    }
    return partials;
  }

  Value unpack(Value word, Field field) const {
    uint32_t topBits = UINT32_MAX / ((1U << bits) - 1) * middle;
    word = emitter.createOrFold<arith::XOrIOp>(word, bytes.repeat(topBits));
    word = emitter.createOrFold<arith::ShRUIOp>(word, bytes.repeat(field.shift));
    return emitter.createOrFold<arith::AndIOp>(word,
                                               bytes.repeat(kEachByte * ((1U << field.bits) - 1)));
  }

  Value addScaled(Value total, Value dot, Pointer unit, Value offsets, Value scales) const {
    Pointer factors{emitter.advance(unit, rows.unitTerms).address, emitter.getF32Type()};
    auto factor = [&](int64_t number) {
      return emitter.splat(emitter.load(emitter.advance(factors, number)), bytes.lanes.count);
    };
    Value level = LLVM::FMulAddOp::create(emitter, offsets, factor(1),
                                          arith::SIToFPOp::create(emitter, total.getType(), dot));
    return LLVM::FMulAddOp::create(emitter, level,
                                   arith::MulFOp::create(emitter, scales, factor(0)), total);
  }

  Emitter &emitter;
  ByteProducts bytes;
  const RoundedRows &rows;
  kernel::EncodingAttr encoding;
  /// `middle` is what is added to each code.
  int64_t count, bits, middle, vectors;
};

std::string nameOfTile(kernel::EncodingAttr encoding, int64_t rows) {
  return llvm::formatv("eddy.tile.{0}.block{1}.{2}x{3}.{4}.", encoding.getElement(),
                       encoding.getBlock(), rows, encoding.getPanel(), encoding.getBlockWords());
}

} // namespace

void roundRow(Emitter &emitter, Pointer floats, RoundedRows rows) {
  std::string name =
      llvm::formatv("eddy.round.{0}.by{1}.", rows.unitTerms, rows.encoding.getGroup());
  callShared(emitter, name, {&floats, &rows.first}, {&rows.units}, [&](Emitter &inside) {
    inside.loop(0, rows.units, 1, [&](Index unit) {
      roundUnit(inside, rows, inside.advance(floats, unit * rows.unitTerms),
                inside.advance(rows.first, unit * rows.unitBytes()));
    });
  });
}

void multiplyRounded(Emitter &emitter, const Target &target, RoundedRows rows, int64_t count,
                     Pointer panel, Pointer sums) {
  callShared(emitter, nameOfTile(rows.encoding, count), {&rows.first, &panel, &sums}, {&rows.units},
             [&](Emitter &inside) { RoundedTile(inside, target, rows, count).emit(panel, sums); });
}

void multiplyRounded(Emitter &emitter, const Target &target, RoundedRows row, PanelStreams streams,
                     Pointer sums) {
  callShared(emitter, nameOfTile(row.encoding, 1) + "streams.", {&row.first, &streams.first, &sums},
             {&row.units, &streams.count, &streams.stride},
             [&](Emitter &inside) { RoundedTile(inside, target, row, 1).emit(streams, sums); });
}

} // namespace eddy::codegen::cpu
