#include "compiler/frontend/onnx/model/Resolver.h"

#include "compiler/frontend/onnx/model/NodeChecks.h"
#include "compiler/frontend/onnx/model/Schedule.h"
#include "compiler/frontend/support/Limits.h"
#include "dialects/support/Error.h"

#include <onnx/defs/schema.h>

namespace eddy::importer {
namespace {

template <typename Imports>
void addOpsets(std::map<std::string, int64_t> &opsets, const Imports &imports) {
  for (const onnx::OperatorSetIdProto &entry : imports) {
    std::string domain = canonicalDomain(entry.domain());
    if (domain.empty() && (entry.version() < 1 || entry.version() > kNewestOpset))
      throw Error("opset {} is not supported; eddyc reads opsets 1 to {}", entry.version(),
                  kNewestOpset);
    opsets[domain] = entry.version();
  }
}

std::string qualifiedName(const onnx::NodeProto &node) {
  std::string domain = canonicalDomain(node.domain());
  return (domain.empty() ? "" : domain + ".") + node.op_type() +
         (node.overload().empty() ? "" : ":" + node.overload());
}

/// An attribute that refers to one that the function was not given counts as absent.
Attributes resolveAttributes(const onnx::NodeProto &node, const Attributes *arguments,
                             const std::string &description) {
  Attributes attributes;
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    const std::string &reference = attribute.ref_attr_name();
    if (!reference.empty() && !arguments)
      throw Error("{}: the attribute '{}' refers to '@{}' outside any function", description,
                  attribute.name(), reference);
    const auto *value = reference.empty() ? &attribute : arguments->lookup(reference);
    if (value && !attributes.try_emplace(attribute.name(), value).second)
      throw Error("{}: it has the attribute '{}' twice", description, attribute.name());
  }
  return attributes;
}

std::string serialise(const Attributes &attributes) {
  std::map<std::string, std::string> sorted;
  for (const auto &[name, value] : attributes)
    sorted[name.str()] = value->SerializeAsString();
  std::string text;
  for (const auto &[name, value] : sorted)
    text += fmt::format("{}:{}{}:{}", name.size(), name, value.size(), value);
  return text;
}

void measure(Graph &graph) {
  graph.expandedSize = graph.nodes.size();
  auto include = [&](const Graph &inner) {
    graph.expandedSize += inner.expandedSize;
    graph.height = std::max(graph.height, inner.height + 1);
  };
  for (const GraphNode &node : graph.nodes) {
    if (node.callee)
      include(*node.callee);
    for (const auto &subgraph : node.subgraphs)
      include(*subgraph.second);
  }
}

void checkNesting(int depth, const std::string &place) {
  if (depth > kMaxNesting)
    throw Error("subgraphs and functions nest more than {} deep{}", kMaxNesting, place);
}

void checkNodeCount(uint64_t count, const std::string &place) {
  if (count > kMaxNodes)
    throw Error("with each call of a function expanded, there are more than {} nodes{}", kMaxNodes,
                place);
}

} // namespace

std::string canonicalDomain(const std::string &domain) { return domain == "ai.onnx" ? "" : domain; }

const Symbol *Resolver::Surroundings::find(const std::string &name) const {
  for (const Surroundings *level = this; level; level = level->outer)
    if (const Symbol *symbol = level->names.lookup(name))
      return symbol;
  return nullptr;
}

Symbol *Resolver::Surroundings::define(Graph &graph, const std::string &name,
                                       llvm::StringRef definer) {
  Symbol *symbol = &graph.symbols.emplace_back(Symbol{name});
  if (!names.try_emplace(name, symbol).second)
    throw Error("{}{}: the value '{}' is defined twice", definer.str(), place, name);
  return symbol;
}

Resolver::Resolver(const onnx::ModelProto &model, const CustomOperators &customOperators,
                   std::function<bool(const onnx::OpSchema &)> hasExpansion)
    : model(model), customOperators(customOperators), hasExpansion(std::move(hasExpansion)) {
  addOpsets(modelOpsets, model.opset_import());
  for (const onnx::FunctionProto &function : model.functions()) {
    FunctionKey key{canonicalDomain(function.domain()), function.name(), function.overload()};
    if (!functions.emplace(key, &function).second)
      throw Error("the function '{}' is defined twice", function.name());
  }
}

