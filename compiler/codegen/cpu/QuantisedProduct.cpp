// Products with a weight that is quantised in blocks. It is decoded to floats on every run: in
// registers for a few rows, and in slices on the stack for many.

#include "compiler/codegen/cpu/Contraction.h"
#include "compiler/codegen/loops/BlockReader.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// Fewer rows than this do not repay storing the decoded weights.
constexpr int64_t kFewestToShare = 3;

class QuantisedProduct : Contraction {
public:
  explicit QuantisedProduct(const Contraction &contraction)
      : Contraction(contraction), encoding(right.encoding), lanes{target.lanes(32)},
        floats(lanes.typeOf(sumType)) {}

  void emit() {
    emitter.branch(
        emitter.less(rows, kFewestToShare), [&] { multiplyRowByRow(); },
        [&] { multiplyInSlices(sumType, std::bind_front(&QuantisedProduct::decodeSlice, this)); });
  }

private:
  Pointer blockAt(Index panel, Index block) const {
    return emitter.advance(right.buffer, right.offset + panel * right.panelStride +
                                             block * encoding.getBlockWords());
  }

  void decodeSlice(TileProduct &tile, const Block &block, const Indices &point) const {
    int64_t together = encoding.getGroup();
    Index end = point.back() + tile.panelStride / width;
    tile.ahead = blockAt(block.firstColumn / encoding.getPanel(), end / encoding.getBlock());
    tile.aheadStep = kCacheLineBytes / bytesOf(sumType);
    emitter.loop(0, tile.panelCount * width, lanes.count, [&](Index first) {
      Pointer to = emitter.advance(tile.panels, first / width * tile.panelStride + first % width);
      Index column = block.firstColumn + first;
      emitter.loop(0, tile.panelStride / width, together, [&](Index done) {
        Index term = point.back() + done;
        BlockReader from(emitter, encoding, lanes,
                         blockAt(column / encoding.getPanel(), term / encoding.getBlock()),
                         column % encoding.getPanel());
        Value codes = from.codes(term % encoding.getBlock() / together);
        Value scales = from.scales(), zeroPoints = from.zeroPoints();
        for (int64_t member : llvm::seq(together))
          emitter.store(
              arith::MulFOp::create(emitter, from.levels(codes, member, zeroPoints), scales),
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
    Pointer start = blockAt(panel, block);
    auto all = llvm::map_to_vector<8>(llvm::seq(std::ssize(totals)), [&](int64_t number) {
      return BlockReader(emitter, encoding, lanes, start, number * lanes.count);
    });
    Values zeroPoints = llvm::map_to_vector(all, std::mem_fn(&BlockReader::zeroPoints));
    fetchCodesAhead(emitter, start, encoding.getFirstGroupWord());
    auto addGroup = [&](Index group, Values partial) {
      fetchCodesAhead(
          emitter,
          emitter.advance(start, group * encoding.getPanel() + encoding.getFirstGroupWord()),
          encoding.getPanel());
      auto codes =
          llvm::map_to_vector(all, [&](const BlockReader &from) { return from.codes(group); });
      for (int64_t member : llvm::seq(encoding.getGroup())) {
        Index term = block * encoding.getBlock() + group * encoding.getGroup() + member;
        Value factor = emitter.splat(emitter.load(emitter.advance(row, term * left.strides.back())),
                                     lanes.count);
        for (auto [sum, from, fields, zeros] : llvm::zip_equal(partial, all, codes, zeroPoints))
          sum = LLVM::FMulAddOp::create(emitter, factor, from.levels(fields, member, zeros), sum);
      }
      return partial;
    };
    Values partial = emitter.loop(0, encoding.getBlock() / encoding.getGroup(), 1,
                                  Values(totals.size(), emitter.zero(floats)), addGroup);
    for (auto [total, sum, from] : llvm::zip_equal(totals, partial, all))
      total = LLVM::FMulAddOp::create(emitter, sum, from.scales(), total);
    return totals;
  }

  kernel::EncodingAttr encoding;
  Lanes lanes;
  Type floats;
};

} // namespace

void emitQuantisedProduct(const Contraction &contraction) { QuantisedProduct(contraction).emit(); }

} // namespace eddy::codegen::cpu
