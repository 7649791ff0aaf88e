#include "compiler/frontend/onnx/Node.h"

#include "compiler/frontend/onnx/GraphImporter.h"
#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Views.h"
#include "compiler/frontend/support/Limits.h"

#include <onnx/defs/schema.h>

namespace eddy::importer {

bool decide(const Scalar &condition) {
  if (!condition.constant())
    throw Undecided(condition, /*staysOpen=*/false);
  return condition.isTrue();
}

bool specialise(const Scalar &condition) {
  if (!condition.constant())
    throw Undecided(condition, /*staysOpen=*/true);
  return condition.isTrue();
}

int64_t decide(const Scalar &integer, int64_t least, int64_t most) {
  if (std::optional<int64_t> known = integer.constant())
    return *known;
  for (int64_t candidate = least; candidate < most; ++candidate)
    if (decide(integer == candidate))
      return candidate;
  return most;
}

const Datum &Node::datum(size_t index) const {
  const std::optional<Datum> *argument = index < arguments.size() ? &arguments[index] : nullptr;
  if (!argument || !argument->has_value())
    reject("input {} is missing", index);
  return **argument;
}

Data Node::data(size_t first) const {
  return llvm::map_to_vector<2>(llvm::seq(first, inputCount()), [&](size_t i) { return datum(i); });
}

Tensor Node::input(size_t index) const {
  const Datum &value = datum(index);
  if (!value.isTensor())
    reject("input {} must be a tensor, but is {}", index, value.typeName());
  const Tensor *real = value.versions.begin();
  while (real != &value.versions.back() && !decide(value.rank == real->rank()))
    ++real;
  // Its type takes in whatever has become known about its sizes since it was made.
  return reshape(*real, real->shape());
}

std::optional<Tensor> Node::optionalInput(size_t index) const {
  return hasInput(index) ? std::optional(input(index)) : std::nullopt;
}

llvm::SmallVector<Tensor, 2> Node::inputs() const {
  return llvm::map_to_vector<2>(llvm::seq(inputCount()), [&](size_t i) { return input(i); });
}

Scalar Node::scalar(size_t index) const { return itemOf(datum(index)); }

Shape Node::list(size_t index) const {
  Tensor tensor = input(index);
  if (tensor.rank() > 1)
    fault("input {} must be one-dimensional, but has rank {}", index, tensor.rank());
  // No list has more than two numbers for each axis, or one for each output.
  constexpr int64_t kLongestForAxes = 2 * kMaxRank;
  Scalar length = tensor.count();
  int64_t longest =
      std::max(kLongestForAxes, length.constant() ? static_cast<int64_t>(outputCount()) : 0);
  require(length <= longest, "input {} has {} elements; the limit is {}", {index, length, longest});
  Shape list(decide(length, 0, longest));
  for (auto [position, item] : llvm::enumerate(list))
    item = tensor(Index(tensor.rank(), position)).to(ElementType::Int64);
  return list;
}

std::optional<Shape> Node::listOrAttribute(size_t index, llvm::StringRef name) const {
  if (hasInput(index))
    return list(index);
  return has(name) ? std::optional(scalarsOf(integers(name))) : std::nullopt;
}

const onnx::AttributeProto *Node::find(llvm::StringRef name) const {
  if (const onnx::AttributeProto *given = node.attributes.lookup(name))
    return given;
  auto declared = node.schema->attributes().find(name.str());
  if (declared == node.schema->attributes().end() ||
      declared->second.default_value.type() == onnx::AttributeProto::UNDEFINED)
    return nullptr;
  return &declared->second.default_value;
}

const onnx::AttributeProto &Node::attribute(llvm::StringRef name) const {
  const onnx::AttributeProto *found = find(name);
  if (!found)
    reject("the attribute '{}' is missing", name.str());
  return *found;
}

int64_t Node::integer(llvm::StringRef name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

ElementType Node::elementType(llvm::StringRef name) const {
  int64_t code = integer(name);
  return attributed([&] { return elementTypeFromCode(code); });
}

Tensor Node::tensor(llvm::StringRef name) const { return importer.constant(attribute(name).t()); }

llvm::SmallVector<int64_t> Node::integers(llvm::StringRef name) const {
  return has(name) ? llvm::to_vector(attribute(name).ints()) : llvm::SmallVector<int64_t>();
}

llvm::SmallVector<int64_t> Node::integers(llvm::StringRef name, size_t count,
                                          int64_t fallback) const {
  llvm::SmallVector<int64_t> values = integers(name);
  if (values.empty())
    values.assign(count, fallback);
  if (values.size() != count)
    fault("'{}' has {} values, but {} are needed", name.str(), values.size(), count);
  return values;
}

llvm::StringRef Node::choice(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> choices) const {
  if (!has(name) || attribute(name).s().empty())
    return choices[0];
  const std::string &value = attribute(name).s();
  if (!llvm::is_contained(choices, value))
    reject("'{}' is '{}', but must be one of: {}", name.str(), value, llvm::join(choices, ", "));
  return value;
}

Data Node::evaluate(llvm::StringRef name, const Data &inputs) const {
  return evaluateWithGaps(name, Arguments(inputs.begin(), inputs.end()));
}

Data Node::evaluateWithGaps(llvm::StringRef name, const Arguments &inputs) const {
  return importer.evaluate(subgraph(name), inputs, &path,
                           describePlace(name, Origin::description()));
}

WideningMemory &Node::wideningMemory() const { return importer.wideningMemory(node); }

bool Node::isInSchemaFunction() const { return importer.isInSchemaFunction; }

void Node::warn(const std::string &message) const { importer.warn(node, message); }

} // namespace eddy::importer
