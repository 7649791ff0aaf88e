// Operators that read an image at coordinates which are themselves data.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Interpolation.h"
#include "compiler/frontend/onnx/operators/Window.h"

namespace eddy::importer {
namespace {

enum class Border : uint8_t {
  Zeros,
  Edge,
  ReflectAtCentre, ///< of the outermost pixel
  ReflectAtRim,
};

/// The pixel that stands in for one at any position.
Scalar pixelFor(Border border, const Scalar &position, const Scalar &size) {
  if (border == Border::Zeros || border == Border::Edge)
    return clamp(position, 0, size - 1);
  int64_t repeated = border == Border::ReflectAtRim ? 1 : 0;
  Scalar period = max((size - 1 + repeated) * 2, 1);
  Scalar phase = (position % period + period) % period;
  return min(phase, period - repeated - phase);
}

/// The pixels and weights around a set of points, worked out once for all channels. The first index
/// of a point is its image.
class Samples {
public:
  /// `taps` pixels count along each axis: 1 for the nearest, 2 for linear and 4 for cubic.
  Samples(const Tensor &x, Scalars points, int64_t taps, Border border,
          llvm::function_ref<Scalar(Scalars point, size_t axis)> coordinate);

  /// One extent for each spatial axis.
  Shape taps() const { return Shape(axes.size(), axes[0].weights.size(0)); }
  /// What one pixel contributes to a point.
  Scalar term(Scalars point, const Scalar &channel, Scalars tap) const;

private:
  /// By tap and point.
  struct Axis {
    Tensor positions, weights;
  };

