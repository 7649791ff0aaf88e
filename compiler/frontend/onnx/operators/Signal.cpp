// Spectra. The last axis of a signal holds its real part and, if it has one, its imaginary part.

#include "compiler/frontend/onnx/operators/Expansion.h"

#include <numbers>

namespace eddy::importer {
namespace {

void requireSignal(const Tensor &x) {
  if (x.rank() < 2)
    fault("a signal must have at least rank 2, but has rank {}", x.rank());
  require(x.size(-1) == 1 || x.size(-1) == 2, "the last size of the signal {} must be 1 or 2",
          {x.shape()});
}

/// An element of a signal that goes on with zeros along its last two axes.
Scalar padded(const Tensor &x, Scalars index) {
  Scalars last = index.take_back(2);
  return ifElse(
      last[0] < x.size(-2) && last[1] < x.size(-1), [&] { return x(index); },
      [&] { return Scalar(0).to(computeType(x.type())); });
}

/// The forward transform, along the last axis of `shape`, of the complex signal that `element`
/// gives.
Tensor fourier(Scalars shape, ElementType type, llvm::function_ref<Scalar(Scalars)> element) {
  Shape complex = joined(shape, Scalar(2));
  requireValidShape(complex);
  Tensor signal = map(complex, computeType(type), element);
  return routine(fmt::format("fourier_f{}", bitWidth(signal.type())),
                 {signal.value(), product(shape.drop_back()).value(), shape.back().value()},
                 complex, signal.type())[0];
}

/// The half of a real signal's spectrum that determines the rest.
Tensor lowerHalf(const Tensor &spectrum) {
  return slice(spectrum, spectrum.rank() - 2, 0, spectrum.size(-2) / 2 + 1);
}

/// Swapping the real and imaginary parts before and after turns a forward transform into its
/// inverse.
Tensor inverseFourier(const Tensor &x, Scalars shape, bool isOneSided) {
  const Scalar &length = shape.back();
  Tensor swapped = fourier(shape, x.type(), [&](Scalars i) {
    Scalar frequency = i.drop_back().back();
    Scalar isMirrored = isOneSided && frequency > length / 2;
    Scalar element =
        padded(x, joined(i.drop_back(2),
                         {select(isMirrored, length - frequency, frequency), 1 - i.back()}));
    return select(isMirrored && i.back() == 0, -element, element);
  });
  return map(joined(shape, Scalar(isOneSided ? 1 : 2)), x.type(), [&](Scalars i) {
    return swapped(joined(i.drop_back(), 1 - i.back())) / length.to(swapped.type());
  });
}

Tensor expandDft(Node &node) {
  Tensor x = node.input(0);
  requireSignal(x);
  int64_t last = x.rank() - 2;
  Scalar given =
      checkedAxes(node.hasInput(2) ? node.scalar(2) : node.integer("axis", -2), x.rank())[0];
  require(given <= last, "the last axis holds real and imaginary parts, and cannot be transformed");
  int64_t axis = decide(given, 0, last);
  x = moveAxis(x, axis, last);
  bool isInverse = node.flag("inverse");
  bool isOneSided = node.flag("onesided");
  Scalar length = node.hasInput(1)          ? node.scalar(1).to(ElementType::Int64)
                  : isInverse && isOneSided ? (x.size(last) - 1) * 2
                                            : x.size(last);
  require(length > 0, "cannot transform {} points", {length});
  Shape shape = joined(x.shape().drop_back(2), length);
  if (isInverse)
    return moveAxis(inverseFourier(x, shape, isOneSided), last, axis);
  Tensor spectrum = fourier(shape, x.type(), [&](Scalars i) { return padded(x, i); });
  return moveAxis(cast(isOneSided ? lowerHalf(spectrum) : spectrum, x.type()), last, axis);
}

Tensor expandStft(Node &node) {
  Tensor x = node.input(0);
  // PyTorch exports a real signal without its last axis.
  if (x.rank() == 2)
    x = unsqueeze(x, 2);
  requireRank(x, 3, "the signal");
  requireSignal(x);
  Scalar step = node.scalar(1).to(ElementType::Int64);
  std::optional<Tensor> window = node.optionalInput(2);
  Scalar length = node.hasInput(3) ? node.scalar(3).to(ElementType::Int64)
                  : window         ? window->count()
                                   : x.size(1);
  require(step > 0 && length > 0 && length <= x.size(1),
          "cannot take frames of {} samples, {} apart, from {}", {length, step, x.size(1)});
  if (window)
    window = requireShape(*window, length, "the window");
  Tensor spectra =
      fourier({x.size(0), (x.size(1) - length) / step + 1, length}, x.type(), [&](Scalars i) {
        Scalar sample = padded(x, {i[0], i[1] * step + i[2], i[3]});
        return window ? sample * (*window)(i[2]) : sample;
      });
  return cast(node.flag("onesided") ? lowerHalf(spectra) : spectra, x.type());
}

Tensor expandMelWeightMatrix(Node &node) {
  Scalar bands = node.scalar(0).to(ElementType::Int64);
  Scalar length = node.scalar(1).to(ElementType::Int64);
  Shape shape{length / 2 + 1, bands};
  requireValidShape(shape);
  auto real = [&](size_t input) { return node.scalar(input).to(ElementType::Double); };
  constexpr double kBreakHertz = 700;
  // The mel scale, but for a factor that cancels.
  Scalar lowest = log(1 + real(3) / kBreakHertz);
  Scalar step = (log(1 + real(4) / kBreakHertz) - lowest) / (real(0) + 2);
  Scalar points = real(1) + 1;
  Scalar rate = real(2);
  require(rate > 0, "the sample rate must be positive");
  Tensor edges = map(bands + 2, ElementType::Double, [&](Scalars i) {
    return floor(points * kBreakHertz * (exp(lowest + i[0].to(step.type()) * step) - 1) / rate);
  });
  return map(shape, node.elementType("output_datatype"), [&](Scalars i) {
    Scalar bin = i[0].to(edges.type());
    Scalar peak = edges(i[1] + 1);
    Scalar foot = select(bin < peak, edges(i[1]), edges(i[1] + 2));
    return select(bin == peak, 1, select(foot == peak, 0, max((bin - foot) / (peak - foot), 0)));
  });
}

/// The window `a0 - a1 cos(x) + a2 cos(2x)`. The schemas' functions compute it in single precision,
/// whatever the type of the result.
auto cosineWindow(double a0, double a1, double a2) {
  return [=](Node &node) {
    Scalar size = node.scalar(0).to(ElementType::Int64);
    requireValidShape(size);
    Scalar period = (node.flag("periodic") ? size : size - 1).to(ElementType::Double);
    return map(size, node.elementType("output_datatype"), [&](Scalars i) {
      Scalar angle = 2 * std::numbers::pi * i[0].to(period.type()) / period;
      return a0 - a1 * cos(angle) + a2 * cos(2 * angle);
    });
  };
}

} // namespace

void addSignalOperators(Registry &registry) {
  registry.add("BlackmanWindow", cosineWindow(0.42, 0.5, 0.08));
  registry.add("DFT", expandDft);
  registry.add("HammingWindow", cosineWindow(25.0 / 46, 21.0 / 46, 0));
  registry.add("HannWindow", cosineWindow(0.5, 0.5, 0));
  registry.add("MelWeightMatrix", expandMelWeightMatrix);
  registry.add("STFT", expandStft);
}

} // namespace eddy::importer
