// Winograd's F(4x4, 3x3) for convolutions with constant weights: 36 multiplications for 16 results
// instead of 144. The input and output transforms are scatters; between them is a batch of
// products.

#include "dialects/nn/Constants.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/kernels/Nest.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_WINOGRADPASS
#include "passes/Passes.h.inc"

namespace {

constexpr int64_t kTaps = 3, kTile = 4, kPatch = kTile + kTaps - 1;
/// The polynomials are evaluated at 0, at plus and minus these, and at infinity. They are exact in
/// binary, and lose less precision than the usual 1 and 2.
constexpr double kNear = 0.625, kFar = 1.5;
constexpr std::array kPoints{0.0, kNear, -kNear, kFar, -kFar};

/// With fewer channels the transforms cost more than they save. With fewer tiles, so does reading
/// weights that are four times as large.
constexpr int64_t kFewestChannels = 16, kFewestTiles = 16;
constexpr size_t kLargestEpilogue = 24;

/// A reduction over one axis of channels and two of taps, each of which slides with an axis of the
/// result. Axes are positions among the indices of its body.
struct Convolution {
  nn::ReduceOp op;
  nn::ExtractOp image;
  TypedAttr weights;
  /// The weights' stride along each axis, and then their offset.
  SmallVector<int64_t> weightLayout;
  SmallVector<int64_t, 2> spatial, taps;
  int64_t channel = 0, channels = 0;

  ArrayRef<int64_t> shape() const {
    return cast<ShapedType>(op->getResult(0).getType()).getShape();
  }
  int64_t size(int side) const { return shape()[spatial[side]]; }
  int64_t tiles(int side) const { return llvm::divideCeilSigned(size(side), kTile); }
};

/// Finds the axis of the result along which the image moves as it does along `tap`.
bool pairWithSpatialAxis(Convolution &found, const nn::StridedAccess &image, int64_t tap) {
  for (auto [axis, size] : llvm::enumerate(found.shape().drop_back())) {
    if (image.strides[axis] == image.strides[tap] && ShapedType::isStatic(size) &&
        !llvm::is_contained(found.spatial, axis)) {
      found.spatial.push_back(static_cast<int64_t>(axis));
      found.taps.push_back(tap);
      return true;
    }
  }
  return false;
}

std::optional<Convolution> matchConvolution(nn::ReduceOp reduce) {
  Nest nest(reduce);
  auto product = nest.asProduct();
  int64_t rank = reduce.getType().getRank();
  if (!product || !reduce.getType().getElementType().isF32() || !product->first.getType().isF32() ||
      !product->second.getType().isF32() || reduce.getExtents().size() != 3 || rank < 3)
    return std::nullopt;
  nn::StridedAccess image = *nest.accessOf(product->first);
  auto layout = nest.accessOf(product->second)->asConstants();
  TypedAttr weights = nn::constantOf(product->second.getSource());
  if (!weights || !layout || image.strides[rank - 1] != 0 ||
      !llvm::all_of(ArrayRef(*layout).take_front(rank - 1), std::logical_not()))
    return std::nullopt;
  Convolution found{reduce, product->first, weights, *layout};
  SmallVector<int64_t> walk = {found.shape().back()};
  for (int64_t axis : llvm::seq(rank, rank + 3)) {
    walk.push_back(nest.extents[axis].asConstant().value_or(0));
    if (walk.back() != kTaps || !pairWithSpatialAxis(found, image, axis))
      std::tie(found.channel, found.channels) = std::pair(axis, walk.back());
  }
  bool pays = found.taps.size() == 2 && std::min(found.channels, walk.front()) >= kFewestChannels &&
              found.tiles(0) * found.tiles(1) >= kFewestTiles &&
              llvm::range_size(reduce.getEpilogue().getOps()) <= kLargestEpilogue;
  if (!pays || !nn::staysWithin(product->second.getSource().getType().getNumElements(), walk,
                                ArrayRef(*layout).slice(rank - 1, 4), layout->back()))
    return std::nullopt;
  return found;
}

/// Applies `transform` along both sides of a square that is stored row by row.
template <typename T>
SmallVector<T, kPatch * kPatch> transformSquare(ArrayRef<T> square, int64_t side, auto transform) {
  // Each round transforms the rows and transposes.
  SmallVector<T, kPatch * kPatch> from(square), to;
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

/// The weights as [patch, input channel, output channel].
TypedAttr transformWeights(const Convolution &convolution) {
  auto scales = llvm::map_to_vector(kPoints, [](double point) {
    double divisor = 1;
    for (double other : kPoints)
      divisor *= other == point ? 1 : point - other;
    return 1 / divisor;
  });
  auto evaluate = [&](const double *tap) {
    std::array<double, kPatch> values{};
    for (size_t i = 0; i < kPoints.size(); ++i)
      values[i] = (tap[0] + kPoints[i] * (tap[1] + kPoints[i] * tap[2])) * scales[i];
    values.back() = tap[2];
    return values;
  };
  ArrayRef<int64_t> layout = convolution.weightLayout;
  int64_t inputs = convolution.channels, outputs = convolution.shape().back();
  const char *source = nn::constantBytes(convolution.weights).data();
  auto type = RankedTensorType::get({kPatch * kPatch, inputs, outputs},
                                    getElementTypeOrSelf(convolution.weights));
  return nn::makeConstant(type, [&](MutableArrayRef<char> bytes) {
    auto transformFilter = [&](int64_t filter, int64_t start) {
      std::array<double, kTaps * kTaps> taps{};
      nn::forEachStrided({kTaps, kTaps}, {layout[convolution.taps[0]], layout[convolution.taps[1]]},
                         start, [&](int64_t tap, int64_t from) {
                           float weight = 0;
                           std::memcpy(&weight, source + from * sizeof(float), sizeof(float));
                           taps[tap] = weight;
                         });
      for (float value : transformSquare<double>(taps, kTaps, evaluate)) {
        std::memcpy(bytes.data() + filter * sizeof(float), &value, sizeof(float));
        filter += inputs * outputs;
      }
    };
    nn::forEachStrided({inputs, outputs},
                       {layout[convolution.channel], layout[convolution.shape().size() - 1]},
                       layout.back(), transformFilter);
  });
}

/// The transformed tensors have the result's shape, with tiles for pixels and with an axis for the
/// elements of a patch in front of the channels.
class WinogradBuilder {
public:
  explicit WinogradBuilder(Convolution convolution)
      : convolution(convolution), builder(convolution.op.getLoc(), convolution.op),
        loc(builder.getLoc()), sizes(nn::createDims(builder, loc, convolution.op)),
        tiles(ValueRange(sizes).drop_back()) {
    for (int side : {0, 1})
      tiles[convolution.spatial[side]] = index(convolution.tiles(side));
  }

  Value build() {
    Value result = transformOutput(multiply(transformInput()));
    return nn::createCast(builder, loc, result, convolution.op.getType());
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
      for (auto [element, value] : llvm::enumerate(transformSquare<Value>(patch, kPatch, line)))
        nn::StoreOp::create(builder, value, concatenated(tile, {index(element), channel}));
    });
  }

