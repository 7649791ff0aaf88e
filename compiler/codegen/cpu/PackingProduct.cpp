// Products of two tensors that are both known only at run time.

#include "compiler/codegen/cpu/Contraction.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

using namespace mlir;

namespace eddy::codegen::cpu {
namespace {

/// Fewer rows or columns than this do not repay packing.
constexpr int64_t kFewestToPack = 4;

class PackingProduct : Contraction {
public:
  explicit PackingProduct(const Contraction &contraction) : Contraction(contraction) {}

  void emit() {
    if (columns.constant().value_or(kFewestToPack) < kFewestToPack)
      return emitLoops(*this);
    Index usefulRows = emitter.select(emitter.equal(product(nest.reducedSizes()), 0), 0, rows);
    emitter.branch(
        emitter.less(usefulRows, kFewestToPack), [&] { emitLoops(*this); },
        [&] {
          isShallow() ? emitShallow()
                      : multiplyInSlices(right.buffer.element,
                                         std::bind_front(&PackingProduct::pack, this));
        });
  }

private:
  /// The columns whose terms all fit in the packing space at once.
  int64_t wholeColumns() const {
    int64_t depth = std::max<int64_t>(nest.sizes.back().constant().value_or(packBytes), 1);
    int64_t fitting = std::min(packBytes / depth, sumBytes / tileRows) / bytesOf(sumType);
    return fitting - fitting % (2 * width);
  }

  bool isShallow() const { return nest.reducedSizes().size() == 1 && wholeColumns() > 0; }

  /// Columns are packed once for all rows, and many at a time, so the results are written in long
  /// runs.
  void emitShallow() {
    int64_t blockColumns = wholeColumns();
    allocate(tileRows, blockColumns);
    Pointer packed = emitter.allocate(right.buffer.element, packBytes / bytesOf(sumType));
    Index blockCount = ceilDiv(columns, blockColumns);
    forBlocks(tileRows, blockColumns, blockCount, [&](const Block &block, Index visit) {
      TileProduct tile = startProduct(block);
      setPackedTerms(tile, packed, block.origin, nest.sizes.back());
      emitter.branch(emitter.equal(visit, 0), [&] { pack(tile, block, block.origin); });
      multiply(tile, block.rows);
      finishBlock(block);
    });
  }

  /// Fills the panels of `tile` with the terms from `point` on. The block's last column also fills
  /// the last panel.
  void pack(const TileProduct &tile, const Block &block, Indices point) const {
    point[nest.columnDim()] = block.firstColumn;
    Pointer source = emitter.advance(right.buffer, right.positionAt(point));
    Index count = block.columns, terms = tile.panelStride / width;
    Index columnStride = right.strides[nest.columnDim()], termStride = right.strides.back();
    Lanes lanes{target.lanes(8 * bytesOf(sumType))};
    emitter.loop(0, tile.panelCount * width, lanes.count, [&](Index first) {
      Pointer to = emitter.advance(tile.panels, first / width * tile.panelStride + first % width);
      auto copy = [&](function_ref<Value(Pointer)> read) {
        emitter.loop(0, terms, 1, [&](Index term) {
          Value values = read(emitter.advance(source, term * termStride));
          emitter.store(values, emitter.advance(to, term * width), lanes);
        });
      };
      auto contiguous = [&] {
        copy([&](Pointer from) { return emitter.load(emitter.advance(from, first), lanes); });
      };
      auto strided = [&] {
        Indices offsets;
        for (int64_t lane : llvm::seq(lanes.count))
          offsets.push_back(min(first + lane, count - 1) * columnStride);
        copy([&](Pointer from) -> Value {
          Values values = llvm::map_to_vector(
              offsets, [&](Index offset) { return emitter.load(emitter.advance(from, offset)); });
          return vector::FromElementsOp::create(emitter, lanes.typeOf(from.element), values);
        });
      };
      Value whole = emitter.less(first + (lanes.count - 1), count);
      emitter.branch(emitter.createOrFold<arith::AndIOp>(whole, emitter.equal(columnStride, 1)),
                     contiguous, strided);
    });
  }
};

} // namespace

void emitPackingProduct(const Contraction &contraction) { PackingProduct(contraction).emit(); }

} // namespace eddy::codegen::cpu
