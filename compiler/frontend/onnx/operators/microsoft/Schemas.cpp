#include "compiler/frontend/onnx/operators/microsoft/Schemas.h"

#include <onnx/defs/function.h>

namespace eddy::importer::microsoft {
namespace {

constexpr const char *kDomain = "com.microsoft";

struct Port {
  explicit Port(llvm::StringRef text)
      : option(text.ends_with("?")   ? OpSchema::Optional
               : text.ends_with("*") ? OpSchema::Variadic
                                     : OpSchema::Single) {
    auto [before, after] = text.rtrim("?*").split(':');
    name = before;
    type = after.empty() ? "T" : after;
  }

  std::string name, type;
  OpSchema::FormalParameterOption option;
};

} // namespace

OpSchema declare(const std::string &name, Names inputs, Names outputs) {
  OpSchema schema(name, "", 0);
  for (auto [index, text] : llvm::enumerate(inputs)) {
    Port port(text);
    schema.Input(static_cast<int>(index), port.name, "", port.type, port.option,
                 /*is_homogeneous=*/port.option != OpSchema::Variadic);
  }
  for (auto [index, text] : llvm::enumerate(outputs)) {
    Port port(text);
    schema.Output(static_cast<int>(index), port.name, "", port.type, port.option);
  }
  for (const char *type : {"T", "V"})
    schema.TypeConstraint(type, OpSchema::all_float_types_ir4(), "");
  for (const char *type : {"A", "B", "C"})
    schema.TypeConstraint(type, {"tensor(int8)", "tensor(uint8)"}, "");
  schema.TypeConstraint("S", {"tensor(string)"}, "");
  schema.TypeConstraint("I", {"tensor(int32)"}, "");
  schema.TypeConstraint("J", {"tensor(int32)", "tensor(int64)"}, "");
  for (const char *type : {"X", "Y", "Z"})
    schema.TypeConstraint(type, OpSchema::all_tensor_types_ir10(), "");
  return schema.SetDomain(kDomain).SinceVersion(1);
}

OpSchema withAttributes(OpSchema schema, AttributeProto::AttributeType type, Names names) {
  for (llvm::StringRef name : names)
    schema.Attr(name.rtrim('!').str(), "", type, /*required=*/name.ends_with("!"));
  return schema;
}

OpSchema withAttributesOf(OpSchema schema, const std::string &standard) {
  for (const auto &entry : onnx::OpSchemaRegistry::Schema(standard, kOpset)->attributes())
    schema.Attr(entry.second);
  return schema;
}

void define(OpSchema schema, std::function<std::string(const Call &call)> body, int opset) {
  schema.SetContextDependentFunctionBodyBuilder(
      [body, opset](const Call &call, const OpSchema &self, onnx::FunctionProto &function) {
        onnx::FunctionBuilder(function).AddOpset("", opset).Add(body(call).c_str());
        self.BuildFunction(function);
        return true;
      });
  onnx::RegisterSchema(std::move(schema));
}

std::string sumWithOptional(const Call &call, llvm::StringRef result, llvm::StringRef operand,
                            int index, llvm::StringRef input) {
  return call.hasInput(index)
             ? fmt::format("{} = Add ({}, {})\n", result.str(), operand.str(), input.str())
             : fmt::format("{} = Identity ({})\n", result.str(), operand.str());
}

std::string passedAttributes(const std::string &standard, const std::string &prefix, int opset) {
  std::vector<std::string> list;
  for (const auto &[name, attribute] :
       onnx::OpSchemaRegistry::Schema(standard, opset)->attributes())
    list.push_back(fmt::format("{0}: {1} = @{2}{0}", name,
                               onnx::AttributeTypeNameMap::ToString(attribute.type), prefix));
  return list.empty() ? "" : fmt::format("<{}>", fmt::join(list, ", "));
}

void addOperators(Registry &registry) {
  onnx::OpSchemaRegistry::DomainToVersionRange::Instance().AddDomainToVersion(kDomain, 1, 1);
  addAttention(registry);
  addBlockQuantised(registry);
  addExperts(registry);
  addFusedLayers();
  addGatedLayers(registry);
  addGroupQueryAttention(registry);
  addQuantisedLayers(registry);
  addQuantisedLstm(registry);
  addRotary(registry);
  addSearches(registry);
  addTokenizer(registry);
}

} // namespace eddy::importer::microsoft
