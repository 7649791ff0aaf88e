#include "compiler/frontend/onnx/Outputs.h"

#include "compiler/frontend/onnx/TypeRules.h"
#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Sequence.h"

namespace eddy::importer {
namespace {

/// Makes `output` optional or not, as declared. Declared sizes are only hints, but the rest of the
/// type is a promise to the model's users.
void conform(Datum &output, const DeclaredType &declared) {
  if (output.payloadTypeName() != declared.payloadTypeName())
    reject("it is declared as {}, but its value is {}", declared.payloadTypeName(),
           output.payloadTypeName());
  if (declared.isOptional)
    output = wrapInOptional(output);
  else
    output = unwrapOptional(output);
}

Port::Kind kindOf(const Datum &output) {
  using enum Port::Kind;
  if (output.holdsMaps())
    return output.mapIndex.size() == 1 ? Map : MapSequence;
  if (output.isSequence())
    return output.isOptional() ? OptionalSequence : Sequence;
  if (output.isOptional())
    return OptionalTensor;
  return output.versions.size() == 1 ? Tensor : BoxedTensor;
}

std::vector<Port::Dimension> dimensionsOf(Scalars shape, const onnx::TensorShapeProto *declared) {
  bool hasNames = declared && declared->dim_size() == std::ssize(shape);
  std::vector<Port::Dimension> dimensions;
  for (auto [axis, size] : llvm::enumerate(shape))
    dimensions.push_back({size.exists() ? size.constant() : std::nullopt,
                          hasNames ? declared->dim(static_cast<int>(axis)).dim_param() : ""});
  return dimensions;
}

/// A sequence of the tensor, or of nothing if it is an empty optional.
Datum box(const Datum &output) {
  Datum empty = emptySequence(output.element);
  return branch(
      wrapInOptional(output).present, [&] { return appendItem(empty, unwrapOptional(output)); },
      [&] { return empty; });
}

void addResults(const Datum &output, Port::Kind kind, llvm::SmallVectorImpl<mlir::Value> &results) {
  for (const Tensor &vector : output.mapIndex)
    results.push_back(vector.value());
  if (kind == Port::Kind::OptionalSequence)
    results.push_back(output.present.value());
  if (output.isSequence())
    results.push_back(output.sequence);
  else if (kind != Port::Kind::Tensor && !output.holdsMaps())
    results.push_back(box(output).sequence);
  else
    results.push_back(resultOf(output.versions[0]));
}

} // namespace

mlir::Value resultOf(const Tensor &tensor) {
  return tensor.rank() == 0 ? tensor.stored({}).value()
                            : withKnownSizes(tensor.value(), tensor.type(), tensor.shape()).value();
}

llvm::SmallVector<mlir::Value> declareOutputs(const Graph &graph, const Data &outputs,
                                              llvm::ArrayRef<size_t> kept,
                                              std::vector<Port> &ports) {
  llvm::SmallVector<mlir::Value> results;
  for (auto [position, info, computed] : llvm::enumerate(graph.proto->output(), outputs)) {
    if (llvm::is_contained(kept, position))
      continue;
    Origin origin(Scope::context(), fmt::format("output '{}'", info.name()));
    Datum output = computed;
    const onnx::TensorShapeProto *declaredShape = nullptr;
    bool isUntyped = info.type().value_case() == onnx::TypeProto::VALUE_NOT_SET ||
                     (info.type().has_tensor_type() && info.type().tensor_type().elem_type() == 0);
    if (!isUntyped) {
      DeclaredType declared = attributed([&] { return DeclaredType(info.type()); });
      conform(output, declared);
      declaredShape = declared.shape;
    }
    Port &port =
        ports.emplace_back(info.name(), kindOf(output), static_cast<int32_t>(output.element));
    port.position = static_cast<int64_t>(position);
    if (output.holdsMaps())
      port.keyType = static_cast<int32_t>(output.mapIndex[0].type());
    else if (ShapeSet shapes = Form::of(output).shapes; shapes.size() == 1)
      port.shape = dimensionsOf(shapes[0], declaredShape);
    addResults(output, port.kind, results);
  }
  return results;
}

} // namespace eddy::importer
