// Resizing works on one axis at a time, from tables of the positions and weights along that axis.

#include "compiler/frontend/onnx/operators/Arithmetic.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Interpolation.h"

namespace eddy::importer {
namespace {

Scalar real(const Scalar &number) { return number.to(ElementType::Double); }

/// How one axis changes. The scale is a fraction, so that whole coordinates come out exact.
struct Scaling {
  int64_t axis;
  Scalar from, to;
  Scalar numerator, denominator;
  /// The part that `tf_crop_and_resize` takes, between 0 and 1.
  Scalar start, end;
  /// Whether each element stays where it is, whatever the coordinate transformation would say.
  Scalar isCopied = false;

  Scalar scale() const { return numerator / denominator; }
  Scalar unscaled(const Scalar &length) const { return length * denominator / numerator; }
  /// The new length before it is rounded.
  Scalar exactLength() const { return real(from) * numerator / denominator; }
};

class Resize {
public:
  explicit Resize(const Node &node);
  Tensor compute() const;

private:
  Shape readReals(size_t input, size_t count, llvm::StringRef role) const;
  void scaleBy(Scalars scales);
  void scaleTo(Scalars sizes);
  Scalar transformed(const Scaling &along, const Scalar &at) const;
  Scalar coordinate(const Scaling &along, const Scalar &position) const;
  Scalar nearest(const Scaling &along, const Scalar &position) const;
  Scalar filter(const Scalar &distance) const;
  Tensor gatherNearest() const;
  Tensor interpolate(const Tensor &source, const Scaling &along) const;
  Tensor interpolateAll() const;
  Tensor extrapolate(const Tensor &resized) const;

