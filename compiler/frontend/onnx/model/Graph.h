// A graph whose names, functions and schemas have been resolved.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <onnx/onnx_pb.h>

#include <deque>
#include <memory>
#include <vector>

namespace onnx {
class OpSchema;
} // namespace onnx

/// A model's graphs with every name resolved, every node checked against its schema, and the nodes
/// in an order in which they can run. They point into the protobuf messages they were made from.
namespace eddy::importer {

struct Graph;

/// What a value's name refers to. Its address is its identity.
struct Symbol {
  std::string name;
  const onnx::TensorProto *initializer = nullptr;
};

using Attributes = llvm::StringMap<const onnx::AttributeProto *>;

struct GraphNode {
  const onnx::NodeProto *proto = nullptr;
  /// Null for a call of one of the model's functions.
  const onnx::OpSchema *schema = nullptr;
  /// The body of that function, with this node's attributes filled in.
  const Graph *callee = nullptr;
  /// The version of the operator's domain that is in force.
  int64_t opset = 0;
  /// Null where one is omitted.
  llvm::SmallVector<const Symbol *> inputs, outputs;
  /// References to the attributes of an enclosing function are followed.
  Attributes attributes;
  llvm::StringMap<const Graph *> subgraphs;
  /// The values of the same graph that nothing reads after this node.
  llvm::SmallVector<const Symbol *> lastUses;
};

struct Graph {
  /// Null for the body of a function.
  const onnx::GraphProto *proto = nullptr;
  std::deque<Symbol> symbols;
  std::vector<const Symbol *> inputs, outputs;
  std::vector<GraphNode> nodes;
  /// The values of enclosing graphs that this one and its subgraphs read.
  std::vector<const Symbol *> captures;
  /// The number of nodes, with those of subgraphs and callees.
  uint64_t expandedSize = 0;
  /// How deep subgraphs and calls nest below this graph.
  int height = 0;
  /// For the body of a function, how many nodes call it.
  int64_t callers = 0;
};

/// Names a node for the user: `Gather 'culprit'`, or by its first output if it has no name.
std::string describe(const onnx::NodeProto &node);

/// Where the nodes of a subgraph or function are, given where its owner is:
/// ` in the body of Loop 'decode'`. `part` is the attribute that holds the subgraph, or empty.
std::string describePlace(llvm::StringRef part, llvm::StringRef owner);

} // namespace eddy::importer