const Graph &Resolver::resolveMainGraph() {
  const Graph &graph = resolveGraph(model.graph(), {.opsets = &modelOpsets});
  reportUnsupported();
  return graph;
}

const Graph &Resolver::resolveSchemaFunction(const GraphNode &node,
                                             const std::vector<onnx::TypeProto> &inputTypes,
                                             const std::string &description) {
  std::string types;
  for (const onnx::TypeProto &type : inputTypes)
    types += type.SerializeAsString() + ";";
  const Graph *&instance = schemaInstances[{&node, types}];
  if (instance)
    return *instance;

  const onnx::OpSchema &schema = *node.schema;
  int opset = static_cast<int>(node.opset);
  onnx::FunctionProto &function = schemaFunctions.emplace_back();
  if (schema.HasContextDependentFunction()) {
    onnx::FunctionBodyBuildContextImpl context(outline(node), inputTypes);
    // The context points into the node it was built from, not into its own copy.
    for (const onnx::AttributeProto &attribute : context.node_proto_.attribute())
      context.attributesByName_[attribute.name()] = &attribute;
    opset = std::max(opset, schema.context_dependent_function_opset_versions().front());
    if (!schema.BuildContextDependentFunction(context, function, opset))
      throw Error("{}: these attributes and input types are not supported", description);
  } else {
    function = *schema.GetFunction(std::max(opset, schema.function_opset_versions().front()));
  }
  Attributes arguments = node.attributes;
  for (const auto &[name, attribute] : schema.attributes())
    if (attribute.default_value.type() != onnx::AttributeProto::UNDEFINED)
      arguments.try_emplace(name, &attribute.default_value);
  instance = &resolveFunction(function, std::move(arguments), description, 0);
  reportUnsupported();
  return *instance;
}

const CustomOperator *Resolver::findCustomOperator(const onnx::NodeProto &node) const {
  if (canonicalDomain(node.domain()).empty())
    return nullptr;
  auto found = customOperators.find(qualifiedName(node));
  return found == customOperators.end() ? nullptr : &found->second;
}

Graph &Resolver::resolveGraph(const onnx::GraphProto &proto, Surroundings around) {
  Graph &graph = graphs.emplace_back();
  graph.proto = &proto;
  for (const onnx::TensorProto &tensor : proto.initializer())
    around.define(graph, tensor.name(), "an initializer")->initializer = &tensor;
  for (const onnx::ValueInfoProto &input : proto.input()) {
    const Symbol *symbol = around.names.lookup(input.name());
    bool hasDefault = symbol && symbol->initializer;
    graph.inputs.push_back(hasDefault ? symbol : around.define(graph, input.name(), "an input"));
  }
  resolveNodes(graph, proto.node(), around);
  for (const onnx::ValueInfoProto &output : proto.output())
    if (!graph.outputs.emplace_back(around.find(output.name())))
      throw Error("nothing defines the output '{}'{}", output.name(), around.place);
  schedule(graph, around.place);
  return graph;
}

Graph &Resolver::resolveFunction(const onnx::FunctionProto &function, Attributes arguments,
                                 const std::string &caller, int depth) {
  for (const onnx::AttributeProto &fallback : function.attribute_proto())
    arguments.try_emplace(fallback.name(), &fallback);
  Graph *&instance = instances[{&function, serialise(arguments)}];
  if (instance) {
    checkNesting(depth + instance->height, describePlace("", caller));
    return *instance;
  }
  if (!functionsInProgress.insert(&function).second)
    throw Error("{}: the function '{}' is recursive, which ONNX forbids", caller, function.name());

  Opsets opsets = modelOpsets;
  addOpsets(opsets, function.opset_import());
  Surroundings around{nullptr, &opsets, &arguments, describePlace("", caller), depth};
  Graph &graph = graphs.emplace_back();
  for (const std::string &input : function.input())
    graph.inputs.push_back(around.define(graph, input, "an input"));
  resolveNodes(graph, function.node(), around);
  // A schema's function leaves out the optional outputs that its node does not ask for.
  for (const std::string &output : function.output())
    graph.outputs.push_back(around.find(output));
  while (!graph.outputs.empty() && !graph.outputs.back())
    graph.outputs.pop_back();
  schedule(graph, around.place);
  functionsInProgress.erase(&function);
  instance = &graph;
  return graph;
}