  /// A patch that hangs over the edge repeats the last pixel, which only discarded results use.
  Value readImage(ValueRange tile, std::array<int64_t, 2> within, Value channel) {
    Region &body = convolution.op.getBody();
    SmallVector<Value> at(tile);
    at.resize(body.getNumArguments(), index(0));
    at[convolution.channel] = channel;
    for (int side : {0, 1}) {
      Value &pixel = at[convolution.spatial[side]];
      pixel = pixelOf(pixel, within[side]);
      int64_t last = convolution.size(side) + kTaps - 2;
      if ((convolution.tiles(side) - 1) * kTile + within[side] > last)
        pixel = arith::MinSIOp::create(builder, pixel, index(last));
    }
    return cloneBody(builder, body, at, convolution.image);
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

  Value multiply(Value patches) {
    Value weights = arith::ConstantOp::create(builder, transformWeights(convolution));
    auto term = [&](ValueRange at) -> Value {
      ValueRange tile = at.drop_back(3);
      Value element = at.end()[-3], output = at.end()[-2], input = at.back();
      Value pixel = nn::createExtract(builder, loc, patches, concatenated(tile, {element, input}));
      Value weight = nn::createExtract(builder, loc, weights, {element, input, output});
      return arith::MulFOp::create(builder, pixel, weight);
    };
    SmallVector<Value> shape = concatenated(tiles, {index(kPatch * kPatch), sizes.back()});
    nn::ReduceOp products =
        nn::createReduce(builder, loc, nn::Combiner::Add, shape, index(convolution.channels),
                         builder.getF32Type(), term);
    products->setAttr(kExact, builder.getUnitAttr());
    return products;
  }

  Value transformOutput(Value products) {
    Value empty = nn::createEmpty(builder, loc, sizes, builder.getF32Type());
    return forTiles(empty, sizes.back(), [&](ValueRange tile, Value channel) {
      SmallVector<Value> patch;
      for (int64_t element : llvm::seq(kPatch * kPatch))
        patch.push_back(nn::createExtract(builder, loc, products,
                                          concatenated(tile, {index(element), channel})));
      auto line = [&](const Value *values) { return interpolate(values); };
      for (auto [element, sum] : llvm::enumerate(transformSquare<Value>(patch, kPatch, line)))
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
    Value scaled = arith::MulFOp::create(builder, value, scale);
    return start ? arith::AddFOp::create(builder, start, scaled) : scaled;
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
      if (std::optional<Convolution> convolution = matchConvolution(cast<nn::ReduceOp>(op))) {
        op->getResult(0).replaceAllUsesWith(WinogradBuilder(*convolution).build());
        op->erase();
        changed = true;
      }
    }
    if (changed)
      simplify(getOperation());
  }
};

} // namespace
} // namespace eddy
