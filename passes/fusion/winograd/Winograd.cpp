// Winograd's F(4x4, 3x3) for convolutions with constant weights: 36 multiplications for 16 results
// instead of 144. The transforms of the weights, the input and the output are scatters; between
// them is a batch of products.

#include "dialects/analysis/IterationSpace.h"
#include "passes/fusion/winograd/Guards.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/Dialect/Arith/Utils/Utils.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_WINOGRADPASS
#include "passes/support/Passes.h.inc"

namespace {

using namespace winograd;

/// The polynomials are evaluated at 0, at plus and minus these, and at infinity. They are exact in
/// binary, and lose less precision than the usual 1 and 2.
constexpr double kNear = 0.625, kFar = 1.5;
constexpr std::array kPoints{0.0, kNear, -kNear, kFar, -kFar};

/// With fewer channels the transforms of the pixels cost more than they save, and with fewer tiles
/// so does that of the weights. It takes more tiles once the transformed weights leave the cache.
constexpr int64_t kFewestChannels = 16, kFewestTiles = 16;
constexpr int64_t kMostCachedFilters = 6400, kFewestTilesUncached = 48;
constexpr size_t kLargestEpilogue = 24;

bool pays(Convolution convolution) {
  int64_t inputs = convolution.channels, outputs = convolution.shape().back();
  return std::min(inputs, outputs) >= kFewestChannels &&
         convolution.tiles(0) * convolution.tiles(1) >=
             (inputs * outputs <= kMostCachedFilters ? kFewestTiles : kFewestTilesUncached) &&
         llvm::range_size(convolution.op.getEpilogue().getOps()) <= kLargestEpilogue;
}

/// What Lagrange's interpolation divides the value at `point` by.
constexpr double divisorAt(double point) {
  double divisor = 1;
  for (double other : kPoints)
    divisor *= other == point ? 1 : point - other;
  return divisor;
}

/// Applies `transform` along both sides of a square that is stored row by row.
SmallVector<Value> transformSquare(ArrayRef<Value> square, int64_t side, auto transform) {
  // Each round transforms the rows and transposes.
  SmallVector<Value> from(square), to;
  for (int round = 0; round < 2; ++round) {
    int64_t rows = std::ssize(from) / side;
    for (int64_t row = 0; row < rows; ++row) {
      auto line = transform(&from[row * side]);
      to.resize(line.size() * rows);
      for (size_t column = 0; column < line.size(); ++column)
        to[column * rows + row] = line[column];
    }
    std::swap(from, to);
  }
  return from;
}

/// The transformed tensors have the result's shape, with tiles for pixels and with an axis for the
/// elements of a patch in front of the channels.
class WinogradBuilder {
public:
  explicit WinogradBuilder(Convolution convolution)
      : convolution(convolution), builder(convolution.op.getLoc(), convolution.op),
        loc(builder.getLoc()), sizes(nn::createDims(builder, loc, convolution.op)),
        tiles(ValueRange(sizes).drop_back()) {
    tiles = convolution.withSides(tiles, index(convolution.tiles(0)), index(convolution.tiles(1)));
  }

  /// The convolution becomes one arm of a branch on its input, and the method the other.
  void build() {
    nn::ReduceOp direct = convolution.op;
    Value isEven = hasEvenTiles(builder, convolution, ValueRange(sizes).drop_back(), tiles);
    auto choice = ctl::CaseOp::create(builder, direct.getType(), isEven, 2U);
    builder.setInsertionPointAfter(choice);
    // As a reshape, the result states its sizes as the convolution did.
    Value result = nn::createReshape(builder, loc, choice.getResult(0), sizes);
    direct.replaceAllUsesWith(nn::createCast(builder, loc, result, direct.getType()));

    addBlock(builder, choice.getArms()[0]);
    direct->moveBefore(ctl::YieldOp::create(builder, direct.getResult()));
    addBlock(builder, choice.getArms()[1]);
    Value patches = transformInput();
    Value transformed = transformOutput(multiply(patches, transformWeights()));
    ctl::YieldOp::create(builder, nn::createCast(builder, loc, transformed, direct.getType()));
  }

private:
  Value transformInput() {
    Value channels = index(convolution.channels);
    Value empty =
        nn::createEmpty(builder, loc, concatenated(tiles, {index(kPatch * kPatch), channels}),
                        builder.getF32Type());
    return forTiles(empty, channels, [&](ValueRange tile, Value channel) {
      SmallVector<Value> patch;
      for (int64_t element : llvm::seq(kPatch * kPatch))
        patch.push_back(readImage(tile, {element / kPatch, element % kPatch}, channel));
      auto line = [&](const Value *pixels) { return transformPixels(pixels); };
      for (auto [element, value] : llvm::enumerate(transformSquare(patch, kPatch, line)))
        nn::StoreOp::create(builder, value, concatenated(tile, {index(element), channel}));
    });
  }

