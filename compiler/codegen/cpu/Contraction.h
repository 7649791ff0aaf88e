// What the ways of generating a contraction share: blocks, tiles and the epilogue.
#pragma once

#include "compiler/codegen/cpu/Microkernel.h"
#include "compiler/codegen/cpu/Schedule.h"

namespace eddy::codegen::cpu {

/// A contraction is computed in blocks of the result: the microkernels leave a block's sums on the
/// stack, and the nest's body takes them from there. A block of columns stays in the cache while
/// the rows pass.
class Contraction : public Schedule {
public:
  explicit Contraction(const Schedule &schedule);

  const Access &left, &right;

protected:
  struct Block {
    /// The indices of the batch dimensions, and zeros.
    Indices origin;
    Index firstRow, rows, firstColumn, columns;
    /// Where its first sum is.
    Index firstSum = 0;
  };

  /// The terms that a sum takes in before it is carried into its total: see BlockedSum.h. It is
  /// more than in other loops, so that few layers pay for it.
  static constexpr int64_t kBlockTerms = 4096;

  /// Whether the sums may be long enough to need totals.
  bool mayCarry() const;
  /// Makes room for this many rows of sums. The totals of long sums take a row each too.
  void allocate(int64_t sumRows, int64_t blockColumns);
  /// Visits this call's share of the blocks. `visit` counts those that had the same columns just
  /// before.
  void forBlocks(Index blockRows, Index blockColumns, Index blockCount,
                 llvm::function_ref<void(const Block &, Index visit)> body) const;
  /// For a single row, which is bound by memory. One core reads faster from several places that lie
  /// far apart, so this takes up to `streams` panels at a time from all over this call's share.
  /// `multiply` leaves the sums of `count` panels, `spacing` apart from `first`'s, side by side.
  void forStreams(
      int64_t panel, int64_t streams,
      llvm::function_ref<void(const Block &first, Index count, Index spacing)> multiply) const;
  /// Has `body` add to the block's sums `length` steps of the last reduced dimension from `point`
  /// on, for each point of the first `outerDims`. `resume` is 0 only the first time.
  using AddTerms = llvm::function_ref<void(const Indices &point, Index length, Index resume)>;
  void forTerms(const Block &block, size_t outerDims, Index longest, AddTerms body) const;
  /// The indices of a row of the result, with zeros for the columns and the reduced dimensions.
  Indices pointOfRow(Index row) const;
  /// Lists the rows of `block`, and describes what all products for it have in common.
  TileProduct startProduct(const Block &block) const;
  /// Calls the microkernel for `count` rows: `tileRows`, or those that are left for the last tile.
  void multiply(const TileProduct &tile, Index count) const;
  /// Multiplies `count` rows, tile by tile. `adjust` may change the tile of each number.
  void multiplyRows(const TileProduct &first, Index count,
                    llvm::function_ref<void(TileProduct &, Index)> adjust = nullptr) const;
  /// Runs the nest's body on the block's sums. Where each row's part is too short for the processor
  /// to notice a stream, `fetchesNext` asks for the next block's results.
  void finishBlock(const Block &block, bool fetchesNext = false) const;

  /// Has `pack` fill the panels of `tile`, on the stack, with the block's terms from `point` on,
  /// and multiplies many rows by them. It may set `ahead` to what the next slice will read.
  using Pack = llvm::function_ref<void(TileProduct &tile, const Block &, const Indices &point)>;
  void multiplyInSlices(mlir::Type element, Pack pack);
  /// Describes `count` terms from `first` on, which are packed at `packed`.
  void setPackedTerms(TileProduct &tile, Pointer packed, const Indices &first, Index count) const;
  /// Stack space for the sums of one block, and for its packed columns.
  int64_t sumBytes = (24 << 10) / target.stackThrift, packBytes = (32 << 10) / target.stackThrift;

  mlir::Type sumType;
  /// The columns of a panel.
  int64_t width;
  TileShape shape;
  int64_t tileRows;
  Index rows, columns;
  Pointer sums;

private:
  Indices sizesOf(llvm::ArrayRef<size_t> dims) const;
  void forRows(const Block &block, llvm::function_ref<void(Index, const Indices &)> body) const;
  using ChangeSum = llvm::function_ref<void(Pointer total, Pointer sum, Lanes)>;
  void forSums(const Block &block, ChangeSum body) const;
  void dispatch(const TileProduct &tile, Index count, llvm::ArrayRef<int64_t> candidates) const;

  llvm::ArrayRef<size_t> rowDims, batchDims;
  Pointer rowAddresses;
  int64_t sumStride = 0;
};

/// For a right factor that is a packed weight.
void emitPackedProduct(const Contraction &contraction);
/// For one that is quantised in blocks, and is decoded as it is read.
void emitQuantisedProduct(const Contraction &contraction);
/// The same in integers, where the encoding, the processor and the stack allow it.
bool canRound(const Contraction &contraction);
void emitRoundedProduct(const Contraction &contraction);
/// For any other: it is packed on the stack, unless the product is too narrow to repay that.
void emitPackingProduct(const Contraction &contraction);

} // namespace eddy::codegen::cpu
