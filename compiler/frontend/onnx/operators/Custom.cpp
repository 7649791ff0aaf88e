// Operators that the user's own functions compute. runtime/routines/Custom.cpp describes the
// arguments of the routines, and makes the calls.

#include "compiler/frontend/onnx/operators/Custom.h"

#include "compiler/frontend/onnx/emit/Tables.h"
#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Lists.h"
#include "dialects/nn/Ops.h"

namespace eddy::importer {
namespace {

using Fields = llvm::SmallVector<mlir::Value>;

/// A size that the shape function has yet to give does not exist.
struct OutputForm {
  ElementType type;
  Shape shape;
};

Tensor attributeValue(const Node &node, llvm::StringRef name) {
  using onnx::AttributeProto;
  switch (AttributeProto::AttributeType type = node.attribute(name).type()) {
  case AttributeProto::INT:
  case AttributeProto::FLOAT:
  case AttributeProto::STRING:
    return reshape(requiredList(node, name), {});
  case AttributeProto::INTS:
  case AttributeProto::FLOATS:
  case AttributeProto::STRINGS:
    return requiredList(node, name);
  case AttributeProto::TENSOR:
    return node.tensor(name);
  default:
    reject("a custom operator cannot take the attribute '{}', of type {}", name.str(),
           AttributeProto::AttributeType_Name(type));
  }
}

OutputForm formOf(const Node &node, const CustomOperator::Output &output) {
  OutputForm form{output.typeInput ? node.input(*output.typeInput).type()
                                   : attributed([&] { return elementTypeFromCode(output.type); })};
  for (auto [index, number] : output.extents) {
    if (!index) {
      form.shape.push_back(number ? Scalar(*number).to(ElementType::Int64) : Scalar());
      continue;
    }
    Tensor input = node.input(*index);
    if (number)
      form.shape.push_back(input.size(checkedAxis(*number, input.rank())));
    else
      llvm::append_range(form.shape, input.shape());
  }
  return form;
}

void addForm(Fields &fields, ElementType type, Scalars shape) {
  if (bitWidth(type) < 8 && type != ElementType::Bool)
    reject("a custom operator cannot take or give {}; cast it to a wider type", type);
  fields.append(valuesOf({static_cast<int64_t>(type), shape.size()}));
  for (const Scalar &size : shape)
    fields.push_back((size.exists() ? size : Scalar(-1)).value());
}

void addTensor(Fields &fields, const Tensor &tensor) {
  addForm(fields, tensor.type(), tensor.shape());
  fields.push_back(rounded(tensor).value());
}

/// All the fields but those of the outputs.
Fields describeNode(const Node &node, const Attributes &attributes, size_t outputs) {
  Fields fields = valuesOf({node.inputCount(), attributes.size(), outputs});
  for (size_t index : llvm::seq(node.inputCount())) {
    if (node.hasInput(index))
      addTensor(fields, node.input(index));
    else
      fields.push_back(Scalar(0).value());
  }
  auto names = llvm::to_vector(attributes.keys());
  llvm::sort(names);
  for (llvm::StringRef name : names) {
    fields.push_back(tableOf(name.str() + '\0', ElementType::UInt8).value());
    addTensor(fields, attributeValue(node, name));
  }
  return fields;
}

Fields withOutputs(Fields fields, llvm::ArrayRef<OutputForm> forms) {
  for (const auto &[type, shape] : forms)
    addForm(fields, type, shape);
  return fields;
}

void computeSizes(const std::string &function, const Fields &fields,
                  llvm::MutableArrayRef<OutputForm> forms) {
  int64_t count = 0;
  for (const OutputForm &form : forms)
    count += std::ssize(form.shape);
  Tensor sizes = routine("custom_shapes:" + function, withOutputs(fields, forms), Scalar(count),
                         ElementType::Int64)[0];
  int64_t position = 0;
  for (OutputForm &form : forms)
    for (Scalar &size : form.shape) {
      if (!size.exists())
        size = sizes(Scalar(position));
      ++position;
    }
}

Data computeOutputs(const std::string &function, const Fields &fields,
                    llvm::ArrayRef<OutputForm> forms) {
  llvm::SmallVector<mlir::Type> types;
  llvm::SmallVector<mlir::Value> sizes;
  for (const auto &[type, shape] : forms) {
    requireValidShape(shape);
    ResultType result(shape, type);
    types.push_back(result.type);
    sizes.append(result.dynamicSizes);
  }
  auto call = Scope::current().append<nn::RoutineOp>(types, "custom_run:" + function,
                                                     withOutputs(fields, forms), sizes);
  Data results;
  for (auto [value, form] : llvm::zip_equal(call.getResults(), forms))
    results.emplace_back(Tensor(value, form.type));
  return results;
}

} // namespace

Data expandCustomOperator(const Node &node, const Attributes &attributes,
                          const CustomOperator &binding) {
  if (node.outputCount() > binding.outputs.size())
    reject("it has {} outputs, but --custom-op describes {}", node.outputCount(),
           binding.outputs.size());
  Fields fields = describeNode(node, attributes, binding.outputs.size());
  auto forms = llvm::map_to_vector<2>(
      binding.outputs, [&](const CustomOperator::Output &output) { return formOf(node, output); });
  if (!binding.shapeFunction.empty())
    computeSizes(binding.shapeFunction, fields, forms);
  return computeOutputs(binding.function, fields, forms);
}

} // namespace eddy::importer
