#include "compiler/frontend/onnx/emit/Tensor.h"

#include "compiler/frontend/onnx/emit/Views.h"
#include "compiler/frontend/support/Limits.h"
#include "dialects/nn/Ops.h"

using namespace mlir;

namespace eddy::importer {
namespace {

constexpr uint64_t kLongestSmallList = 16;

} // namespace

Tensor::Tensor(Value value, ElementType type) : ssa(value), elementType(type) {
  for (auto [axis, fixed] : llvm::enumerate(cast<RankedTensorType>(value.getType()).getShape())) {
    if (ShapedType::isStatic(fixed)) {
      sizes.emplace_back(Scalar(fixed).to(ElementType::Int64));
      continue;
    }
    sizes.emplace_back(Scope::current().compute<nn::DimOp>(value, axis), ElementType::Int64);
    assumeWithin(sizes.back(), 0, kMaxSize);
  }
}

Tensor Tensor::fromScalars(Scalars elements, Scalars shape, ElementType type) {
  ElementType storage = type;
  for (const Scalar &element : elements)
    storage = storageFor(element, storage);
  RankedTensorType tensorType = ResultType(shape, storage).type;
  Scope &scope = Scope::current();
  if (elements.empty())
    return {scope.constant(DenseElementsAttr::get(tensorType, ArrayRef<Attribute>())), type};
  auto values = llvm::map_to_vector(
      elements, [&](const Scalar &element) { return element.to(storage).value(); });
  return {scope.compute<nn::FromScalarsOp>(tensorType, values), type};
}

ElementType Tensor::storage() const {
  bool holdsFloats = cast<RankedTensorType>(ssa.getType()).getElementType().isF32();
  return holdsFloats ? ElementType::Float : elementType;
}

Scalar Tensor::operator()(Scalars index) const {
  return stored(index).to(computeType(elementType));
}

Scalar Tensor::stored(Scalars index) const {
  SmallVector<Value> values;
  for (auto [at, size] : llvm::zip_equal(index, sizes))
    values.push_back((size.is(1) ? Scalar(0) : at).value());
  return {Scope::current().compute<nn::ExtractOp>(ssa, values), storage()};
}

Scalar Tensor::item() const {
  require(count() == 1, "a single value is expected, but the shape is {}", {sizes});
  return (*this)(Index(rank(), 0));
}

Shape Tensor::elements() const {
  return llvm::map_to_vector<4>(allIndices(sizes), [&](Scalars index) { return stored(index); });
}

bool isSmall(Scalars shape, ElementType type) {
  std::optional<SmallVector<int64_t>> sizes = constantsOf(shape);
  if (!sizes || llvm::any_of(*sizes, [](int64_t size) { return size < 0; }))
    return false;
  uint64_t count = 1;
  for (int64_t size : *sizes)
    count = llvm::SaturatingMultiply(count, static_cast<uint64_t>(size));
  return count <= (isFloat(type) ? 1 : kLongestSmallList);
}

ElementType storageFor(const Scalar &element, ElementType type) {
  return isHalf(type) && element.type() != type ? ElementType::Float : type;
}

SmallVector<Index> allIndices(Scalars shape) {
  if (llvm::any_of(shape, [](const Scalar &size) { return size.is(0); }))
    return {};
  SmallVector<Index> indices(1);
  for (const Scalar &size : shape) {
    SmallVector<Index> longer;
    for (const Index &prefix : indices)
      for (int64_t at : llvm::seq(size.constant().value()))
        longer.push_back(joined(prefix, Scalar(at)));
    indices = std::move(longer);
  }
  return indices;
}

ResultType::ResultType(Scalars shape, ElementType element) {
  if (std::ssize(shape) > kMaxRank)
    fault("the result has rank {}; the limit is {}", shape.size(), kMaxRank);
  SmallVector<int64_t> sizes;
  uint64_t count = 1;
  for (const Scalar &size : shape) {
    std::optional<int64_t> known = size.exists() ? size.constant() : std::nullopt;
    sizes.push_back(known.value_or(ShapedType::kDynamic));
    if (known)
      count = llvm::SaturatingMultiply(count, std::max<uint64_t>(*known, 1));
    else if (size.exists())
      dynamicSizes.push_back(size.value());
  }
  if (count > kMaxSize)
    fault("the result's shape is negative or too large");
  type = RankedTensorType::get(sizes, toMlir(element, Scope::context()));
}

void requireRank(const Tensor &tensor, int64_t rank, StringRef role) {
  if (tensor.rank() != rank)
    fault("{} must have rank {}, but has rank {}", role.str(), rank, tensor.rank());
}

Tensor requireShape(const Tensor &tensor, Scalars shape, StringRef role) {
  requireRank(tensor, std::ssize(shape), role);
  Scalar equal = true;
  for (auto [expected, found] : llvm::zip_equal(shape, tensor.shape()))
    equal = equal && expected == found;
  require(equal, role.str() + " must have the shape {}, but has {}", {shape, tensor.shape()});
  return reshape(tensor, shape);
}

} // namespace eddy::importer
