#include "compiler/frontend/onnx/emit/Views.h"

#include "compiler/frontend/onnx/emit/Kernels.h"
#include "compiler/frontend/onnx/emit/Quantised.h"
#include "dialects/nn/Ops.h"

using namespace mlir;

namespace eddy::importer {
namespace {

SmallVector<AxisSource> identity(int64_t rank) {
  return llvm::map_to_vector(llvm::seq(rank), [](int64_t axis) { return AxisSource{axis}; });
}

/// Whether a view with these sources has its source's elements in their order.
bool keepsOrder(const Tensor &source, Scalars shape, ArrayRef<AxisSource> sources) {
  if (!areSame(source.shape(), shape))
    return false;
  return llvm::all_of(llvm::enumerate(sources), [&](auto entry) {
    const AxisSource &from = entry.value();
    return from.start.is(0) &&
           (shape[entry.index()].is(1) ||
            (from.axis == static_cast<int64_t>(entry.index()) && from.step.is(1)));
  });
}

Tensor concatScalars(ArrayRef<Tensor> pieces, int64_t axis, Scalars shape) {
  return map(shape, pieces[0].type(), [&](Scalars index) {
    Scalar position = index[axis];
    const Tensor *piece = pieces.begin();
    for (; (position >= piece->size(axis)).isTrue(); ++piece)
      position = position - piece->size(axis);
    return piece->stored(replaced(index, axis, position));
  });
}

} // namespace

Tensor view(const Tensor &source, Scalars shape, ArrayRef<AxisSource> sources) {
  if (keepsOrder(source, shape, sources))
    return reshape(source, shape);
  if (isSmall(shape, source.type()) || source.count().is(1))
    return map(shape, source.type(), [&](Scalars index) {
      return source.stored(llvm::map_to_vector<4>(sources, [&](const AxisSource &from) {
        return from.axis ? from.start + from.step * index[*from.axis] : from.start;
      }));
    });

  MLIRContext *context = Scope::context();
  SmallVector<Value> symbols;
  auto toAffine = [&](const Scalar &scalar) {
    if (std::optional<int64_t> known = scalar.constant())
      return getAffineConstantExpr(*known, context);
    symbols.push_back(scalar.value());
    return getAffineSymbolExpr(symbols.size() - 1, context);
  };
  auto indices = llvm::map_to_vector(sources, [&](const AxisSource &from) {
    AffineExpr start = toAffine(from.start);
    return from.axis ? start + getAffineDimExpr(*from.axis, context) * toAffine(from.step) : start;
  });
  auto affineMap = AffineMap::get(shape.size(), symbols.size(), indices, context);
  ResultType result(shape, source.storage());
  return {Scope::current().compute<nn::ViewOp>(result.type, source.value(), affineMap, symbols,
                                               result.dynamicSizes),
          source.type()};
}

Tensor slice(const Tensor &source, int64_t axis, const Scalar &start, const Scalar &length,
             const Scalar &step) {
  SmallVector<AxisSource> sources = identity(source.rank());
  sources[axis] = {axis, start, step};
  return view(source, replaced(source.shape(), axis, length), sources);
}

Tensor take(const Tensor &source, int64_t axis, const Scalar &position) {
  SmallVector<AxisSource> sources = identity(source.rank() - 1);
  sources.insert(sources.begin() + axis, {std::nullopt, position});
  return view(source, erased(source.shape(), axis), sources);
}

Tensor reverse(const Tensor &source, int64_t axis) {
  return slice(source, axis, source.size(axis) - 1, source.size(axis), -1);
}

Tensor transpose(const Tensor &source, ArrayRef<int64_t> permutation) {
  SmallVector<AxisSource> sources(source.rank());
  for (auto [axis, from] : llvm::enumerate(permutation))
    sources[from].axis = axis;
  auto permuted = [&](const Tensor &x) { return view(x, picked(x.shape(), permutation), sources); };
  Tensor result = permuted(source);
  if (const Quantised *from = source.quantised.get())
    result.quantised = std::make_shared<Quantised>(
        Codes{permuted(from->codes.values), permuted(from->codes.zeroPoints)},
        permuted(from->scales), from->block,
        llvm::find(permutation, from->blockAxis) - permutation.begin());
  return result;
}

Tensor moveAxis(const Tensor &source, int64_t from, int64_t to) {
  Axes permutation = llvm::to_vector(llvm::seq(source.rank()));
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return transpose(source, permutation);
}

Tensor unsqueeze(const Tensor &source, int64_t axis) {
  return reshape(source, inserted(source.shape(), axis, 1));
}

Tensor stretch(const Tensor &source, Scalars shape) {
  int64_t axis = std::ssize(shape) - source.rank();
  SmallVector<AxisSource> sources;
  for (const Scalar &size : source.shape()) {
    Scalar step = size.isSameAs(shape[axis]) ? Scalar(1) : (size != 1).to(ElementType::Int64);
    sources.push_back({axis++, 0, step});
  }
  return view(source, shape, sources);
}

Tensor broadcastTo(const Tensor &source, Scalars shape) {
  Scalar fits = source.rank() <= std::ssize(shape);
  for (auto [size, target] : llvm::zip(llvm::reverse(source.shape()), llvm::reverse(shape)))
    fits = fits && (target == size || size == 1);
  require(fits, "the shape {} does not broadcast to {}", {source.shape(), shape});
  return stretch(source, shape);
}

Tensor reshape(const Tensor &source, Scalars shape) {
  ResultType result(shape, source.storage());
  auto isSameValue = [](const Scalar &was, const Scalar &is) {
    return was.rawValue() == is.value();
  };
  if (result.type == source.value().getType() && llvm::equal(source.shape(), shape, isSameValue))
    return source;
  if (product(shape).is(0) && result.type.hasStaticShape())
    return Tensor::fromScalars({}, shape, source.type());
  if (constantsOf(source.shape()) && result.type.hasStaticShape()) {
    // The counts can differ only behind a check that is sure to fail.
    require(source.count() == product(shape), "cannot reshape {} to {}", {source.shape(), shape});
    if (isSmall(shape, source.type()))
      return Tensor::fromScalars(source.elements(), shape, source.type());
  }
  Tensor reshaped(
      Scope::current().compute<nn::ReshapeOp>(result.type, source.value(), result.dynamicSizes),
      source.type());
  if (const Quantised *from = source.quantised.get(); from && from->variesOnlyAlong({}))
    reshaped.quantised =
        std::make_shared<Quantised>(from->with(reshape(from->codes.values, shape)));
  return reshaped;
}

Tensor concat(ArrayRef<Tensor> pieces, int64_t axis) {
  auto filled = llvm::filter_to_vector<4>(
      pieces, [&](const Tensor &piece) { return !piece.size(axis).is(0); });
  if (filled.size() <= 1)
    return filled.empty() ? pieces[0] : filled[0];
  Scalar total = 0;
  for (const Tensor &piece : filled)
    total = total + piece.size(axis);
  Shape shape = replaced(filled[0].shape(), axis, total);
  ElementType type = filled[0].type();
  if (isSmall(shape, type) &&
      llvm::all_of(filled, [&](const Tensor &piece) { return piece.size(axis).constant(); }))
    return concatScalars(filled, axis, shape);
  ElementType storage =
      llvm::any_of(filled, std::mem_fn(&Tensor::isUnrounded)) ? ElementType::Float : type;
  ResultType result(shape, storage);
  auto values = llvm::map_to_vector(
      filled, [&](const Tensor &piece) { return cast(piece, storage).value(); });
  return {Scope::current().compute<nn::ConcatOp>(result.type, values, axis, result.dynamicSizes),
          type};
}

} // namespace eddy::importer
