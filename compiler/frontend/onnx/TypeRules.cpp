#include "compiler/frontend/onnx/TypeRules.h"

#include "compiler/frontend/onnx/emit/Sequence.h"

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

const onnx::TypeProto &heldType(const onnx::TypeProto &type) {
  const onnx::TypeProto &held = type.has_optional_type() ? type.optional_type().elem_type() : type;
  return held.has_sequence_type() ? held.sequence_type().elem_type() : held;
}

DeclaredType::DeclaredType(const onnx::TypeProto &type)
    : isOptional(type.has_optional_type()),
      isSequence((isOptional ? type.optional_type().elem_type() : type).has_sequence_type()) {
  const onnx::TypeProto &held = heldType(type);
  bool isMap = held.has_map_type() && !isOptional;
  const onnx::TypeProto &item = isMap ? held.map_type().value_type() : held;
  if (!item.has_tensor_type())
    throw Error("the type must be a tensor, a sequence of tensors, an optional one of these, a map "
                "or a sequence of maps");
  element = elementTypeFromCode(item.tensor_type().elem_type());
  if (!isMap) {
    shape = item.tensor_type().has_shape() ? &item.tensor_type().shape() : nullptr;
    return;
  }
  using enum ElementType;
  key = elementTypeFromCode(held.map_type().key_type());
  if (!llvm::is_contained({Int64, String}, *key) ||
      !llvm::is_contained({Float, Double, Int64, String}, element))
    throw Error("a map must be from int64 or string to float, double, int64 or string");
}

std::string DeclaredType::payloadTypeName() const {
  return typeNameOf(element, isSequence, /*isOptional=*/false, key);
}

Datum DeclaredType::absent() const {
  if (key)
    reject("an optional cannot hold {}", payloadTypeName());
  Datum nothing = isSequence ? emptySequence(element) : Datum(element);
  nothing.present = false;
  return nothing;
}

} // namespace eddy::importer
