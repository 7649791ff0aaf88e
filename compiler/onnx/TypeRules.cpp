#include "compiler/onnx/TypeRules.h"

#include "compiler/onnx/emit/Sequence.h"

#include <onnx/defs/schema.h>

namespace eddy::importer {

namespace {

/// The types that a schema allows, by kind: `tensor(double|float), seq(tensor(float))`.
std::string describeTypes(const onnx::OpSchema::FormalParameter &formal) {
  std::map<llvm::StringRef, std::set<llvm::StringRef>> byKind;
  for (const std::string *type : formal.GetTypes()) {
    auto [kind, element] = llvm::StringRef(*type).rtrim(')').rsplit('(');
    byKind[kind].insert(element);
  }
  std::vector<std::string> kinds;
  kinds.reserve(byKind.size());
  for (const auto &[kind, elements] : byKind)
    kinds.push_back(fmt::format("{}({}{}", kind.str(), llvm::join(elements, "|"),
                                std::string(1 + kind.count('('), ')')));
  return llvm::join(kinds, ", ");
}

} // namespace

void checkInputTypes(const onnx::OpSchema &schema, const Arguments &arguments) {
  llvm::StringMap<std::string> chosen;
  for (auto [index, argument] : llvm::enumerate(arguments)) {
    if (!argument)
      continue;
    const auto &formal = schema.inputs()[std::min(index, schema.inputs().size() - 1)];
    std::string type = argument->typeName();
    if (llvm::none_of(formal.GetTypes(), [&](const std::string *one) { return *one == type; }))
      reject("its input {} cannot be {}; it takes {}", formal.GetName(), type,
             describeTypes(formal));
    if (!formal.GetIsHomogeneous())
      continue;
    const std::string &expected = chosen.try_emplace(formal.GetTypeStr(), type).first->second;
    if (expected != type)
      reject("its input {} must be {} like an earlier one, but is {}", formal.GetName(), expected,
             type);
  }
}

std::vector<onnx::TypeProto> inputTypes(const Node &node) {
  std::vector<onnx::TypeProto> types(node.inputCount());
  for (auto [index, type] : llvm::enumerate(types)) {
    if (!node.hasInput(index))
      continue;
    Tensor input = node.input(index);
    onnx::TypeProto::Tensor &tensor = *type.mutable_tensor_type();
    tensor.set_elem_type(static_cast<int32_t>(input.type()));
    onnx::TensorShapeProto &shape = *tensor.mutable_shape();
    for (const Scalar &size : input.shape()) {
      onnx::TensorShapeProto::Dimension &dimension = *shape.add_dim();
      if (std::optional<int64_t> known = size.constant())
        dimension.set_dim_value(*known);
    }
  }
  return types;
}

DeclaredType::DeclaredType(const onnx::TypeProto &type) : isOptional(type.has_optional_type()) {
  const onnx::TypeProto &held = isOptional ? type.optional_type().elem_type() : type;
  isSequence = held.has_sequence_type();
  const onnx::TypeProto &item = isSequence ? held.sequence_type().elem_type() : held;
  if (!item.has_tensor_type())
    throw Error("the type must be a tensor, a sequence of tensors, or an optional one of these");
  element = elementTypeFromCode(item.tensor_type().elem_type());
  if (item.tensor_type().has_shape())
    shape = &item.tensor_type().shape();
}

Datum DeclaredType::absent() const {
  Datum nothing = isSequence ? emptySequence(element) : Datum(element);
  nothing.present = false;
  return nothing;
}

} // namespace eddy::importer
