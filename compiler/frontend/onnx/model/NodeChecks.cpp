#include "compiler/frontend/onnx/model/NodeChecks.h"

#include "dialects/support/Error.h"

#include <onnx/defs/schema.h>

namespace eddy::importer {
namespace {

/// A node's inputs or outputs, and what its schema says of them.
struct Ports {
  const char *noun;
  llvm::ArrayRef<const Symbol *> given;
  llvm::ArrayRef<onnx::OpSchema::FormalParameter> formals;
  int least, most;
};

/// ONNX's own messages for these name neither the opset nor the parameter.
void checkPorts(const Ports &ports, const GraphNode &node, const std::string &description) {
  int64_t count = std::ssize(ports.given);
  if (count < ports.least || count > ports.most) {
    const char *bound = ports.least == ports.most ? ""
                        : count < ports.least     ? "at least "
                                                  : "at most ";
    throw Error("{}: its number of {}s is {}, but in opset {} it must be {}{}", description,
                ports.noun, count, node.opset, bound,
                count < ports.least ? ports.least : ports.most);
  }
  for (auto [symbol, formal] : llvm::zip(ports.given, ports.formals))
    if (!symbol && formal.GetOption() == onnx::OpSchema::Single)
      throw Error("{}: its {} {} is not optional", description, ports.noun, formal.GetName());
}

/// The schemas let If and Loop have any subgraphs, and a branch that is never imported would go
/// unchecked.
void checkSubgraphArity(const GraphNode &node, const std::string &description) {
  auto expect = [&](llvm::StringRef part, size_t inputs, size_t leastOutputs, size_t mostOutputs) {
    const Graph &graph = *node.subgraphs.at(part);
    if (graph.inputs.size() != inputs)
      throw Error("{}: its {} takes {} inputs, but is given {}", description, part.str(),
                  graph.inputs.size(), inputs);
    if (graph.outputs.size() < leastOutputs || graph.outputs.size() > mostOutputs)
      throw Error("{}: its {} has {} outputs, but {} are needed", description, part.str(),
                  graph.outputs.size(), leastOutputs);
  };
  size_t inputs = node.inputs.size();
  size_t outputs = node.outputs.size();
  const std::string &name = node.schema->Name();
  if (name == "If") {
    expect("then_branch", 0, outputs, outputs);
    expect("else_branch", 0, outputs, outputs);
  } else if (name == "Loop") {
    expect("body", inputs, std::max(inputs - 2, outputs) + 1, SIZE_MAX);
  } else if (name == "Scan") {
    expect("body", node.opset < 9 ? inputs - 1 : inputs, outputs, SIZE_MAX);
  } else if (name == "SequenceMap") {
    expect("body", inputs, outputs, SIZE_MAX);
  } else if (name == "FlexAttention") {
    for (llvm::StringRef part : node.subgraphs.keys())
      expect(part, 1, 1, 1);
  }
}

} // namespace

onnx::NodeProto outline(const GraphNode &node) {
  onnx::NodeProto copy;
  copy.set_name(node.proto->name());
  copy.set_op_type(node.proto->op_type());
  *copy.mutable_input() = node.proto->input();
  *copy.mutable_output() = node.proto->output();
  for (const auto &[name, value] : node.attributes) {
    onnx::AttributeProto &attribute = *copy.add_attribute();
    if (value->has_g())
      attribute.mutable_g();
    else if (value->has_t())
      attribute.mutable_t();
    else
      attribute = *value;
    attribute.set_name(name.str());
    attribute.set_type(value->type());
  }
  return copy;
}

void checkAgainstSchema(const GraphNode &node, const std::string &description) {
  const onnx::OpSchema &schema = *node.schema;
  checkPorts({"input", node.inputs, schema.inputs(), schema.min_input(), schema.max_input()}, node,
             description);
  checkPorts({"output", node.outputs, schema.outputs(), schema.min_output(), schema.max_output()},
             node, description);
  try {
    schema.Verify(outline(node));
  } catch (const std::runtime_error &error) {
    throw Error("{}: {}", description, error.what());
  }
  checkSubgraphArity(node, description);
}

} // namespace eddy::importer
