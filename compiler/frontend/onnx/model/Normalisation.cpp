#include "compiler/frontend/onnx/model/Normalisation.h"

#include "compiler/frontend/onnx/model/Resolver.h"
#include "compiler/frontend/onnx/model/TensorReader.h"
#include "compiler/frontend/support/Limits.h"

#include <llvm/ADT/StringSet.h>
#include <onnx/defs/schema.h>

namespace eddy::importer {
namespace {

using onnx::AttributeProto;
using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Asks about each item once, in order.
template <typename T>
void eraseIf(google::protobuf::RepeatedPtrField<T> &items, auto isUnwanted) {
  int kept = 0;
  for (int index = 0; index < items.size(); ++index)
    if (!isUnwanted(items[index]))
      items.SwapElements(kept++, index);
  items.DeleteSubrange(kept, items.size() - kept);
}

/// The last import of a domain holds, and a domain without one is at its newest version. A model
/// without any import stays as it is: it is older than imports, or damaged.
void completeImports(onnx::ModelProto &model) {
  if (model.opset_import().empty())
    return;
  std::map<std::string, int64_t> versions;
  for (const auto &[domain, range] : onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map())
    versions[domain] = domain.empty() ? kNewestOpset : range.second;
  for (const onnx::OperatorSetIdProto &entry : model.opset_import())
    versions[canonicalDomain(entry.domain())] = entry.version();
  model.clear_opset_import();
  for (const auto &[domain, version] : versions) {
    onnx::OperatorSetIdProto &entry = *model.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(version);
  }
}

bool isConstant(const onnx::NodeProto &node) {
  return node.op_type() == "Constant" && canonicalDomain(node.domain()).empty() &&
         node.output_size() == 1;
}

/// onnxruntime takes a Constant's first attribute by its type, and ignores the rest of the node.
void normaliseConstant(onnx::NodeProto &node) {
  static const std::map<int, const char *> kNames{
      {AttributeProto::TENSOR, "value"},         {AttributeProto::FLOAT, "value_float"},
      {AttributeProto::FLOATS, "value_floats"},  {AttributeProto::INT, "value_int"},
      {AttributeProto::INTS, "value_ints"},      {AttributeProto::STRING, "value_string"},
      {AttributeProto::STRINGS, "value_strings"}};
  // Of several references to a function's attributes, a call may give any one.
  bool refers = llvm::any_of(node.attribute(), [](const AttributeProto &attribute) {
    return !attribute.ref_attr_name().empty();
  });
  if (!refers && node.attribute_size() > 1)
    node.mutable_attribute()->DeleteSubrange(1, node.attribute_size() - 1);
  node.clear_input();
  for (AttributeProto &attribute : *node.mutable_attribute())
    if (auto name = kNames.find(attribute.type()); name != kNames.end())
      attribute.set_name(name->second);
}

void wrapSparseValue(AttributeProto &attribute) {
  if (attribute.type() != AttributeProto::SPARSE_TENSOR)
    return;
  attribute.set_type(AttributeProto::TENSOR);
  if (attribute.has_sparse_tensor())
    *attribute.mutable_t() = wrapSparse(attribute.sparse_tensor());
  attribute.clear_sparse_tensor();
}

/// Of the constants with one name, onnxruntime keeps the last, going through initializers, then
/// Constant nodes, then sparse initializers.
void keepLastDefinitions(onnx::GraphProto &graph) {
  llvm::StringMap<const void *> last;
  for (const onnx::TensorProto &tensor : graph.initializer())
    last[tensor.name()] = &tensor;
  llvm::StringSet<> ofNodes;
  for (const onnx::NodeProto &node : llvm::make_filter_range(graph.node(), isConstant)) {
    last[node.output(0)] = &node;
    ofNodes.insert(node.output(0));
  }
  for (const onnx::SparseTensorProto &sparse : graph.sparse_initializer()) {
    onnx::TensorProto *tensor = graph.add_initializer();
    *tensor = wrapSparse(sparse);
    last[tensor->name()] = tensor;
  }
  graph.clear_sparse_initializer();
  eraseIf(*graph.mutable_initializer(),
          [&](const onnx::TensorProto &tensor) { return last[tensor.name()] != &tensor; });
  eraseIf(*graph.mutable_node(), [&](const onnx::NodeProto &node) {
    return isConstant(node) && last[node.output(0)] != &node;
  });
  llvm::StringSet<> listed;
  eraseIf(*graph.mutable_input(), [&](const onnx::ValueInfoProto &input) {
    return ofNodes.contains(input.name()) ||
           (last.contains(input.name()) && !listed.insert(input.name()).second);
  });
}

class Normaliser {
public:
  explicit Normaliser(int64_t opset) : opset(opset) {}

  void visit(onnx::GraphProto &graph) const {
    visit(*graph.mutable_node());
    keepLastDefinitions(graph);
  }

  void visit(Nodes &nodes) const {
    for (onnx::NodeProto &node : nodes) {
      for (AttributeProto &attribute : *node.mutable_attribute()) {
        wrapSparseValue(attribute);
        if (attribute.has_g()) {
          visit(*attribute.mutable_g());
          unlistInitializers(*attribute.mutable_g(), node);
        }
      }
      if (isConstant(node))
        normaliseConstant(node);
    }
  }

private:
  /// Up to IR version 3, every initializer is also an input, which the owner need not give.
  void unlistInitializers(onnx::GraphProto &subgraph, const onnx::NodeProto &owner) const {
    bool keepsFirst = owner.op_type() == "If" || (owner.op_type() == "Scan" && opset < 9);
    if (subgraph.input_size() <= owner.input_size() - (keepsFirst ? 1 : 0))
      return;
    llvm::StringSet<> names;
    for (const onnx::TensorProto &tensor : subgraph.initializer())
      names.insert(tensor.name());
    eraseIf(*subgraph.mutable_input(),
            [&](const onnx::ValueInfoProto &input) { return names.contains(input.name()); });
  }

  int64_t opset;
};

} // namespace

void normalise(onnx::ModelProto &model) {
  completeImports(model);
  // The empty domain is sorted first.
  int64_t opset = model.opset_import().empty() ? kNewestOpset : model.opset_import(0).version();
  Normaliser normaliser(opset);
  normaliser.visit(*model.mutable_graph());
  // A function cannot replace one of ONNX's own operators.
  eraseIf(*model.mutable_functions(), [&](const onnx::FunctionProto &function) {
    return canonicalDomain(function.domain()).empty() && function.overload().empty() &&
           onnx::OpSchemaRegistry::Schema(function.name(), static_cast<int>(opset));
  });
  for (onnx::FunctionProto &function : *model.mutable_functions()) {
    normaliser.visit(*function.mutable_node());
    llvm::for_each(*function.mutable_attribute_proto(), wrapSparseValue);
  }
}

} // namespace eddy::importer
