#include "compiler/frontend/onnx/operators/ControlFlow.h"

#include "compiler/frontend/onnx/emit/Branch.h"
#include "compiler/frontend/onnx/emit/Decisions.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {
namespace {

Data expandIf(Node &node) {
  bool taken = decide(node.scalar(0));
  noteArm(taken);
  node.continueWith(taken ? "then_branch" : "else_branch");
  return {};
}

/// The counter or the condition, as a scalar or of shape [1]. onnxruntime goes by the body's
/// declaration; without one, the rank is `fallback`.
Tensor asBodyInput(const Node &node, int index, const Scalar &value, int64_t fallback) {
  const auto &declared = node.subgraph("body").proto->input(index).type().tensor_type();
  int64_t rank = declared.has_shape() ? std::min(declared.shape().dim_size(), 1) : fallback;
  return filledWith(Shape(rank, 1), value);
}

/// Within the body the condition is true.
Tensor conditionInBody(const Node &node) {
  bool hasOneRank = node.hasInput(1) && node.datum(1).versions.size() == 1;
  return asBodyInput(node, 1, true, hasOneRank ? node.datum(1).versions[0].rank() : 0);
}

Scalar readCondition(const Node &node, const Datum &output) {
  if (output.element != ElementType::Bool)
    reject("the condition that its body gives is {}, not a boolean", output.typeName());
  Scalar goOn = itemOf(output);
  if (node.hasInput(1))
    return goOn;
  if (!goOn.isTrue())
    node.warn("the body's condition is ignored because the condition input is omitted, as the "
              "specification says; onnxruntime obeys it");
  return true;
}

Data expandLoop(Node &node) {
  Loop loop{node.hasInput(0) ? node.scalar(0) : INT64_MAX, node.data(2),
            node.hasInput(1) ? node.scalar(1) : true, &node.wideningMemory()};
  size_t carried = loop.initial.size();
  llvm::SmallVector<bool> staysOptional(carried, true);
  std::optional<Data> results = loop.run([&](const Scalar &counter, const Data &values) {
    Data inputs{asBodyInput(node, 0, counter, 0), conditionInBody(node)};
    inputs.append(values);
    Data outputs = node.evaluate("body", inputs);
    llvm::ArrayRef<Datum> rest = llvm::ArrayRef(outputs).drop_front();
    for (size_t i : llvm::seq(carried))
      staysOptional[i] = rest[i].isOptional();
    return Trip{Data(rest.take_front(carried)), Data(rest.drop_front(carried)),
                readCondition(node, outputs[0])};
  });
  if (!results)
    return resultsWithoutTrips(loop, node.subgraph("body"), 1 + carried);
  // A value may enter as an optional and leave the body as a plain one, which is then its type.
  for (auto [result, isOptional] : llvm::zip(*results, staysOptional))
    if (!isOptional)
      result = unwrapOptional(result);
  return *results;
}

} // namespace

Data resultsWithoutTrips(const Loop &loop, const Graph &body, size_t firstScanned) {
  Data results = loop.initial;
  for (const onnx::ValueInfoProto &output : llvm::drop_begin(body.proto->output(), firstScanned)) {
    const onnx::TypeProto::Tensor &declared = output.type().tensor_type();
    if (declared.elem_type() == 0)
      fault("its body always fails, and does not declare the type of '{}'", output.name());
    Shape shape{0};
    for (const onnx::TensorShapeProto::Dimension &dimension : declared.shape().dim())
      shape.emplace_back(std::max<int64_t>(dimension.dim_value(), 0));
    results.push_back(Tensor::fromScalars(
        {}, shape, attributed([&] { return elementTypeFromCode(declared.elem_type()); })));
  }
  return results;
}

void addControlFlowOperators(Registry &registry) {
  registry.add("If", expandIf);
  registry.add("Loop", expandLoop);
}

} // namespace eddy::importer