  /// A patch that hangs over the edge repeats the last pixel, which only discarded results use.
  Value readImage(ValueRange tile, std::array<int64_t, 2> within, Value channel) {
    SmallVector<Value> at(tile);
    for (int side : {0, 1}) {
      Value &pixel = at[convolution.spatial[side]];
      pixel = pixelOf(pixel, within[side]);
      int64_t last = convolution.size(side) + kTaps - 2;
      if ((convolution.tiles(side) - 1) * kTile + within[side] > last)
        pixel = arith::MinSIOp::create(builder, pixel, index(last));
    }
    return convolution.readImage(builder, at, channel);
  }

  std::array<Value, kPatch> transformPixels(const Value *d) {
    constexpr double kNear2 = kNear * kNear, kFar2 = kFar * kFar;
    auto atEnd = [&](const Value *e) {
      return addScaled(addScaled(e[4], -(kNear2 + kFar2), e[2]), kNear2 * kFar2, e[0]);
    };
    auto atPair = [&](double point, double otherSquared) {
      Value even = addScaled(d[4], -otherSquared, d[2]), odd = addScaled(d[3], -otherSquared, d[1]);
      return std::array{addScaled(even, point, odd), addScaled(even, -point, odd)};
    };
    auto near = atPair(kNear, kFar2), far = atPair(kFar, kNear2);
    return {atEnd(d), near[0], near[1], far[0], far[1], atEnd(d + 1)};
  }

  /// The result is packed like the weights, as [element of a patch, panel, input channel, lane].
  Value transformWeights() {
    ArrayRef<int64_t> shape = convolution.weightShape();
    SmallVector<Value> filters{index(shape.front()), index(convolution.channels),
                               index(shape.back())};
    Value empty = nn::createEmpty(builder, loc, concatenated(index(kPatch * kPatch), filters),
                                  builder.getF32Type());
    return nn::createScatter(builder, loc, empty, filters, 3, [&](ValueRange filter) {
      SmallVector<Value> at{filter[0], {}, {}, {}, filter[2]}, taps;
      at[convolution.weightAxis(convolution.channel)] = filter[1];
      for (int64_t tap : llvm::seq(kTaps * kTaps)) {
        at[convolution.weightAxis(convolution.taps[0])] = index(tap / kTaps);
        at[convolution.weightAxis(convolution.taps[1])] = index(tap % kTaps);
        Value weight = nn::createExtract(builder, loc, convolution.weights, at);
        taps.push_back(convertScalarToDtype(builder, loc, weight, builder.getF32Type(), false));
      }
      auto line = [&](const Value *weights) { return evaluateTaps(weights); };
      for (auto [element, value] : llvm::enumerate(transformSquare(taps, kTaps, line)))
        nn::StoreOp::create(builder, value, concatenated(index(element), filter));
    });
  }

  std::array<Value, kPatch> evaluateTaps(const Value *g) {
    auto atPair = [&](double point) {
      double scale = 1 / divisorAt(point);
      Value even = addScaled(addScaled({}, scale, g[0]), scale * point * point, g[2]);
      return std::array{addScaled(even, scale * point, g[1]),
                        addScaled(even, -scale * point, g[1])};
    };
    auto near = atPair(kNear), far = atPair(kFar);
    return {addScaled({}, 1 / divisorAt(0), g[0]), near[0], near[1], far[0], far[1], g[2]};
  }

  Value multiply(Value patches, Value packed) {
    ArrayRef<int64_t> stored = convolution.weightShape();
    Type real = builder.getF32Type();
    auto type = RankedTensorType::get(
        {kPatch * kPatch, stored.front() * stored.back(), convolution.channels}, real);
    auto encoding = kernel::EncodingAttr::get(real, stored.back(), 1);
    Value weights = kernel::DecodeOp::create(builder, type, packed, encoding, 1);
    auto term = [&](ValueRange at) -> Value {
      ValueRange tile = at.drop_back(3);
      Value element = at.end()[-3], output = at.end()[-2], input = at.back();
      Value pixel = nn::createExtract(builder, loc, patches, concatenated(tile, {element, input}));
      Value weight = nn::createExtract(builder, loc, weights, {element, output, input});
      return arith::MulFOp::create(builder, pixel, weight);
    };
    SmallVector<Value> shape = concatenated(tiles, {index(kPatch * kPatch), sizes.back()});
    return nn::createReduce(builder, loc, nn::Combiner::Add, shape, index(convolution.channels),
                            builder.getF32Type(), term);
  }