void Resolver::resolveNodes(Graph &graph,
                            const google::protobuf::RepeatedPtrField<onnx::NodeProto> &nodes,
                            Surroundings &around) {
  checkNesting(around.depth, around.place);
  resolvedNodes += nodes.size();
  checkNodeCount(resolvedNodes, "");
  for (const onnx::NodeProto &proto : nodes) {
    GraphNode &node = graph.nodes.emplace_back();
    node.proto = &proto;
    for (const std::string &name : proto.output())
      node.outputs.push_back(name.empty() ? nullptr : around.define(graph, name, describe(proto)));
  }
  for (GraphNode &node : graph.nodes)
    resolveNode(node, around);
  measure(graph);
  checkNodeCount(graph.expandedSize, around.place);
}

void Resolver::resolveNode(GraphNode &node, const Surroundings &around) {
  const onnx::NodeProto &proto = *node.proto;
  std::string description = describe(proto) + around.place;
  for (const std::string &name : proto.input()) {
    node.inputs.push_back(name.empty() ? nullptr : around.find(name));
    if (!name.empty() && !node.inputs.back())
      throw Error("{}: nothing defines its input '{}'", description, name);
  }
  node.attributes = resolveAttributes(proto, around.arguments, description);
  if (findCustomOperator(proto))
    return;
  auto function =
      functions.find({canonicalDomain(proto.domain()), proto.op_type(), proto.overload()});
  if (function != functions.end())
    resolveCall(node, *function->second, description, around.depth + 1);
  else
    resolveOperator(node, around, description);
}

void Resolver::resolveCall(GraphNode &node, const onnx::FunctionProto &function,
                           const std::string &description, int depth) {
  Graph &callee = resolveFunction(function, node.attributes, description, depth);
  ++callee.callers;
  node.callee = &callee;
  if (node.inputs.size() > callee.inputs.size())
    throw Error("{}: it has {} inputs, but the function takes {}", description, node.inputs.size(),
                callee.inputs.size());
  for (auto [index, output] : llvm::enumerate(node.outputs))
    if (output && (index >= callee.outputs.size() || !callee.outputs[index]))
      throw Error("{}: the function does not define output {}", description, index);
}

void Resolver::resolveOperator(GraphNode &node, const Surroundings &around,
                               const std::string &description) {
  for (const auto &[name, attribute] : node.attributes)
    if (attribute->has_g())
      node.subgraphs[name] =
          &resolveGraph(attribute->g(), {&around, around.opsets, around.arguments,
                                         describePlace(name, description), around.depth + 1});

  std::string domain = canonicalDomain(node.proto->domain());
  auto opset = around.opsets->find(domain);
  if (opset == around.opsets->end())
    throw Error("{}: the model imports no opset for the domain '{}'", description, domain);
  const std::string &type = node.proto->op_type();
  // onnxruntime reads a Constant in the same way in every opset.
  node.opset = domain.empty() && type == "Constant" ? kNewestOpset : opset->second;
  node.schema = onnx::OpSchemaRegistry::Schema(type, static_cast<int>(node.opset), domain);
  const onnx::OpSchema *schema = node.schema;
  if (!schema ||
      !(hasExpansion(*schema) || schema->HasFunction() || schema->HasContextDependentFunction())) {
    bool isNewer = !schema && onnx::OpSchemaRegistry::Schema(type, domain);
    unsupported.try_emplace(qualifiedName(*node.proto) +
                                (isNewer ? fmt::format(" (not in opset {})", node.opset) : ""),
                            description);
    return;
  }
  // Functions are not converted, so an old operator in one must not have changed since.
  if (around.arguments && domain.empty() && node.opset < kOldestOpset &&
      schema != onnx::OpSchemaRegistry::Schema(type, kOldestOpset, domain))
    throw Error("{}: opset {} is not supported in a function; use {} to {}", description,
                node.opset, kOldestOpset, kNewestOpset);
  checkAgainstSchema(node, description);
}

void Resolver::reportUnsupported() const {
  if (unsupported.empty())
    return;
  std::string list;
  for (const auto &[name, user] : unsupported)
    list += fmt::format("\n  {}, first used by {}", name, user);
  if (llvm::any_of(unsupported, [](auto &entry) { return llvm::is_contained(entry.first, '.'); }))
    list += "\n--custom-op binds an operator of another domain to a function of your own";
  throw Error("unsupported operators:{}", list);
}

} // namespace eddy::importer
