// Calls of the model's larger functions, each of which is imported once per signature.

#include "compiler/frontend/onnx/GraphImporter.h"
#include "dialects/ctl/Ops.h"
#include "dialects/nn/Constants.h"

using namespace mlir;

namespace eddy::importer {
namespace {

constexpr uint64_t kSmallestOwnFunction = 16;
/// How many nodes a function of its own must save over a copy for each caller.
constexpr uint64_t kLeastSaving = 256;

/// The value of a constant argument. A small one is built into the function: it may be a shape.
TypedAttr constantOf(const std::optional<Datum> &argument) {
  if (!argument || !argument->isTensor() || argument->versions.size() != 1)
    return {};
  return nn::constantOf(argument->versions[0].value());
}

std::string signatureOf(const Arguments &arguments) {
  std::string text;
  for (const std::optional<Datum> &argument : arguments) {
    text += ";";
    if (!argument)
      continue;
    text += argument->typeName() + fmt::format("{}", constantOf(argument).getAsOpaquePointer());
    Form form = Form::of(*argument);
    form.forgetRunTimeSizes();
    text += form.isUnrounded ? " unrounded" : "";
    for (const Shape &shape : form.shapes) {
      text += "[";
      for (const Scalar &size : shape)
        text += size.exists() ? fmt::format("{},", size.constant().value()) : "?,";
    }
  }
  return text;
}

Forms portableForms(ArrayRef<Datum> data) {
  return llvm::map_to_vector<2>(data, [](const Datum &datum) {
    Form form = Form::of(datum);
    form.forgetRunTimeSizes();
    return form;
  });
}

/// Copies of the forms whose constants belong to the current function.
Forms localised(Forms forms) {
  for (Form &form : forms)
    form.forgetRunTimeSizes();
  return forms;
}

} // namespace

bool GraphImporter::deservesOwnFunction(const Graph &callee, const Arguments &arguments) {
  // A weight can be packed only where it is seen to be constant.
  bool takesWeights = llvm::any_of(arguments, [](const std::optional<Datum> &argument) {
    return isa_and_present<DenseResourceElementsAttr>(constantOf(argument));
  });
  return !takesWeights && callee.expandedSize >= kSmallestOwnFunction &&
         callee.expandedSize * (callee.callers - 1) >= kLeastSaving;
}

Data GraphImporter::call(const GraphNode &node, const Arguments &arguments) {
  Data passed;
  for (const std::optional<Datum> &argument : arguments)
    if (argument && !constantOf(argument))
      passed.push_back(*argument);
  Forms parameters = portableForms(passed);
  std::pair key(node.callee, signatureOf(arguments));
  auto found = specialisations.find(key);
  if (found == specialisations.end())
    found = specialisations.emplace(key, specialise(node, arguments, parameters)).first;

  Forms results = localised(found->second.results);
  SmallVector<Value> operands = pack(parameters, passed);
  auto op = Scope::current().append<ctl::CallOp>(
      slotTypes(results), FlatSymbolRefAttr::get(Scope::context(), found->second.name), Value(),
      operands);
  return unpack(results, op.getResults());
}

GraphImporter::Specialisation
GraphImporter::specialise(const GraphNode &node, const Arguments &arguments, Forms parameters) {
  Scope body;
  Scope::Entry entry(body);
  Data passed = addArguments(body, localised(std::move(parameters)));
  const Datum *next = passed.begin();
  auto inner = llvm::map_to_vector<0>(arguments, [&](const std::optional<Datum> &argument) {
    if (TypedAttr value = constantOf(argument))
      return std::optional<Datum>(Tensor(body.constant(value), argument->element));
    return argument ? std::optional(*next++) : std::nullopt;
  });
  Data results = evaluate(*node.callee, inner, nullptr,
                          fmt::format(" in the function '{}'", node.proto->op_type()));
  Specialisation function{fmt::format("function{}", module.getBody()->getOperations().size()),
                          portableForms(results)};
  finishFunction(module, function.name, body, pack(function.results, results));
  return function;
}

void finishFunction(ModuleOp module, StringRef name, Scope &body, ValueRange results) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  Block *block = body.append<func::ReturnOp>(results)->getBlock();
  auto function =
      func::FuncOp::create(builder, Origin::current(), name,
                           builder.getFunctionType(block->getArgumentTypes(), TypeRange(results)));
  body.moveInto(function.getBody());
  if (name != "main")
    function.setPrivate();
}

} // namespace eddy::importer
