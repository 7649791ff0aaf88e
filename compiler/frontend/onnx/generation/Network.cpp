#include "compiler/frontend/onnx/generation/Network.h"

#include "compiler/frontend/onnx/GraphImporter.h"
#include "compiler/frontend/onnx/TypeRules.h"
#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer::generation {
namespace {

int64_t countReaders(const Graph &graph, const Symbol *value) {
  int64_t count = llvm::count(graph.outputs, value);
  for (const GraphNode &node : graph.nodes) {
    count += llvm::count(node.inputs, value);
    for (const auto &subgraph : node.subgraphs)
      count += llvm::count(subgraph.second->captures, value);
  }
  return count;
}

/// Finds the products that lead to `value` through elementwise nodes, and to nothing else.
void findHeads(const Graph &graph, const Symbol *value, llvm::DenseSet<const GraphNode *> &heads) {
  constexpr size_t kMostNodes = 32;
  llvm::SmallVector<const Symbol *> values{value};
  for (size_t next = 0; next < std::min(values.size(), kMostNodes); ++next) {
    auto node = llvm::find_if(graph.nodes, [&](const GraphNode &one) {
      return llvm::is_contained(one.outputs, values[next]);
    });
    if (node == graph.nodes.end() || !node->schema || countReaders(graph, values[next]) != 1)
      continue;
    llvm::StringRef type = node->proto->op_type();
    if (llvm::is_contained({"MatMul", "MatMulNBits", "MatMulBnb4", "MatMulInteger",
                            "MatMulIntegerToFloat", "DynamicQuantizeMatMul"},
                           type))
      heads.insert(&*node);
    else if (llvm::is_contained({"Identity", "Cast", "Tanh", "Add", "Sub", "Mul", "Div"}, type))
      values.append(node->inputs);
    else if (type == "If")
      for (const auto &arm : node->subgraphs)
        if (size_t output = llvm::find(node->outputs, values[next]) - node->outputs.begin();
            output < arm.second->outputs.size())
          findHeads(*arm.second, arm.second->outputs[output], heads);
  }
}

} // namespace

std::string Names::roleOf(const std::string &name) const {
  auto found = usual.find(name);
  return found == usual.end() ? name : found->second;
}

void Network::narrowToLastPosition(const Names &names, GraphImporter &importer) const {
  for (auto [symbol, info] : llvm::zip_equal(graph->outputs, graph->proto->output()))
    if (names.roleOf(info.name()) == "logits")
      findHeads(*graph, symbol, importer.lastRowProducts);
}

llvm::StringMap<Tensor>
Network::run(llvm::function_ref<Tensor(const onnx::ValueInfoProto &)> feed) const {
  Arguments arguments;
  for (auto [symbol, info] : llvm::zip_equal(graph->inputs, graph->proto->input())) {
    std::optional<Datum> &argument = arguments.emplace_back();
    if (symbol->initializer)
      continue;
    Origin origin(Scope::context(), fmt::format("input '{}'", info.name()));
    DeclaredType type = attributed([&] { return DeclaredType(info.type()); });
    argument = rounded(cast(feed(info), type.element));
  }
  Data results = evaluate(arguments);
  llvm::StringMap<Tensor> outputs;
  for (auto [info, result] : llvm::zip_equal(graph->proto->output(), results))
    if (result.isTensor() && result.versions.size() == 1)
      outputs.try_emplace(info.name(), result.versions[0]);
  return outputs;
}

} // namespace eddy::importer::generation