  Value transformOutput(Value products) {
    Value empty = nn::createEmpty(builder, loc, sizes, builder.getF32Type());
    return forTiles(empty, sizes.back(), [&](ValueRange tile, Value channel) {
      SmallVector<Value> patch;
      for (int64_t element : llvm::seq(kPatch * kPatch))
        patch.push_back(nn::createExtract(builder, loc, products,
                                          concatenated(tile, {index(element), channel})));
      auto line = [&](const Value *values) { return interpolate(values); };
      for (auto [element, sum] : llvm::enumerate(transformSquare(patch, kPatch, line)))
        writeResult(concatenated(tile, channel), element, sum);
    });
  }

  std::array<Value, kTile> interpolate(const Value *m) {
    auto add = [&](Value a, Value b) -> Value { return arith::AddFOp::create(builder, a, b); };
    auto subtract = [&](Value a, Value b) -> Value { return arith::SubFOp::create(builder, a, b); };
    Value nearEven = add(m[1], m[2]), nearOdd = subtract(m[1], m[2]);
    Value farEven = add(m[3], m[4]), farOdd = subtract(m[3], m[4]);
    auto power = [&](Value start, int exponent, Value near, Value far) {
      start = addScaled(start, std::pow(kNear, exponent), near);
      return addScaled(start, std::pow(kFar, exponent), far);
    };
    return {add(add(m[0], nearEven), farEven), power({}, 1, nearOdd, farOdd),
            power({}, 2, nearEven, farEven), power(m[5], 3, nearOdd, farOdd)};
  }

  void writeResult(SmallVector<Value> at, int64_t element, Value sum) {
    OpBuilder::InsertionGuard guard(builder);
    for (auto [side, offset] : {std::pair(0, element / kTile), std::pair(1, element % kTile)}) {
      Value &pixel = at[convolution.spatial[side]];
      pixel = pixelOf(pixel, offset);
      if ((convolution.tiles(side) - 1) * kTile + offset < convolution.size(side))
        continue;
      Value exists = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, pixel,
                                           index(convolution.size(side)));
      builder.setInsertionPointToStart(scf::IfOp::create(builder, exists, false).thenBlock());
    }
    if (Region &epilogue = convolution.op.getEpilogue(); !epilogue.empty())
      sum = cloneBody(builder, epilogue, concatenated(at, sum));
    nn::StoreOp::create(builder, sum, at);
  }

  Value forTiles(Value destination, Value channels, function_ref<void(ValueRange, Value)> body) {
    return nn::createScatter(builder, loc, destination, concatenated(tiles, channels),
                             std::ssize(sizes),
                             [&](ValueRange at) { body(at.drop_back(), at.back()); });
  }

  Value pixelOf(Value tile, int64_t within) {
    Value first = arith::MulIOp::create(builder, tile, index(kTile));
    return builder.createOrFold<arith::AddIOp>(first, index(within));
  }

  /// `start` may be null.
  Value addScaled(Value start, double factor, Value value) {
    Value scale =
        arith::ConstantOp::create(builder, builder.getF32FloatAttr(static_cast<float>(factor)));
    constexpr auto kFused = arith::FastMathFlags::contract;
    Value scaled = arith::MulFOp::create(builder, value, scale, kFused);
    return start ? arith::AddFOp::create(builder, start, scaled, kFused) : scaled;
  }

  Value index(int64_t value) { return nn::createIndex(builder, loc, value); }

  Convolution convolution;
  ImplicitLocOpBuilder builder;
  Location loc;
  SmallVector<Value> sizes, tiles;
};

struct Winograd : impl::WinogradPassBase<Winograd> {
  void runOnOperation() override {
    bool changed = false;
    for (Operation *op : collectOps<nn::ReduceOp>(getOperation())) {
      std::optional<Convolution> convolution = Convolution::match(cast<nn::ReduceOp>(op));
      if (convolution && pays(*convolution) && hasOrdinaryWeights(*convolution)) {
        WinogradBuilder(*convolution).build();
        changed = true;
      }
    }
    if (changed)
      simplify(getOperation());
  }
};

} // namespace
} // namespace eddy
