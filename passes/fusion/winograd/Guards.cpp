#include "passes/fusion/winograd/Guards.h"

#include "dialects/nn/Constants.h"
#include "dialects/support/MappedFiles.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

#include <cmath>

using namespace mlir;

namespace eddy::winograd {
namespace {

/// Within these magnitudes, neither the transforms nor the products overflow or underflow.
constexpr float kLeast = 0x1p-40F, kGreatest = 0x1p40F;
/// A weight counts if it is at least this share of its filter's largest.
constexpr float kLeastShare = 0x1p-12F;
/// Weights that are integers of this many bits, times a power of two, can give exact sums.
constexpr int kExactBits = 16;
/// The largest pixel of a window may be this many powers of two below that of its tile.
constexpr int32_t kWidestSpread = 5;

/// The magnitudes of one output channel's weights, tap by tap.
template <typename Stored>
std::vector<float> filterOf(const Convolution &convolution, int64_t output) {
  SmallVector<int64_t> strides = computeSuffixProduct(convolution.weightShape());
  auto strideOf = [&](int64_t axis) { return strides[convolution.weightAxis(axis)]; };
  int64_t width = convolution.weightShape().back();
  const char *bytes = nn::constantBytes(nn::constantOf(convolution.weights)).data();
  std::vector<float> filter(kTaps * kTaps * convolution.channels);
  nn::forEachStrided(
      {kTaps, kTaps, convolution.channels},
      {strideOf(convolution.taps[0]), strideOf(convolution.taps[1]), strideOf(convolution.channel)},
      output / width * strides[0] + output % width, [&](int64_t to, int64_t from) {
        Stored weight = 0;
        std::memcpy(&weight, bytes + from * sizeof(weight), sizeof(weight));
        filter[to] = std::abs(static_cast<float>(weight));
      });
  releasePagesAfter(filter.size() * sizeof(Stored));
  return filter;
}

bool isOrdinary(ArrayRef<float> filter, size_t channels) {
  if (!llvm::all_of(filter, [](float weight) { return weight < kGreatest; }))
    return false;
  float largest = *llvm::max_element(filter);
  if (largest == 0)
    return true;
  auto isInteger = [&](float weight) {
    float scaled = std::ldexp(weight, kExactBits - 1 - std::ilogb(largest));
    return scaled == std::trunc(scaled);
  };
  if (llvm::all_of(filter, isInteger))
    return false;
  auto counts = [&](float weight) { return weight >= largest * kLeastShare; };
  for (; !filter.empty(); filter = filter.drop_front(channels))
    if (3 * static_cast<size_t>(llvm::count_if(filter.take_front(channels), counts)) < 2 * channels)
      return false;
  return true;
}

} // namespace

bool hasOrdinaryWeights(const Convolution &convolution) {
  auto read =
      convolution.weights.getType().getElementType().isF32() ? filterOf<float> : filterOf<_Float16>;
  return llvm::all_of(llvm::seq(convolution.shape().back()), [&](int64_t output) {
    return isOrdinary(read(convolution, output), convolution.channels);
  });
}

// Magnitudes are compared by their bits, which order NaN above infinity, and whose difference is
// about the logarithm of their ratio.
Value hasEvenTiles(ImplicitLocOpBuilder &builder, const Convolution &convolution, ValueRange pixels,
                   ValueRange tiles) {
  Location loc = builder.getLoc();
  Type bits = builder.getI32Type();
  auto index = [&](int64_t value) { return nn::createIndex(builder, loc, value); };
  auto number = [&](int32_t value) { return arith::ConstantIntOp::create(builder, bits, value); };
  auto less = [&](Value lhs, Value rhs) -> Value {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, lhs, rhs);
  };
  auto maximum = [&](ValueRange sizes, ValueRange extents, nn::BodyBuilder term) -> Value {
    return nn::createReduce(builder, loc, nn::Combiner::Max, sizes, extents, bits, term);
  };

  SmallVector<Value> image = convolution.withSides(pixels, index(convolution.size(0) + kTaps - 1),
                                                   index(convolution.size(1) + kTaps - 1));
  Value ofPixels = maximum(image, index(convolution.channels), [&](ValueRange at) {
    Value pixel = convolution.readImage(builder, at.drop_back(), at.back());
    return arith::AndIOp::create(builder, arith::BitcastOp::create(builder, bits, pixel),
                                 number(INT32_MAX));
  });

  Value ofWindows = nn::createMap(builder, loc, pixels, bits, [&](ValueRange at) {
    Value largest;
    for (int64_t tap : llvm::seq(kTaps * kTaps)) {
      auto moved = [&](int side, int64_t by) {
        return builder.createOrFold<arith::AddIOp>(at[convolution.spatial[side]], index(by));
      };
      Value pixel = nn::createExtract(
          builder, loc, ofPixels,
          convolution.withSides(at, moved(0, tap / kTaps), moved(1, tap % kTaps)));
      largest = largest ? arith::MaxSIOp::create(builder, largest, pixel) : pixel;
    }
    return largest;
  });

  Value anyUneven = maximum({}, tiles, [&](ValueRange tile) {
    Value least, largest;
    for (int64_t result : llvm::seq(kTile * kTile)) {
      auto within = [&](int side, int64_t offset) -> Value {
        Value first = arith::MulIOp::create(builder, tile[convolution.spatial[side]], index(kTile));
        return arith::MinSIOp::create(builder, arith::AddIOp::create(builder, first, index(offset)),
                                      index(convolution.size(side) - 1));
      };
      Value window = nn::createExtract(
          builder, loc, ofWindows,
          convolution.withSides(tile, within(0, result / kTile), within(1, result % kTile)));
      least = least ? arith::MinSIOp::create(builder, least, window) : window;
      largest = largest ? arith::MaxSIOp::create(builder, largest, window) : window;
    }
    constexpr int32_t kOctave = 1 << (std::numeric_limits<float>::digits - 1);
    Value isSpread =
        less(number(kWidestSpread * kOctave), arith::SubIOp::create(builder, largest, least));
    Value isHuge = less(number(std::bit_cast<int32_t>(kGreatest)), largest);
    Value isTiny = arith::AndIOp::create(builder, less(number(0), largest),
                                         less(largest, number(std::bit_cast<int32_t>(kLeast))));
    return arith::ExtUIOp::create(
        builder, bits,
        arith::OrIOp::create(builder, isSpread, arith::OrIOp::create(builder, isHuge, isTiny)));
  });
  return less(nn::createExtract(builder, loc, anyUneven, {}), number(1));
}

} // namespace eddy::winograd
