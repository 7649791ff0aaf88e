#include "compiler/frontend/onnx/operators/Lists.h"

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/model/ConstantStrings.h"
#include "dialects/nn/Constants.h"

namespace eddy::importer {
namespace {

Tensor listOf(const Node &node, llvm::StringRef name) {
  const onnx::AttributeProto &attribute = node.attribute(name);
  switch (attribute.type()) {
  case onnx::AttributeProto::INT:
    return tableOf(std::array{attribute.i()}, ElementType::Int64);
  case onnx::AttributeProto::INTS:
    return tableOf(llvm::to_vector(attribute.ints()), ElementType::Int64);
  case onnx::AttributeProto::FLOAT:
    return tableOf(std::array{attribute.f()}, ElementType::Float);
  case onnx::AttributeProto::FLOATS:
    return tableOf(llvm::to_vector(attribute.floats()), ElementType::Float);
  case onnx::AttributeProto::STRING:
    return tableOf(std::array{ConstantStrings::handleOf(attribute.s())}, ElementType::String);
  case onnx::AttributeProto::STRINGS:
    return tableOf(llvm::map_to_vector(attribute.strings(), ConstantStrings::handleOf),
                   ElementType::String);
  default:
    Tensor tensor = node.tensor(name);
    return tableOfBytes(nn::constantBytes(nn::constantOf(tensor.value())), tensor.type());
  }
}

} // namespace

std::optional<Tensor> optionalList(const Node &node, llvm::ArrayRef<llvm::StringRef> names) {
  std::optional<Tensor> found;
  for (llvm::StringRef name : names) {
    if (!node.has(name))
      continue;
    Tensor list = listOf(node, name);
    if (lengthOfList(list) > 0 && std::exchange(found, list))
      reject("it may have only one of the attributes {}", llvm::join(names, ", "));
  }
  return found;
}

Tensor requiredList(const Node &node, llvm::ArrayRef<llvm::StringRef> names) {
  if (std::optional<Tensor> list = optionalList(node, names))
    return *list;
  for (llvm::StringRef name : names)
    if (node.has(name))
      return listOf(node, name);
  reject("it needs the attribute {}", llvm::join(names, " or "));
}

void checkLength(llvm::StringRef name, size_t length, size_t expected) {
  if (length != expected)
    reject("'{}' has {} values, but {} are needed", name.str(), length, expected);
}

} // namespace eddy::importer