  Shape sizes;
  Tensor pixels;
  llvm::SmallVector<Axis, 2> axes;
};

Samples::Samples(const Tensor &x, Scalars points, int64_t taps, Border border,
                 llvm::function_ref<Scalar(Scalars, size_t)> coordinate)
    : sizes(erased(x.shape(), 1)), pixels(pixelRows(x)) {
  require(pixels.size(0) > 0 || product(points) == 0, "cannot sample the empty shape {}",
          {x.shape()});
  ElementType type = x.type() == ElementType::Double ? x.type() : ElementType::Float;
  Shape table = joined(Scalar(taps), points);
  for (auto [axis, size] : llvm::enumerate(spatialSizes(x))) {
    auto at = [&](Scalars i) {
      return clamp(coordinate(i.drop_front(), axis).to(type), -0x1p30, 0x1p30);
    };
    auto position = [&](Scalars i) {
      Scalar base = taps == 1 ? roundToEven(at(i)) : floor(at(i));
      return base.to(ElementType::Int32).to(ElementType::Int64) + i[0] - (taps - 1) / 2;
    };
    auto weight = [&](Scalars i) {
      Scalar distance = abs(at(i) - floor(at(i)) - (i[0] - (taps - 1) / 2).to(type));
      Scalar full = taps == 1 ? 1 : taps == 2 ? 1 - distance : cubicWeight(distance, -0.75);
      return select(border != Border::Zeros || (position(i) >= 0 && position(i) < size), full, 0);
    };
    axes.push_back({map(table, ElementType::Int64,
                        [&](Scalars i) { return pixelFor(border, position(i), size); }),
                    map(table, type, weight)});
  }
}

Scalar Samples::term(Scalars point, const Scalar &channel, Scalars tap) const {
  Index pixel{point[0]};
  Scalar weight = Scalar(1).to(axes[0].weights.type());
  for (auto [axis, which] : llvm::zip_equal(axes, tap)) {
    pixel.push_back(axis.positions(joined(which, point)));
    weight = weight * axis.weights(joined(which, point));
  }
  Scalar element = pixels({linearise(pixel, sizes), channel});
  return select(weight == 0, 0,
                product(taps()).is(1) ? element : weight * element.to(weight.type()));
}

Tensor expandGridSample(Node &node) {
  Tensor x = node.input(0);
  Tensor grid = node.input(1);
  Scalars sizes = spatialSizes(x);
  requireRank(grid, x.rank(), "grid");
  grid = requireShape(
      grid, joined(x.size(0), grid.shape().slice(1, sizes.size()), Scalar(sizes.size())), "grid");
  llvm::StringRef mode = node.choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  llvm::StringRef padding = node.choice("padding_mode", {"zeros", "border", "reflection"});
  bool alignsCorners = node.flag("align_corners");
  Border border = padding == "zeros"    ? Border::Zeros
                  : padding == "border" ? Border::Edge
                  : alignsCorners       ? Border::ReflectAtCentre
                                        : Border::ReflectAtRim;
  auto coordinate = [&](Scalars point, size_t axis) {
    Scalar shifted = grid(joined(point, Scalar(sizes.size() - 1 - axis))) + 1;
    Scalar size = sizes[axis].to(shifted.type());
    return alignsCorners ? shifted / 2 * (size - 1) : (shifted * size - 1) / 2;
  };
  Scalars points = grid.shape().drop_back();
  int64_t taps = mode == "nearest" ? 1 : mode.ends_with("linear") ? 2 : 4;
  if (x.type() == ElementType::String && taps > 1)
    reject("it cannot interpolate strings");
  Samples samples(x, points, taps, border, coordinate);
  ElementType type = taps == 1 || isFloat(x.type()) ? x.type() : ElementType::Float;
  Tensor y = sumOfFew(joined(points, x.size(1)), samples.taps(), type, [&](Scalars i, Scalars tap) {
    return samples.term(i.drop_back(), i.back(), tap);
  });
  return moveAxis(cast(y, x.type()), x.rank() - 1, 1);
}

/// The schema's function drops a batch or a spatial axis of size 1.
Tensor expandAffineGrid(Node &node) {
  Shape size = node.list(1);
  if (size.size() != 4 && size.size() != 5)
    fault("size must have 4 or 5 values, but has {}", size.size());
  Scalars spatial = Scalars(size).drop_front(2);
  size_t rank = spatial.size();
  Tensor theta = requireShape(node.input(0), {size[0], rank, rank + 1}, "theta");
  Shape shape = joined(size[0], spatial, Scalar(rank));
  requireValidShape(shape);
  ElementType type = computeType(theta.type());
  // Between -1 and 1. With aligned corners, onnxruntime puts a single point at 1.
  auto normalised = [&](const Scalar &position, const Scalar &count) {
    Scalar twice = 2 * position.to(type);
    return node.flag("align_corners") ? select(count > 1, twice / (count - 1).to(type) - 1, 1)
                                      : (twice + 1) / count.to(type) - 1;
  };
  return map(shape, theta.type(), [&](Scalars i) {
    Scalar sum = theta({i[0], i.back(), rank});
    for (auto [axis, count] : llvm::enumerate(spatial))
      sum = sum + theta({i[0], i.back(), rank - 1 - axis}) * normalised(i[1 + axis], count);
    return sum;
  });
}

/// What each element of the kernel meets, as `[N, output..., kernel..., C]`.
Tensor deformedWindows(const Node &node, const Tensor &x, const Window &window) {
  size_t rank = window.kernel.size();
  int64_t groups = node.integer("offset_group");
  require(groups > 0 && x.size(1) % groups == 0, "{} channels do not form {} offset groups",
          {x.size(1), groups});
  // An input with `count` values for each point, as [N, group, kernel..., value, output...].
  auto perPoint = [&](size_t input, llvm::StringRef role, size_t count) {
    Shape channels = joined(Scalar(groups), window.kernel, Scalar(count));
    Tensor given = requireShape(node.input(input),
                                joined({x.size(0), product(channels)}, window.output), role);
    return reshape(given, joined(x.size(0), channels, window.output));
  };
  auto read = [&](const Tensor &values, Scalars point, size_t which) {
    return values(
        joined(joined({point[0], point.back()}, point.slice(1 + rank, rank), Scalar(which)),
               point.slice(1, rank)));
  };
  Tensor offsets = perPoint(2, "offset", rank);
  Shape points = joined(joined(x.size(0), window.output), window.kernel, Scalar(groups));
  ElementType type = computeType(x.type());
  Samples samples(x, points, 2, Border::Zeros, [&](Scalars point, size_t axis) {
    Index regular = window.inInput(point.slice(1, rank), point.slice(1 + rank, rank));
    return regular[axis].to(type) + read(offsets, point, axis);
  });
  Scalar perGroup = x.size(1) / groups;
  Tensor windows =
      sumOfFew(joined(points, perGroup), samples.taps(), type, [&](Scalars i, Scalars tap) {
        return samples.term(i.drop_back(), linearise(i.take_back(2), {groups, perGroup}), tap);
      });
  if (node.hasInput(4)) {
    Tensor mask = perPoint(4, "mask", 1);
    windows = map(windows.shape(), type,
                  [&](Scalars i) { return windows(i) * read(mask, i.drop_back(), 0); });
  }
  return reshape(windows, joined(Scalars(points).drop_back(), x.size(1)));
}

Tensor expandDeformConv(Node &node) {
  Tensor x = node.input(0);
  Tensor w = checkedKernels(node, node.input(1), x.rank());
  size_t rank = spatialSizes(x).size();
  int64_t groups = groupCount(node);
  requireMatchingChannels(x, w, groups);
  Window window(node, spatialSizes(x), w.shape().drop_front(2));
  Tensor windows = deformedWindows(node, x, window);
  Shape positions = joined(x.size(0), window.output);
  Shape channels{groups, w.size(0) / groups};
  Tensor sums = reduce(
      Combine::Add, joined(positions, channels), joined(window.kernel, w.size(1)), windows.type(),
      [&](Scalars i, Scalars k) {
        return windows(joined(i.drop_back(2), k.drop_back(), i[1 + rank] * w.size(1) + k.back())) *
               w(joined({linearise(i.take_back(2), channels), k.back()}, k.drop_back()));
      });
  if (node.hasInput(3)) {
    Tensor bias = reshape(requireShape(node.input(3), w.size(0), "B"), channels);
    sums =
        map(sums.shape(), sums.type(), [&](Scalars i) { return sums(i) + bias(i.take_back(2)); });
  }
  return moveAxis(reshape(cast(sums, x.type()), joined(positions, w.size(0))), x.rank() - 1, 1);
}

} // namespace

void addSamplingOperators(Registry &registry) {
  registry.add("AffineGrid", expandAffineGrid);
  registry.add("DeformConv", expandDeformConv);
  registry.add("GridSample", expandGridSample);
}

} // namespace eddy::importer
