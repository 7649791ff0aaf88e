// Operators that make a tensor out of attributes, sizes or a few scalars.

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"

namespace eddy::importer {
namespace {

Tensor expandConstant(Node &node) {
  if (node.has("value"))
    return node.tensor("value");
  if (std::optional<Tensor> single =
          optionalList(node, {"value_int", "value_float", "value_string"}))
    return Tensor::fromScalar(single->item());
  return requiredList(node, {"value_ints", "value_floats", "value_strings"});
}

Tensor expandConstantOfShape(Node &node) {
  Shape shape = node.list(0);
  requireValidShape(shape);
  if (!node.has("value"))
    return filledWith(shape, Scalar(0).to(ElementType::Float));
  Tensor value = node.tensor("value");
  return filledWith(shape, value.item().to(value.type()));
}

Scalar countRealSteps(const Scalar &start, const Scalar &limit, const Scalar &delta) {
  Scalar span = limit.to(ElementType::Double) - start.to(ElementType::Double);
  Scalar steps = ceil(span / delta.to(ElementType::Double));
  return max(steps, 0).to(ElementType::Int64);
}

Tensor expandRange(Node &node) {
  Scalar start = node.scalar(0);
  Scalar limit = node.scalar(1);
  Scalar delta = node.scalar(2);
  require(delta != 0, "delta is zero");
  Scalar count = isFloat(start.type())
                     ? countRealSteps(start, limit, delta)
                     : countSteps(start.to(ElementType::Int64), limit.to(ElementType::Int64),
                                  delta.to(ElementType::Int64));
  requireValidShape(count);
  return map(count, node.datum(0).element,
             [&](Scalars index) { return start + index[0].to(start.type()) * delta; });
}

Tensor expandShape(Node &node) {
  Tensor x = node.input(0);
  auto position = [&](llvm::StringRef name, int64_t fallback) {
    int64_t given = node.integer(name, fallback);
    return std::clamp<int64_t>(given < 0 ? given + x.rank() : given, 0, x.rank());
  };
  int64_t start = position("start", 0);
  return Tensor::fromList(
      x.shape().slice(start, std::max(position("end", x.rank()), start) - start));
}

Tensor expandSize(Node &node) {
  Tensor x = node.input(0);
  requireMergeable(x.shape(), x.count());
  return Tensor::fromScalar(x.count());
}

} // namespace

void addConstantOperators(Registry &registry) {
  registry.add("Constant", expandConstant);
  registry.add("ConstantOfShape", expandConstantOfShape);
  registry.add("Range", expandRange);
  registry.add("Shape", expandShape);
  registry.add("Size", expandSize);
}

} // namespace eddy::importer