  const Node &node;
  Tensor x = node.input(0);
  /// Upsample, and Resize before it had any choice of coordinates.
  bool isLegacy = !node.has("coordinate_transformation_mode");
  llvm::StringRef mode = node.choice("mode", {"nearest", "linear", "cubic", "bilinear"});
  bool isLinear = mode.ends_with("linear");
  llvm::StringRef transformation =
      isLegacy ? "asymmetric"
               : node.choice("coordinate_transformation_mode",
                             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                              "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                              "tf_crop_and_resize"});
  bool crops = transformation == "tf_crop_and_resize";
  Shape shape{x.shape()};
  /// Without the axes that are known to stay as they are.
  llvm::SmallVector<Scaling, 2> scalings;
};

Resize::Resize(const Node &node) : node(node) {
  Axes axes = node.has("axes") ? node.integers("axes") : llvm::to_vector(llvm::seq(x.rank()));
  axes = constantsOf(checkedAxes(scalarsOf(axes), x.rank())).value();
  for (int64_t axis : axes)
    scalings.push_back({axis, x.size(axis)});
  auto isGiven = [&](size_t input) {
    return node.hasInput(input) && decide(node.input(input).count() > 0);
  };
  if (node.has("height_scale"))
    scaleBy({1.0, 1.0, node.real("height_scale"), node.real("width_scale")});
  else if (node.has("scales"))
    scaleBy(
        Shape(node.attribute("scales").floats().begin(), node.attribute("scales").floats().end()));
  else if (!isLegacy && isGiven(2) == isGiven(3))
    fault("it needs either scales or sizes");
  else if (isGiven(3))
    scaleTo(node.list(3));
  else
    scaleBy(readReals(isLegacy ? 1 : 2, axes.size(), "scales"));

  Shape region = crops ? readReals(1, 2 * axes.size(), "roi")
                       : joined(Shape(axes.size(), 0.0), Shape(axes.size(), 1.0));
  for (auto [position, along] : llvm::enumerate(scalings)) {
    along.start = region[position];
    along.end = region[axes.size() + position];
    Scalar keepsScale = along.numerator.isSameAs(along.denominator)
                            ? Scalar(true)
                            : along.isCopied || along.numerator == along.denominator;
    along.isCopied = keepsScale && along.start == 0 && along.end == 1;
    shape[along.axis] = along.to;
    require(along.from > 0 || along.to == 0, "cannot resize an empty axis to {}", {along.to});
  }
  requireValidShape(shape);
  llvm::erase_if(scalings, [](const Scaling &along) { return along.isCopied.isTrue(); });
}

Shape Resize::readReals(size_t input, size_t count, llvm::StringRef role) const {
  return llvm::map_to_vector<4>(requireShape(node.input(input), Scalar(count), role).elements(),
                                real);
}

void Resize::scaleBy(Scalars scales) {
  if (scales.size() != scalings.size())
    fault("it has {} scales for {} axes", scales.size(), scalings.size());
  Scalar keepsShape = true;
  for (auto [along, scale] : llvm::zip_equal(scalings, scales)) {
    require(scale > 0, "the scale of axis {} is not positive", {along.axis});
    along.numerator = scale;
    along.denominator = 1.0;
    // In single precision, like the scale: 10 times 0.7 is then 7 and not just below it.
    Scalar length = along.exactLength();
    length = select(length < 0x1p24, real(length.to(ElementType::Float)), length);
    double known = scale.constantReal().value_or(0);
    bool isWhole = known >= 1 && known <= 1024 && known == std::floor(known);
    along.to = isWhole ? along.from * static_cast<int64_t>(known) : length.to(ElementType::Int64);
    along.isCopied = scale >= 1 && scale < 2 && along.to == along.from;
    keepsShape = keepsShape && along.isCopied;
  }
  // Scales that are too close to 1 to change any size give a copy, as in onnxruntime and PyTorch.
  // With antialiasing, onnxruntime decides that for each axis.
  if (!node.flag("antialias"))
    for (Scaling &along : scalings)
      along.isCopied = keepsShape;
}

void Resize::scaleTo(Scalars sizes) {
  if (sizes.size() != scalings.size())
    fault("it has {} sizes for {} axes", sizes.size(), scalings.size());
  for (auto [along, size] : llvm::zip_equal(scalings, sizes)) {
    along.to = size;
    along.numerator = real(size);
    along.denominator = real(along.from);
  }
  llvm::StringRef policy =
      node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch")
    return;
  Scaling chosen = scalings[0];
  for (const Scaling &along : scalings) {
    Scalar isBetter =
        policy == "not_larger" ? along.scale() < chosen.scale() : along.scale() > chosen.scale();
    chosen.numerator = select(isBetter, along.numerator, chosen.numerator);
    chosen.denominator = select(isBetter, along.denominator, chosen.denominator);
  }
  for (Scaling &along : scalings) {
    along.numerator = chosen.numerator;
    along.denominator = chosen.denominator;
    along.to = floor(along.exactLength() + 0.5).to(ElementType::Int64);
  }
}

Scalar Resize::transformed(const Scaling &along, const Scalar &at) const {
  Scalar last = real(along.from - 1);
  Scalar centred = along.unscaled(at + 0.5) - 0.5;
  if (transformation == "half_pixel")
    return centred;
  if (transformation == "half_pixel_symmetric")
    return centred + (real(along.from) - along.unscaled(real(along.to))) / 2;
  if (transformation == "pytorch_half_pixel")
    return select(along.to > 1, centred, 0);
  if (transformation == "asymmetric")
    return along.unscaled(at);
  if (transformation == "tf_half_pixel_for_nn")
    return along.unscaled(at + 0.5);
  Scalar span = (along.end - along.start) * last;
  Scalar alone = crops ? span / 2 : 0.0;
  return along.start * last + select(along.to > 1, at * span / real(along.to - 1), alone);
}

/// Where a position of the result lies in the input.
Scalar Resize::coordinate(const Scaling &along, const Scalar &position) const {
  return select(along.isCopied, real(position), transformed(along, real(position)));
}

Scalar Resize::nearest(const Scaling &along, const Scalar &position) const {
  // Rounding absorbs the error of a single-precision scale, which would otherwise decide ties.
  Scalar at = coordinate(along, position);
  at = select(at < 0x1p16, real(at.to(ElementType::Float)), at);
  llvm::StringRef rounding =
      node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  Scalar whole = isLegacy                           ? select(along.scale() < 1, ceil(at), floor(at))
                 : rounding == "round_prefer_floor" ? ceil(at - 0.5)
                 : rounding == "round_prefer_ceil"  ? floor(at + 0.5)
                 : rounding == "floor"              ? floor(at)
                                                    : ceil(at);
  return clamp(whole.to(ElementType::Int64), 0, along.from - 1);
}

Tensor Resize::gatherNearest() const {
  auto tables = llvm::map_to_vector<2>(scalings, [&](const Scaling &along) {
    return map(along.to, ElementType::Int64, [&](Scalars i) { return nearest(along, i[0]); });
  });
  return map(shape, x.type(), [&](Scalars index) {
    Index source(index);
    for (auto [along, table] : llvm::zip_equal(scalings, tables))
      source[along.axis] = table(index[along.axis]);
    return x.stored(source);
  });
}

Scalar Resize::filter(const Scalar &distance) const {
  return isLinear ? max(1 - distance, 0) : cubicWeight(distance, node.real("cubic_coeff_a"));
}

Tensor Resize::interpolate(const Tensor &source, const Scaling &along) const {
  bool antialiases = node.flag("antialias");
  bool excludesOutside = node.flag("exclude_outside");
  int64_t radius = isLinear ? 1 : 2;
  Scalar squeeze = antialiases ? min(along.scale(), 1) : 1.0;
  // The upper bound matters only if the result is empty.
  Scalar reach =
      clamp(ceil(radius / squeeze).to(ElementType::Int64), radius, radius * (2 * along.from + 1));
  Scalar taps = reach * 2;
  Shape table{taps, along.to};
  auto tapAt = [&](Scalars i) {
    return floor(coordinate(along, i[1])).to(ElementType::Int64) - (reach - 1) + i[0];
  };
  auto weightAt = [&](Scalars i) {
    Scalar weight = filter(abs(real(tapAt(i)) - coordinate(along, i[1])) * squeeze);
    return excludesOutside ? select(tapAt(i) >= 0 && tapAt(i) < along.from, weight, 0) : weight;
  };
  Tensor positions =
      map(table, ElementType::Int64, [&](Scalars i) { return clamp(tapAt(i), 0, along.from - 1); });
  Tensor weights = map(table, source.type(), weightAt);
  if (antialiases || excludesOutside) {
    Tensor totals = reduceAxes(Combine::Add, table, 0, source.type(), weights);
    weights = map(table, source.type(), [&](Scalars i) { return weights(i) / totals(i[1]); });
  }

  Shape resized = replaced(source.shape(), along.axis, along.to);
  auto term = [&](Scalars index, Scalars tap) {
    Index entry{tap[0], index[along.axis]};
    // A neighbour without weight must not spread its NaN.
    return select(weights(entry) == 0, 0,
                  weights(entry) * source(replaced(index, along.axis, positions(entry))));
  };
  return sumOfFew(resized, taps, source.type(), term);
}

Tensor Resize::interpolateAll() const {
  bool isWide = !isFloat(x.type()) && bitWidth(x.type()) > 16;
  Tensor y = cast(x, isFloat(x.type()) ? computeType(x.type())
                     : isWide          ? ElementType::Double
                                       : ElementType::Float);
  // The last axis needs gathers, so it is resized while there are fewest rows.
  bool shrinks =
      llvm::any_of(scalings, [](const Scaling &along) { return (along.scale() < 1).isTrue(); });
  for (const Scaling &along : llvm::reverse_conditionally(scalings, !shrinks))
    y = interpolate(y, along);
  if (isFloat(x.type()))
    return cast(y, x.type());
  // onnxruntime truncates a plain linear interpolation. A result that only a rounding error keeps
  // from being whole must not lose 1 by that.
  bool truncates = isLinear && !node.flag("antialias");
  double error = isWide ? 0x1p-50 : 0x1p-21;
  return map(shape, x.type(), [&](Scalars i) {
    Scalar whole = roundToEven(y(i));
    return saturated(select(!truncates || abs(y(i) - whole) <= abs(whole) * error, whole, y(i)),
                     x.type());
  });
}

Tensor Resize::extrapolate(const Tensor &resized) const {
  auto tables = llvm::map_to_vector<2>(scalings, [&](const Scaling &along) {
    return map(along.to, ElementType::Bool, [&](Scalars i) {
      return coordinate(along, i[0]) >= 0 && coordinate(along, i[0]) <= real(along.from - 1);
    });
  });
  return map(shape, x.type(), [&](Scalars index) {
    Scalar isInside = true;
    for (auto [along, table] : llvm::zip_equal(scalings, tables))
      isInside = isInside && table(index[along.axis]);
    return select(isInside, resized(index), node.real("extrapolation_value"));
  });
}

Tensor Resize::compute() const {
  if (x.type() == ElementType::String && (mode != "nearest" || crops))
    reject("it cannot interpolate or extrapolate strings");
  if (scalings.empty())
    return x;
  Tensor resized = mode == "nearest" ? gatherNearest() : interpolateAll();
  return crops ? extrapolate(resized) : resized;
}

Tensor expandResize(Node &node) { return Resize(node).compute(); }

} // namespace

void addResizeOperators(Registry &registry) {
  registry.add("Resize", expandResize);
  registry.add("Upsample", expandResize);
}

} // namespace eddy::importer
