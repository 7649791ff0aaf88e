// Resolves the names, functions and schemas of a model.
#pragma once

#include "compiler/frontend/onnx/model/Graph.h"
#include "compiler/frontend/support/CustomOperator.h"

#include <functional>
#include <map>
#include <set>

namespace eddy::importer {

/// ONNX's own domain has two names. This gives the empty one.
std::string canonicalDomain(const std::string &domain);

/// Turns a model's messages into `Graph`s, which it owns, and refuses what is malformed.
class Resolver {
public:
  /// `hasExpansion` tells which operators the importer implements itself.
  Resolver(const onnx::ModelProto &model, const CustomOperators &customOperators,
           std::function<bool(const onnx::OpSchema &)> hasExpansion);

  /// Throws an `Error` that lists every unsupported operator, if there are any.
  const Graph &resolveMainGraph();

  /// The function that ONNX defines `node`'s operator by, for inputs of the given types.
  const Graph &resolveSchemaFunction(const GraphNode &node,
                                     const std::vector<onnx::TypeProto> &inputTypes,
                                     const std::string &description);

  /// Null unless the user has bound the node's operator. Such a node has no schema and no callee.
  const CustomOperator *findCustomOperator(const onnx::NodeProto &node) const;

private:
  using Opsets = std::map<std::string, int64_t>;
  using FunctionKey = std::tuple<std::string, std::string, std::string>;

  /// What the nodes of one graph see around them.
  struct Surroundings {
    const Surroundings *outer = nullptr;
    const Opsets *opsets = nullptr;
    /// The attributes given to the enclosing function.
    const Attributes *arguments = nullptr;
    std::string place;
    int depth = 0;
    llvm::StringMap<Symbol *> names;

    const Symbol *find(const std::string &name) const;
    Symbol *define(Graph &graph, const std::string &name, llvm::StringRef definer);
  };

  Graph &resolveGraph(const onnx::GraphProto &proto, Surroundings around);
  Graph &resolveFunction(const onnx::FunctionProto &function, Attributes arguments,
                         const std::string &caller, int depth);
  void resolveNodes(Graph &graph, const google::protobuf::RepeatedPtrField<onnx::NodeProto> &nodes,
                    Surroundings &around);
  void resolveNode(GraphNode &node, const Surroundings &around);
  void resolveCall(GraphNode &node, const onnx::FunctionProto &function,
                   const std::string &description, int depth);
  void resolveOperator(GraphNode &node, const Surroundings &around, const std::string &description);
  void reportUnsupported() const;

  const onnx::ModelProto &model;
  const CustomOperators &customOperators;
  std::function<bool(const onnx::OpSchema &)> hasExpansion;
  Opsets modelOpsets;
  std::map<FunctionKey, const onnx::FunctionProto *> functions;
  std::set<const onnx::FunctionProto *> functionsInProgress;
  /// By function and serialised attributes.
  std::map<std::pair<const onnx::FunctionProto *, std::string>, Graph *> instances;
  /// By node and serialised input types.
  std::map<std::pair<const GraphNode *, std::string>, const Graph *> schemaInstances;
  /// Each unsupported operator, with the first node that uses it.
  std::map<std::string, std::string> unsupported;
  std::deque<onnx::FunctionProto> schemaFunctions;
  std::deque<Graph> graphs;
  int64_t resolvedNodes = 0;
};

} // namespace eddy::importer
