// Operators that spread each element of their input over a window of the result.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Pad.h"
#include "compiler/frontend/onnx/operators/Window.h"
#include "compiler/frontend/onnx/operators/quantised/Dequantised.h"

namespace eddy::importer {
namespace {

/// Both ways of computing it give `[N, spatial..., groups, channels]`, uncropped and with the bias.
class TransposedConvolution {
public:
  explicit TransposedConvolution(const Node &node);
  Tensor compute() const;

private:
  void placeAlong(size_t axis);
  Scalar biasOf(Scalars groupAndChannel) const;
  Scalar scaled(const Scalar &sum, const Scalar &channel) const {
    return factored ? sum * factored->scales(channel) : sum;
  }
  Scalar term(const Tensor &image, const Scalar &item, Scalars groupAndChannel, const Scalar &input,
              Scalars position, Scalars tap) const;
  Tensor multiplyByPhase() const;
  Tensor multiplyAndOverlap() const;

  const Node &node;
  std::optional<Factored> factored = Factored::of(node.input(1), 1);
  Tensor x = node.input(0), w = factored ? factored->integers : node.input(1);
  std::optional<Tensor> bias = node.optionalInput(2);
  size_t rank = spatialSizes(x).size();
  WindowAttributes window{node, rank};
  int64_t groups = groupCount(node);
  ElementType type = computeType(x.type());
  Shape kernel, channels;
  /// The result is `output` positions from `start` on. No window reaches beyond `reached`.
  Shape start, output, reached;
};

TransposedConvolution::TransposedConvolution(const Node &node) : node(node) {
  w = checkedKernels(node, w, x.rank());
  require(x.size(1) == w.size(0) && w.size(0) % groups == 0,
          "X of shape {} does not suit W of shape {} with {} groups",
          {x.shape(), w.shape(), groups});
  x = reshape(x, x.shape());
  kernel.assign(w.shape().drop_front(2));
  channels = {groups, w.size(1)};
  if (bias)
    bias = requireShape(*bias, product(channels), "B");
  for (size_t axis : llvm::seq(rank))
    placeAlong(axis);
  requireValidShape(joined({x.size(0), product(channels)}, output));
}

void TransposedConvolution::placeAlong(size_t axis) {
  Scalar size = x.shape()[2 + axis];
  int64_t extra = node.integers("output_padding", rank, 0)[axis];
  if (extra < 0 || extra > INT32_MAX)
    reject("output_padding cannot be {}", extra);
  requireValidShape({size, window.strides[axis]});
  reached.push_back((size - 1) * window.strides[axis] + window.span(kernel, axis));
  Scalar whole = reached.back() + extra;
  Axes requested = node.integers("output_shape");
  if (requested.empty() && !window.padsToSame()) {
    start.push_back(window.pads[axis]);
    output.push_back(whole - (window.pads[axis] + window.pads[rank + axis]));
    return;
  }
  // Some exporters list the batch and the channels too.
  if (!requested.empty() && requested.size() != rank && requested.size() != rank + 2)
    fault("output_shape has {} values for {} spatial axes", requested.size(), rank);
  // As in shape inference, SAME does not extend the result of a kernel below the stride.
  Scalar extended = size * window.strides[axis];
  bool fillsStride = (window.span(kernel, axis) + extra >= window.strides[axis]).isTrue();
  output.push_back(requested.empty() ? (fillsStride ? extended : min(extended, whole))
                                     : Scalar(llvm::ArrayRef(requested).take_back(rank)[axis]));
  start.push_back(window.shareBefore(max(whole - output.back(), 0)));
}

Scalar TransposedConvolution::biasOf(Scalars groupAndChannel) const {
  return bias ? (*bias)(linearise(groupAndChannel, channels)) : Scalar(0).to(type);
}

Scalar TransposedConvolution::term(const Tensor &image, const Scalar &item, Scalars groupAndChannel,
                                   const Scalar &input, Scalars position, Scalars tap) const {
  Scalar channel = groupAndChannel[0] * (w.size(0) / groups) + input;
  return image(joined({item, channel}, position)) *
         w(joined({channel, groupAndChannel[1]}, tap)).to(type);
}

/// The results that are a stride apart, one phase, are a plain convolution with every so-many-th
/// element of the kernel. All phases have as many of those, and so make one product.
Tensor TransposedConvolution::multiplyByPhase() const {
  Shape taps, before, after, split, merged;
  for (auto [axis, stride] : llvm::enumerate(window.strides)) {
    Scalar steps = divideRoundingUp(start[axis] + output[axis], stride);
    taps.push_back(kernel[axis] / stride);
    before.push_back(taps.back() - 1);
    after.push_back(max(steps - x.shape()[2 + axis], 0));
    split.append({steps, stride});
    merged.push_back(steps * stride);
  }
  Tensor padded = padWithConstant(x, joined({0, 0}, before), joined({0, 0}, after), 0);
  Tensor sums = reduce(Combine::Add, joined(x.size(0), split, channels),
                       joined(taps, w.size(0) / groups), type, [&](Scalars i, Scalars k) {
                         Index position, tap;
                         for (auto [axis, stride] : llvm::enumerate(window.strides)) {
                           position.push_back(i[1 + 2 * axis] + k[axis]);
                           tap.push_back((before[axis] - k[axis]) * stride + i[2 + 2 * axis]);
                         }
                         return term(padded, i[0], i.take_back(2), k.back(), position, tap);
                       });
  if (bias || factored)
    sums = map(sums.shape(), type,
               [&](Scalars i) { return scaled(sums(i), i.back()) + biasOf(i.take_back(2)); });
  return reshape(sums, joined(x.size(0), merged, channels));
}

/// One product gives the window of every input position, and those are then added up.
Tensor TransposedConvolution::multiplyAndOverlap() const {
  Shape space = joined(erased(x.shape(), 1), kernel, channels);
  Tensor windows = reduce(Combine::Add, space, w.size(0) / groups, type, [&](Scalars i, Scalars k) {
    return term(x, i[0], i.take_back(2), k[0], i.slice(1, rank), i.slice(1 + rank, rank));
  });
  Shape canvas;
  for (size_t axis : llvm::seq(rank))
    canvas.push_back(max(reached[axis], start[axis] + output[axis]));
  canvas = joined(x.size(0), canvas, channels);
  requireValidShape(canvas);
  Tensor initial = map(canvas, type, [&](Scalars i) { return biasOf(i.take_back(2)); });
  return scatter(initial, space, 2, [&](Scalars i, const Destination &sums) {
    Index at =
        joined(i[0], window.inPadded(i.slice(1, rank), i.slice(1 + rank, rank)), i.take_back(2));
    sums.store(at, sums.load(at) + scaled(windows(i), i.back()));
  });
}

Tensor TransposedConvolution::compute() const {
  bool hasEqualPhases = llvm::all_of(llvm::seq(rank), [&](size_t axis) {
    return window.dilations[axis] == 1 && (kernel[axis] % window.strides[axis]).is(0);
  });
  Tensor y = hasEqualPhases ? multiplyByPhase() : multiplyAndOverlap();
  y = reshape(y, joined(y.shape().drop_back(2), product(channels)));
  for (int64_t axis : llvm::seq(std::ssize(output)))
    y = slice(y, 1 + axis, start[axis], output[axis]);
  return cast(moveAxis(y, y.rank() - 1, 1), x.type());
}

Tensor expandCol2Im(Node &node) {
  Tensor columns = node.input(0);
  Shape image = node.list(1);
  Shape block = node.list(2);
  if (columns.type() == ElementType::String)
    reject("it cannot add strings");
  requireRank(columns, 3, "the input");
  requireValidShape(image);
  requireValidShape(block);
  Window window(node, image, block);
  Shape planes{columns.size(0), columns.size(1) / product(block)};
  Shape space = joined(planes, block, window.output);
  requireValidShape(joined(planes, image));
  requireValidShape(space);
  columns = requireShape(columns, {planes[0], planes[1] * product(block), product(window.output)},
                         "the input");
  columns = reshape(columns, space);
  Tensor zeros = filledWith(joined(planes, image), Scalar(0).to(computeType(columns.type())));
  Tensor sums = scatter(zeros, space, std::ssize(image), [&](Scalars i, const Destination &to) {
    Index inImage = window.inInput(i.take_back(image.size()), i.slice(2, block.size()));
    onlyIf(window.isInside(inImage), [&] {
      Index at = joined(i.take_front(2), inImage);
      to.store(at, columns.type() == ElementType::Bool ? to.load(at) || columns(i)
                                                       : to.load(at) + columns(i));
    });
  });
  return cast(sums, columns.type());
}

/// The indices count within `output_shape` or, without it, the shape that the window implies.
Tensor expandMaxUnpool(Node &node) {
  Tensor x = node.input(0);
  Scalars pooled = spatialSizes(x);
  Tensor indices = requireShape(node.input(1), x.shape(), "I");
  WindowAttributes window(node, pooled.size());
  Shape kernel = scalarsOf(node.integers("kernel_shape", pooled.size(), 0));
  Shape shape(x.shape().take_front(2));
  for (auto [axis, size] : llvm::enumerate(pooled)) {
    int64_t padding = window.pads[axis] + window.pads[pooled.size() + axis];
    requireValidShape({size, window.strides[axis]});
    shape.push_back((size - 1) * window.strides[axis] + window.span(kernel, axis) - padding);
  }
  if (node.hasInput(2))
    shape = node.list(2);
  if (std::ssize(shape) != x.rank())
    fault("output_shape has {} values for rank {}", shape.size(), x.rank());
  requireValidShape(shape);

  Scalar count = product(shape);
  requireNone(indices, [&](const Scalar &index) { return index < 0 || index >= count; },
              "index {} is out of range for size {}", {count});
  Tensor flat =
      scatter(filledWith(count, Scalar(0).to(x.type())), x.shape(), 0,
              [&](Scalars i, const Destination &to) { to.store(indices(i), x.stored(i)); });
  return reshape(flat, shape);
}

} // namespace

void addTransposedConvolutionOperators(Registry &registry) {
  registry.add("Col2Im", expandCol2Im);
  registry.add("ConvTranspose", [](Node &node) { return TransposedConvolution(node).compute(); });
  registry.add("MaxUnpool", expandMaxUnpool);
}

} // namespace eddy::importer
