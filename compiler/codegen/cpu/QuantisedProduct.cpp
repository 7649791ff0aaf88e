// Products with a weight that is quantised in blocks. It is decoded to floats on every run: in
// registers for a few rows, and in slices on the stack for many.

#include "compiler/codegen/cpu/Contraction.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// Fewer rows than this do not repay storing the decoded weights.
constexpr int64_t kFewestToShare = 3;
/// How far ahead of its reads a stream of codes is fetched.
constexpr int64_t kAheadWords = 512;

class QuantisedProduct : Contraction {
public:
  explicit QuantisedProduct(const Contraction &contraction)
      : Contraction(contraction), encoding(right.encoding), lanes{target.lanes(32)},
        words(lanes.typeOf(emitter.getI32Type())), floats(lanes.typeOf(sumType)) {}

  void emit() {
    emitter.branch(
        emitter.less(rows, kFewestToShare), [&] { multiplyRowByRow(); },
        [&] { multiplyInSlices(sumType, std::bind_front(&QuantisedProduct::decodeSlice, this)); });
  }

private:
  /// One register of columns in one block of terms.
  struct Columns {
    Pointer groups;
    Value scales, zeroPoints;
  };

  Columns columnsAt(Index panel, Index lane, Index block) const {
    Pointer start =
        emitter.advance(right.buffer, panel * right.panelStride + block * encoding.getBlockWords());
    Columns found{emitter.advance(start, lane + encoding.getFirstGroupWord()),
                  emitter.load(emitter.advance({start.address, sumType}, lane), lanes)};
    if (encoding.getZeroPoints()) {
      Pointer bytes{emitter.advance(start, encoding.getPanel()).address, emitter.getI8Type()};
      found.zeroPoints =
          arith::ExtSIOp::create(emitter, words, emitter.load(emitter.advance(bytes, lane), lanes));
    }
    return found;
  }

  Value loadGroup(const Columns &from, Index group) const {
    return emitter.load(emitter.advance(from.groups, group * encoding.getPanel()), lanes);
  }

  /// The weights of one term of a group, before they are scaled.
  Value levelsOf(const Columns &from, Value group, int64_t term) const {
    int64_t bits = encoding.getElement().getIntOrFloatBitWidth();
    auto distance = [&](int64_t count) {
      return emitter.splat(arith::ConstantIntOp::create(emitter, count, 32), lanes.count);
    };
    Value atTop = arith::ShLIOp::create(emitter, group, distance(32 - bits * (term + 1)));
    Value codes = arith::ShRSIOp::create(emitter, atTop, distance(32 - bits));
    if (from.zeroPoints)
      codes = arith::SubIOp::create(emitter, codes, from.zeroPoints);
    return arith::SIToFPOp::create(emitter, floats, codes);
  }

  void decodeSlice(const TileProduct &tile, const Block &block, const Indices &point) const {
    int64_t together = encoding.getGroup();
    emitter.loop(0, tile.panelCount * width, lanes.count, [&](Index first) {
      Pointer to = emitter.advance(tile.panels, first / width * tile.panelStride + first % width);
      Index column = block.firstColumn + first;
      emitter.loop(0, tile.panelStride / width, together, [&](Index done) {
        Index term = point.back() + done;
        Columns from = columnsAt(column / encoding.getPanel(), column % encoding.getPanel(),
                                 term / encoding.getBlock());
        Value group = loadGroup(from, term % encoding.getBlock() / together);
        for (int64_t member : llvm::seq(together))
          emitter.store(arith::MulFOp::create(emitter, levelsOf(from, group, member), from.scales),
                        emitter.advance(to, (done + member) * width), lanes);
      });
    });
  }

  void multiplyRowByRow() {
    int64_t panel = encoding.getPanel();
    allocate(1, panel);
    Values zeros(panel / lanes.count, emitter.zero(floats));
    forBlocks(1, panel, ceilDiv(columns, panel), [&](const Block &block, Index) {
      Pointer row = emitter.advance(left.buffer, left.positionAt(pointOfRow(block.firstRow)));
      Values totals =
          emitter.loop(0, nest.sizes.back() / encoding.getBlock(), 1, zeros,
                       [&](Index terms, const Values &earlier) {
                         return addBlock(row, block.firstColumn / panel, terms, earlier);
                       });
      for (auto [number, total] : llvm::enumerate(totals))
        emitter.store(total, emitter.advance(sums, static_cast<int64_t>(number) * lanes.count),
                      lanes);
      finishBlock(block);
    });
  }

  /// A block's products are summed first, and scaled once.
  Values addBlock(Pointer row, Index panel, Index block, Values totals) const {
    auto all = llvm::map_to_vector(llvm::seq(std::ssize(totals)), [&](int64_t number) {
      return columnsAt(panel, number * lanes.count, block);
    });
    auto addGroup = [&](Index group, Values partial) {
      for (int64_t word = 0; word < encoding.getPanel(); word += kCacheLineBytes / 4)
        emitter.prefetch(
            emitter.advance(all[0].groups, group * encoding.getPanel() + (word + kAheadWords)),
            Emitter::Purpose::ReadLater);
      auto codes =
          llvm::map_to_vector(all, [&](const Columns &from) { return loadGroup(from, group); });
      for (int64_t member : llvm::seq(encoding.getGroup())) {
        Index term = block * encoding.getBlock() + group * encoding.getGroup() + member;
        Value factor = emitter.splat(emitter.load(emitter.advance(row, term * left.strides.back())),
                                     lanes.count);
        for (auto [sum, from, fields] : llvm::zip_equal(partial, all, codes))
          sum = LLVM::FMulAddOp::create(emitter, factor, levelsOf(from, fields, member), sum);
      }
      return partial;
    };
    Values partial = emitter.loop(0, encoding.getBlock() / encoding.getGroup(), 1,
                                  Values(totals.size(), emitter.zero(floats)), addGroup);
    for (auto [total, sum, from] : llvm::zip_equal(totals, partial, all))
      total = LLVM::FMulAddOp::create(emitter, sum, from.scales, total);
    return totals;
  }

  kernel::EncodingAttr encoding;
  Lanes lanes;
  Type words, floats;
};

} // namespace

void emitQuantisedProduct(const Contraction &contraction) { QuantisedProduct(contraction).emit(); }

} // namespace eddy::codegen::cpu
