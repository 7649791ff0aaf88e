#include "compiler/frontend/onnx/GraphImporter.h"

#include "compiler/frontend/onnx/TypeRules.h"
#include "compiler/frontend/onnx/emit/Views.h"
#include "compiler/frontend/onnx/model/TensorReader.h"
#include "compiler/frontend/onnx/operators/Custom.h"
#include "compiler/frontend/onnx/operators/Registry.h"
#include "compiler/frontend/support/Limits.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/IR/Diagnostics.h>

namespace eddy::importer {
namespace {

/// With more paths than this open, the cost of importing each node once for each is no longer
/// worth the ranks that they keep apart.
constexpr int kMaxOpenPaths = 16;

int countLeaves(BranchPath &path) {
  int count = 0;
  path.forEachLeaf([&](BranchPath &) { ++count; });
  return count;
}

void bindOutputs(const GraphNode &node, llvm::ArrayRef<Datum> results, BranchPath &path) {
  for (auto [index, symbol] : llvm::enumerate(node.outputs)) {
    if (symbol && index >= results.size())
      reject("it cannot give output {}", index);
    if (symbol)
      path.bind(symbol, results[index]);
  }
}

/// The nodes that make an output of the graph by adding to a tensor, as for a key-value cache. They
/// round what they add, or else the whole cache would be widened and rounded again.
void findOutputUpdates(const Graph &graph, llvm::DenseSet<const GraphNode *> &updates) {
  llvm::DenseSet<const Symbol *> leaving(llvm::from_range, graph.outputs);
  for (const GraphNode &node : llvm::reverse(graph.nodes)) {
    if (!node.schema || node.outputs.empty() || !leaving.contains(node.outputs[0]))
      continue;
    llvm::StringRef type = node.proto->op_type();
    if (type == "Identity")
      leaving.insert_range(node.inputs);
    else if (llvm::is_contained({"Concat", "ScatterElements", "ScatterND", "TensorScatter"}, type))
      updates.insert(&node);
  }
}

void keepLastRow(std::optional<Datum> &rows) {
  if (!rows || !rows->isTensor() || rows->versions.size() != 1 || rows->versions[0].rank() != 3)
    return;
  Tensor x = rows->versions[0];
  require(x.size(1) > 0, "there is no last position");
  rows = slice(x, 1, x.size(1) - 1, 1);
}

} // namespace

GraphImporter::GraphImporter(Resolver &resolver, const Graph &main, TensorReader &tensors,
                             mlir::ModuleOp module)
    : resolver(resolver), tensors(tensors), module(module),
      allowedImports(kSpareImports + kImportsPerNode * static_cast<int64_t>(main.expandedSize)) {}

Data GraphImporter::evaluate(const Graph &graph, const Arguments &arguments,
                             const BranchPath *outer, const std::string &place) {
  BranchPath path(outer);
  importGraph(graph, arguments, path, place);
  path.closeAll();
  if (path.failure)
    throw Fault(*path.failure);
  Data outputs = outputsOf(graph, path);
  if (graph.proto)
    for (Datum &output : outputs)
      output = rounded(output);
  return outputs;
}

void GraphImporter::importGraph(const Graph &graph, const Arguments &arguments, BranchPath &path,
                                const std::string &place) {
  for (auto [symbol, argument] : llvm::zip(graph.inputs, arguments))
    if (argument)
      path.bind(symbol, *argument);
  if (graph.proto)
    findOutputUpdates(graph, outputUpdates);
  for (const GraphNode &node : graph.nodes) {
    Origin origin(Scope::context(), describe(*node.proto) + place);
    path.forEachLeaf([&](BranchPath &leaf) {
      int versions = 1;
      importNode(node, leaf, versions);
    });
    for (const Symbol *symbol : node.lastUses)
      path.forget(symbol);
    path.closeAgreeing();
    if (countLeaves(path) > kMaxOpenPaths)
      path.closeAll();
  }
}

void GraphImporter::importNode(const GraphNode &node, BranchPath &path, int &versions) {
  if (++imports > allowedImports)
    reject("ranks and shapes that depend on data make more than {} versions of the model's nodes",
           allowedImports);
  try {
    expandNode(node, path);
    return;
  } catch (const Fault &fault) {
    path.failure = fault;
    return;
  } catch (const Undecided &undecided) {
    path.split(undecided.condition, undecided.staysOpen);
  }
  if (++versions > kMaxVersionsOfNode)
    reject("its ranks and axes depend on data in more than {} ways; give constant ones",
           kMaxVersionsOfNode);
  path.forEachLeaf([&](BranchPath &arm) { importNode(node, arm, versions); });
}

void GraphImporter::expandNode(const GraphNode &node, BranchPath &path) {
  auto arguments =
      llvm::map_to_vector<0>(node.inputs, [&](const Symbol *input) { return lookUp(input, path); });
  if (node.callee && deservesOwnFunction(*node.callee, arguments))
    return bindOutputs(node, call(node, arguments), path);
  if (node.callee)
    return inlineGraph(node, *node.callee, "", arguments, path);

  if (outputUpdates.contains(&node))
    for (std::optional<Datum> &argument : arguments)
      if (argument)
        argument = rounded(*argument);
  if (lastRowProducts.contains(&node))
    keepLastRow(arguments[0]);
  Node view(node, arguments, *this, path);
  if (const CustomOperator *binding = resolver.findCustomOperator(*node.proto))
    return bindOutputs(node, expandCustomOperator(view, node.attributes, *binding), path);
  checkInputTypes(*node.schema, arguments);
  const Operator *known = operators().find(*node.schema);
  if (!known) {
    const Graph &body =
        resolver.resolveSchemaFunction(node, inputTypes(view), Origin::description());
    llvm::SaveAndRestore inside(isInSchemaFunction, true);
    return inlineGraph(node, body, "", arguments, path);
  }
  Data results = known->expand(view);
  if (llvm::StringRef part = view.continuesWith(); !part.empty())
    return inlineGraph(node, view.subgraph(part), part, {}, path);
  bindOutputs(node, results, path);
}

void GraphImporter::inlineGraph(const GraphNode &node, const Graph &graph, llvm::StringRef part,
                                const Arguments &arguments, BranchPath &path) {
  importGraph(graph, arguments, path, describePlace(part, Origin::description()));
  path.forEachLeaf([&](BranchPath &leaf) {
    for (auto [index, output] : llvm::enumerate(node.outputs)) {
      if (!output)
        continue;
      std::optional<Datum> result =
          lookUp(index < graph.outputs.size() ? graph.outputs[index] : nullptr, leaf);
      if (!result)
        reject("it cannot give output {}", index);
      leaf.bind(output, *result);
    }
  });
  for (const Symbol &symbol : graph.symbols)
    path.forget(&symbol);
}

std::optional<Datum> GraphImporter::lookUp(const Symbol *symbol, const BranchPath &path) {
  if (!symbol)
    return std::nullopt;
  if (const Datum *datum = path.find(symbol))
    return *datum;
  return symbol->initializer ? std::optional<Datum>(constant(*symbol->initializer)) : std::nullopt;
}

Data GraphImporter::outputsOf(const Graph &graph, const BranchPath &path) {
  return llvm::map_to_vector<2>(graph.outputs, [&](const Symbol *symbol) {
    std::optional<Datum> output = lookUp(symbol, path);
    if (!output)
      reject("one of its graph's outputs has no value");
    return *output;
  });
}

Tensor GraphImporter::constant(const onnx::TensorProto &tensor) {
  auto &[value, type] = constants[&tensor];
  if (!value)
    std::tie(value, type) = attributed([&] { return tensors.read(tensor); });
  return {Scope::current().constant(value), type};
}

void GraphImporter::warn(const GraphNode &node, const std::string &message) {
  if (warned.insert(node.proto).second)
    mlir::emitWarning(Origin::current(), message);
}

} // namespace eddy::importer
