// The walk over a graph's nodes.
#pragma once

#include "compiler/frontend/onnx/BranchPath.h"
#include "compiler/frontend/onnx/Node.h"
#include "compiler/frontend/onnx/model/Resolver.h"

#include <mlir/IR/BuiltinOps.h>

namespace eddy::importer {

class TensorReader;

/// Walks graphs node by node, with shapes and small values in hand, and emits their IR.
class GraphImporter {
public:
  GraphImporter(Resolver &resolver, const Graph &main, TensorReader &tensors,
                mlir::ModuleOp module);

  /// Imports a graph into the current scope and returns its outputs. It can see the values of
  /// `outer`, and `place` follows the description of each of its nodes. The outputs are rounded,
  /// except those of a function. Throws `Fault` if every path through it fails.
  Data evaluate(const Graph &graph, const Arguments &arguments, const BranchPath *outer,
                const std::string &place);

  Tensor constant(const onnx::TensorProto &tensor);
  WideningMemory &wideningMemory(const GraphNode &node) { return widenings[&node]; }
  void warn(const GraphNode &node, const std::string &message);

  bool isInSchemaFunction = false;
  /// The products, of `[batch, rows, terms]`, of which only the last row is wanted.
  llvm::DenseSet<const GraphNode *> lastRowProducts;

private:
  /// A function of the module that stands for one of the model's, at one signature.
  struct Specialisation {
    std::string name;
    Forms results;
  };

  void importGraph(const Graph &graph, const Arguments &arguments, BranchPath &path,
                   const std::string &place);
  void importNode(const GraphNode &node, BranchPath &path, int &versions);
  void expandNode(const GraphNode &node, BranchPath &path);
  void inlineGraph(const GraphNode &node, const Graph &graph, llvm::StringRef part,
                   const Arguments &arguments, BranchPath &path);
  std::optional<Datum> lookUp(const Symbol *symbol, const BranchPath &path);
  Data outputsOf(const Graph &graph, const BranchPath &path);

  // In Calls.cpp.
  static bool deservesOwnFunction(const Graph &callee, const Arguments &arguments);
  Data call(const GraphNode &node, const Arguments &arguments);
  Specialisation specialise(const GraphNode &node, const Arguments &arguments, Forms parameters);

  Resolver &resolver;
  TensorReader &tensors;
  mlir::ModuleOp module;
  llvm::DenseMap<const onnx::TensorProto *, std::pair<mlir::TypedAttr, ElementType>> constants;
  std::map<const GraphNode *, WideningMemory> widenings;
  std::map<std::pair<const Graph *, std::string>, Specialisation> specialisations;
  llvm::DenseSet<const onnx::NodeProto *> warned;
  llvm::DenseSet<const GraphNode *> outputUpdates;
  int64_t allowedImports, imports = 0;
};

/// Makes `body`, which has its arguments, a function of `module` that returns `results`.
void finishFunction(mlir::ModuleOp module, llvm::StringRef name, Scope &body,
                    mlir::ValueRange results);

} // namespace eddy::importer
