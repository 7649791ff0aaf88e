// Operators on the boxes of an object detector.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Interpolation.h"

namespace eddy::importer {
namespace {

/// Each box as its lower corner followed by its upper one.
Tensor orderedCorners(const Tensor &boxes, bool areCentred) {
  return map(boxes.shape(), boxes.type(), [&](Scalars i) {
    Scalar first = boxes({i[0], i[1], i[2] % 2});
    Scalar second = boxes({i[0], i[1], i[2] % 2 + 2});
    return areCentred ? select(i[2] < 2, first - second / 2, first + second / 2)
                      : select(i[2] < 2, min(first, second), max(first, second));
  });
}

Tensor expandNonMaxSuppression(Node &node) {
  Tensor scores = node.input(1);
  requireRank(scores, 3, "scores");
  Tensor boxes = requireShape(node.input(0), {scores.size(0), scores.size(2), 4}, "boxes");
  auto isGiven = [&](size_t input) {
    return node.hasInput(input) && !node.input(input).count().is(0);
  };
  Scalar most = isGiven(2) ? clamp(node.scalar(2), 0, scores.size(2)) : 0;
  Scalar overlap = (isGiven(3) ? node.scalar(3) : 0.0).to(ElementType::Float);
  Scalar threshold = (isGiven(4) ? node.scalar(4) : 0.0).to(ElementType::Float);
  require(overlap >= 0 && overlap <= 1, "iou_threshold must lie between 0 and 1");

  llvm::SmallVector<mlir::Value> arguments{
      orderedCorners(boxes, node.flag("center_point_box")).value(), scores.value()};
  arguments.append(
      valuesOf(joined(scores.shape(), {most, overlap, isGiven(4) ? 1 : 0, threshold})));
  Scalar room = scores.size(0) * scores.size(1) * most * 3 + 1;
  Tensor found = routine("non_max_suppression", arguments, room, ElementType::Int64)[0];
  Scalar count = found(Scalar(0));
  assumeWithin(count, 0, kMaxSize);
  return reshape(slice(found, 0, 1, count * 3), {count, 3});
}

/// Where RoiAlign samples along one axis. Each sample has two taps: the pixels on either side.
struct RegionSamples {
  /// For each region, the samples in one bin.
  Tensor counts;
  /// The most taps that a bin has.
  Scalar taps;
  /// By region, bin and tap.
  Tensor positions, weights;
};

/// `column` is where a region's start along the axis is listed.
RegionSamples sampleRegions(const Node &node, const Tensor &regions, int64_t column,
                            const Scalar &size, int64_t bins) {
  bool isCentred =
      node.opset() >= 16 && node.choice("coordinate_transformation_mode",
                                        {"half_pixel", "output_half_pixel"}) == "half_pixel";
  auto edge = [&](const Scalar &region, int64_t which) {
    return regions({region, which}) * node.real("spatial_scale") - (isCentred ? 0.5 : 0.0);
  };
  auto binLength = [&](const Scalar &region) {
    Scalar length = edge(region, column + 2) - edge(region, column);
    return (isCentred ? length : max(length, 1)) / bins;
  };
  int64_t ratio = node.integer("sampling_ratio");
  Tensor counts = map(regions.size(0), ElementType::Int64, [&](Scalars i) {
    return ratio > 0 ? ratio : max(ceil(binLength(i[0])).to(ElementType::Int64), 0);
  });
  Scalar most =
      ratio > 0 ? ratio : max(reduceAll(Combine::Max, counts.shape(), counts.type(), counts), 0);
  requireValidShape({regions.size(0), bins, most});

  ElementType type = computeType(regions.type());
  auto coordinate = [&](Scalars i) {
    Scalar withinBin = ((i[2] / 2).to(type) + 0.5) * binLength(i[0]) / counts(i[0]).to(type);
    return edge(i[0], column) + i[1].to(type) * binLength(i[0]) + withinBin;
  };
  auto clamped = [&](Scalars i) { return clamp(coordinate(i), 0, (size - 1).to(type)); };
  Shape table{regions.size(0), bins, most * 2};
  return {counts, table[2],
          map(table, ElementType::Int64,
              [&](Scalars i) {
                return clamp(clamped(i).to(ElementType::Int64) + i[2] % 2, 0, size - 1);
              }),
          map(table, type, [&](Scalars i) {
            Scalar fraction = clamped(i) - floor(clamped(i));
            Scalar isOutside = coordinate(i) < -1 || coordinate(i) > size.to(type);
            return select(isOutside, 0, select(i[2] % 2 == 0, 1 - fraction, fraction));
          })};
}

void requireImagesExist(const Tensor &images, const Tensor &x) {
  requireNone(images, [&](const Scalar &image) { return image < 0 || image >= x.size(0); },
              "a region is in image {}, but there are {}", {x.size(0)});
}

Tensor expandRoiAlign(Node &node) {
  Tensor x = node.input(0);
  Tensor images = node.input(2);
  requireRank(x, 4, "X");
  requireRank(images, 1, "batch_indices");
  Tensor regions = requireShape(node.input(1), {images.size(0), 4}, "rois");
  requireImagesExist(images, x);
  require(images.size(0) == 0 || x.size(2) * x.size(3) > 0, "cannot sample the empty shape {}",
          {x.shape()});
  int64_t height = node.integer("output_height");
  int64_t width = node.integer("output_width");
  Shape shape{images.size(0), height, width, x.size(1)};
  requireValidShape(shape);
  RegionSamples down = sampleRegions(node, regions, 1, x.size(2), height);
  RegionSamples across = sampleRegions(node, regions, 0, x.size(3), width);

  bool averages = node.choice("mode", {"avg", "max"}) == "avg";
  ElementType type = computeType(x.type());
  Tensor pixels = pixelRows(x);
  Tensor pooled =
      reduce(averages ? Combine::Add : Combine::Max, shape, {down.taps, across.taps}, type,
             [&](Scalars i, Scalars k) {
               Index y{i[0], i[1], k[0]};
               Index z{i[0], i[2], k[1]};
               Scalar exists = node.integer("sampling_ratio") > 0
                                   ? Scalar(true)
                                   : k[0] < down.counts(i[0]) * 2 && k[1] < across.counts(i[0]) * 2;
               return ifElse(
                   exists,
                   [&] {
                     Scalar row = linearise({images(i[0]), down.positions(y), across.positions(z)},
                                            erased(x.shape(), 1));
                     return down.weights(y) * across.weights(z) * pixels({row, i[3]});
                   },
                   [&] { return averages ? Scalar(0).to(type) : Scalar::lowest(type); });
             });
  Tensor y = map(shape, x.type(), [&](Scalars i) {
    Scalar count = (down.counts(i[0]) * across.counts(i[0])).to(type);
    return select(count == 0, 0, averages ? pooled(i) / count : pooled(i));
  });
  return moveAxis(y, 3, 1);
}

/// For each region and bin along one axis, its first pixel and the one after its last.
Tensor binEdges(const Node &node, const Tensor &regions, int64_t column, const Scalar &size,
                int64_t bins) {
  return map({regions.size(0), bins, 2}, ElementType::Int64, [&](Scalars i) {
    auto edge = [&](int64_t which) {
      Scalar at = regions({i[0], which}) * node.real("spatial_scale");
      return select(at < 0, ceil(at - 0.5), floor(at + 0.5));
    };
    Scalar length = max(edge(column + 2) - edge(column) + 1, 1) / bins;
    Scalar offset = (i[1] + i[2]).to(length.type()) * length;
    Scalar at = edge(column) + select(i[2] == 0, floor(offset), ceil(offset));
    return clamp(min(at, size.to(at.type())).to(ElementType::Int64), 0, size);
  });
}

Tensor expandMaxRoiPool(Node &node) {
  Tensor x = node.input(0);
  Tensor regions = node.input(1);
  requireRank(x, 4, "X");
  requireRank(regions, 2, "rois");
  regions = requireShape(regions, {regions.size(0), 5}, "rois");
  Tensor images = cast(take(regions, 1, 0), ElementType::Int64);
  requireImagesExist(images, x);
  Axes bins = node.integers("pooled_shape", 2, 1);
  Shape shape{regions.size(0), bins[0], bins[1], x.size(1)};
  requireValidShape(shape);
  Tensor edges[] = {binEdges(node, regions, 2, x.size(2), bins[0]),
                    binEdges(node, regions, 1, x.size(3), bins[1])};
  auto first = [&](size_t axis, Scalars i) { return edges[axis]({i[0], i[1 + axis], 0}); };
  auto length = [&](size_t axis, Scalars i) {
    return edges[axis]({i[0], i[1 + axis], 1}) - first(axis, i);
  };
  auto longest = [&](size_t axis) {
    return max(reduceAll(Combine::Max, Scalars(shape).drop_back(), ElementType::Int64,
                         [&](Scalars i) { return length(axis, i); }),
               0);
  };

  ElementType type = computeType(x.type());
  Tensor pixels = pixelRows(x);
  Tensor peaks =
      reduce(Combine::Max, shape, {longest(0), longest(1)}, type, [&](Scalars i, Scalars k) {
        Index pixel{images(i[0]), first(0, i) + k[0], first(1, i) + k[1]};
        return ifElse(
            k[0] < length(0, i) && k[1] < length(1, i),
            [&] { return pixels({linearise(pixel, erased(x.shape(), 1)), i[3]}); },
            [&] { return Scalar::lowest(type); });
      });
  Tensor y = map(shape, x.type(), [&](Scalars i) {
    return select(length(0, i) > 0 && length(1, i) > 0, peaks(i), 0);
  });
  return moveAxis(y, 3, 1);
}

} // namespace

void addDetectionOperators(Registry &registry) {
  registry.add("MaxRoiPool", expandMaxRoiPool);
  registry.add("NonMaxSuppression", expandNonMaxSuppression);
  registry.add("RoiAlign", expandRoiAlign);
}

} // namespace eddy::importer
