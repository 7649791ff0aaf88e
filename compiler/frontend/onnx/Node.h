// What an operator's expansion sees of its node.
#pragma once

#include "compiler/frontend/onnx/emit/Loop.h"
#include "compiler/frontend/onnx/model/Graph.h"

namespace eddy::importer {

class GraphImporter;
class BranchPath;

/// Thrown by `decide` and `specialise`.
struct Undecided : std::exception {
  Undecided(const Scalar &condition, bool staysOpen) : condition(condition), staysOpen(staysOpen) {}
  Scalar condition;
  bool staysOpen;
};

/// The value of a condition on which a rank or an axis depends. If it is known only at run time,
/// the program branches on it and the node is expanded anew in each arm. So call this before
/// computing any tensor, and never within the body of a kernel, branch or loop.
bool decide(const Scalar &condition);
/// The same for an integer that lies within the given bounds, inclusive.
int64_t decide(const Scalar &integer, int64_t least, int64_t most);
/// Like `decide`, but the rest of the graph is imported in each arm too, and so keeps the sizes
/// that follow from the answer. That costs little only if one arm is likely to fail soon.
bool specialise(const Scalar &condition);

/// The values given to a node, with gaps where one is omitted.
using Arguments = llvm::SmallVector<std::optional<Datum>, 0>;

/// A node as its operator's expansion sees it. Its inputs' types, and its attributes' names and
/// types, have been checked against the operator's schema.
class Node {
public:
  Node(const GraphNode &node, Arguments arguments, GraphImporter &importer, BranchPath &path)
      : node(node), arguments(std::move(arguments)), importer(importer), path(path) {}

  int64_t opset() const { return node.opset; }

  size_t inputCount() const { return arguments.size(); }
  bool hasInput(size_t index) const { return index < arguments.size() && arguments[index]; }
  Tensor input(size_t index) const;
  std::optional<Tensor> optionalInput(size_t index) const;
  llvm::SmallVector<Tensor, 2> inputs() const;
  /// An input that may also be a sequence, an optional, or a tensor of varying rank.
  const Datum &datum(size_t index) const;
  /// The inputs from `first` on.
  Data data(size_t first = 0) const;
  /// The single element of an input.
  Scalar scalar(size_t index) const;
  /// A short one-dimensional integer input, such as a shape, as int64.
  Shape list(size_t index) const;
  /// A list that older opsets give as an attribute and newer ones as an input.
  std::optional<Shape> listOrAttribute(size_t index, llvm::StringRef name) const;

  size_t outputCount() const { return node.outputs.size(); }
  bool wantsOutput(size_t index) const { return index < outputCount() && node.outputs[index]; }

  // An attribute that the node omits has its schema's default.
  bool has(llvm::StringRef name) const { return find(name) != nullptr; }
  const onnx::AttributeProto &attribute(llvm::StringRef name) const;
  int64_t integer(llvm::StringRef name) const { return attribute(name).i(); }
  /// For attributes that only some opsets have.
  int64_t integer(llvm::StringRef name, int64_t fallback) const;
  bool flag(llvm::StringRef name) const { return integer(name, 0) != 0; }
  double real(llvm::StringRef name) const { return attribute(name).f(); }
  ElementType elementType(llvm::StringRef name) const;
  Tensor tensor(llvm::StringRef name) const;
  /// Empty if absent.
  llvm::SmallVector<int64_t> integers(llvm::StringRef name) const;
  /// `count` integers, all of which are `fallback` if the attribute is absent.
  llvm::SmallVector<int64_t> integers(llvm::StringRef name, size_t count, int64_t fallback) const;
  /// A string, which must be one of `choices`. If absent, the first of them.
  llvm::StringRef choice(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> choices) const;

  const Graph &subgraph(llvm::StringRef name) const { return *node.subgraphs.at(name); }
  /// Imports a subgraph into the current scope, and returns its outputs.
  Data evaluate(llvm::StringRef name, const Data &inputs) const;
  /// The same with gaps, where initializers stand in.
  Data evaluateWithGaps(llvm::StringRef name, const Arguments &inputs) const;
  /// Makes the outputs of a subgraph without inputs those of the node, in place of what the
  /// expansion returns. Branches within it can then stay open beyond its end.
  void continueWith(llvm::StringRef name) { continuation = name; }
  llvm::StringRef continuesWith() const { return continuation; }
  WideningMemory &wideningMemory() const;
  GraphImporter &graphImporter() const { return importer; }

  /// Whether the node is a step of the function that defines an operator, rather than the model's.
  bool isInSchemaFunction() const;

  /// Tells the user, once for each node.
  void warn(const std::string &message) const;

private:
  const onnx::AttributeProto *find(llvm::StringRef name) const;

  const GraphNode &node;
  Arguments arguments;
  GraphImporter &importer;
  BranchPath &path;
  llvm::StringRef continuation;
};

} // namespace eddy::importer
