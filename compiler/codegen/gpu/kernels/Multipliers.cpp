#include "compiler/codegen/gpu/kernels/Multipliers.h"

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

class Plain : public Multiplier {
public:
  Plain(Thread &thread, Type sumType) : Multiplier(thread, sumType, kDepth, kDepth * kPitch) {}

  Index placeInSlice(Index line, Index term) const override { return term * kPitch + line; }

  Values addProducts(Pointer left, Pointer right, Values sums) const override {
    Emitter &emitter = thread.emitter;
    auto [row, column] = placeInTile(0);
    return emitter.loop(0, depth, 1, sums, [&](Index term, Values partial) {
      Values rows = thread.loadWide(emitter.advance(left, placeInSlice(row, term)));
      Values columns = thread.loadWide(emitter.advance(right, placeInSlice(column, term)));
      for (auto [number, sum] : llvm::enumerate(partial))
        sum = addProduct(sum, rows[number / kSide], columns[number % kSide]);
      return partial;
    });
  }

  std::pair<Index, Index> placeInTile(int64_t sum) const override {
    constexpr int64_t kAcross = kTile / kSide;
    return {thread.inBlock / kAcross * kSide + sum / kSide,
            thread.inBlock % kAcross * kSide + sum % kSide};
  }

private:
  static constexpr int64_t kSide = Thread::kWideElements;
  static constexpr int64_t kDepth = 16;
  /// The padding spreads the terms of one line over the banks.
  static constexpr int64_t kPitch = kTile + kSide;

  Value addProduct(Value sum, Value left, Value right) const {
    Emitter &emitter = thread.emitter;
    constexpr auto kFused = arith::FastMathFlags::contract;
    if (isa<FloatType>(element))
      return arith::AddFOp::create(emitter, sum,
                                   arith::MulFOp::create(emitter, left, right, kFused), kFused);
    return arith::AddIOp::create(emitter, sum, arith::MulIOp::create(emitter, left, right));
  }
};

/// The layouts are those of `mma.m16n8k16` in the PTX manual: four lanes share a line, and each
/// holds two neighbouring terms in a register.
class TensorCores : public Multiplier {
public:
  explicit TensorCores(Thread &thread)
      : Multiplier(thread, thread.emitter.getF16Type(), kDepth, kTile * kPitch),
        firstRow(thread.inBlock / kWarpThreads / 2 * 16),
        firstColumn(thread.inBlock / kWarpThreads % 2 * 32),
        group(thread.inBlock % kWarpThreads / 4), pair(thread.inBlock % 4 * 2) {}

  Index placeInSlice(Index line, Index term) const override { return line * kPitch + term; }

  Values addProducts(Pointer left, Pointer right, Values sums) const override {
    for (int64_t term = 0; term < kDepth; term += 16) {
      Values rows{load(left, firstRow, term), load(left, firstRow + 8, term),
                  load(left, firstRow, term + 8), load(left, firstRow + 8, term + 8)};
      for (int64_t fragment : llvm::seq(kSumsPerThread / 4)) {
        Index column = firstColumn + fragment * 8;
        Value *own = sums.begin() + fragment * 4;
        llvm::copy(thread.multiplyFragments(
                       rows, {load(right, column, term), load(right, column, term + 8)},
                       Values(own, own + 4)),
                   own);
      }
    }
    return sums;
  }

  std::pair<Index, Index> placeInTile(int64_t sum) const override {
    return {firstRow + group + sum % 4 / 2 * 8, firstColumn + pair + sum / 4 * 8 + sum % 2};
  }

private:
  static constexpr int64_t kDepth = 32;
  /// With this padding the lanes of a warp read from 32 different banks.
  static constexpr int64_t kPitch = kDepth + 8;

  Value load(Pointer slice, Index line, int64_t term) const {
    Pointer at = thread.emitter.advance(slice, placeInSlice(line + group, pair + term));
    return LLVM::LoadOp::create(thread.emitter, VectorType::get(2, element), at.address,
                                /*alignment=*/4);
  }

  Index firstRow, firstColumn, group, pair;
};

} // namespace

std::unique_ptr<Multiplier> plainMultiplier(Thread &thread, Type sumType) {
  return std::make_unique<Plain>(thread, sumType);
}

std::unique_ptr<Multiplier> tensorCoreMultiplier(Thread &thread) {
  return std::make_unique<TensorCores>(thread);
}

} // namespace eddy::codegen::gpu
