#include "dialects/analysis/CallGroups.h"

#include <llvm/ADT/SCCIterator.h>

#include <deque>

using namespace mlir;

namespace eddy {
namespace {

struct Node {
  Operation *function = nullptr;
  SmallVector<Node *> callees;
};

} // namespace
} // namespace eddy

template <>
struct llvm::GraphTraits<eddy::Node *> {
  // NOLINTBEGIN(readability-identifier-naming): LLVM's graph algorithms look for these names.
  using NodeRef = eddy::Node *;
  using ChildIteratorType = SmallVector<NodeRef>::iterator;
  static NodeRef getEntryNode(NodeRef node) { return node; }
  static ChildIteratorType child_begin(NodeRef node) { return node->callees.begin(); }
  static ChildIteratorType child_end(NodeRef node) { return node->callees.end(); }
  // NOLINTEND(readability-identifier-naming)
};

namespace eddy {

CallGroups::CallGroups(ModuleOp module) : symbols(module) {
  std::deque<Node> nodes(1);
  DenseMap<Operation *, Node *> nodeOf;
  for (Operation &op : *module.getBody()) {
    if (!isa<SymbolOpInterface>(op) || isa<ModuleOp>(op))
      continue;
    nodeOf[&op] = &nodes.emplace_back(Node{&op, {}});
    // The first node stands for the outside, which may enter any public function.
    if (SymbolTable::getSymbolVisibility(&op) == SymbolTable::Visibility::Public)
      nodes.front().callees.push_back(&nodes.back());
  }
  for (Node &node : llvm::drop_begin(nodes))
    node.function->walk([&](Operation *op) {
      if (auto callee = op->getAttrOfType<FlatSymbolRefAttr>("callee"))
        node.callees.push_back(nodeOf.at(lookup(callee)));
    });

  for (auto group = llvm::scc_begin(&nodes.front()); !group.isAtEnd(); ++group)
    if (group->front()->function)
      groups.push_back(llvm::map_to_vector(*group, [](Node *node) { return node->function; }));
  std::ranges::reverse(groups);
  for (auto [index, group] : llvm::enumerate(groups))
    for (Operation *function : group)
      groupIndices[function] = index;

  entries.resize(groups.size());
  for (auto [function, index] : groupIndices)
    for (Node *callee : nodeOf.at(function)->callees)
      entries[groupOf(callee->function)] += groupOf(callee->function) != index;
  for (const Node &node : llvm::drop_begin(nodes))
    if (!groupIndices.contains(node.function))
      unreachable.push_back(node.function);
}

bool CallGroups::eraseUnreachable() {
  for (Operation *function : unreachable)
    symbols.erase(function);
  return !std::exchange(unreachable, {}).empty();
}

} // namespace eddy
