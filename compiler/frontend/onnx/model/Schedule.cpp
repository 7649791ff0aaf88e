#include "compiler/frontend/onnx/model/Schedule.h"

#include "dialects/support/Error.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

namespace eddy::importer {
namespace {

/// The values that a node reads, itself or in its subgraphs.
llvm::SmallVector<const Symbol *> readsOf(const GraphNode &node) {
  llvm::SmallVector<const Symbol *> reads = node.inputs;
  llvm::erase(reads, nullptr);
  for (const auto &subgraph : node.subgraphs)
    llvm::append_range(reads, subgraph.second->captures);
  return reads;
}

/// A depth-first search with its own stack, since chains of nodes can be very long.
std::vector<size_t> findOrder(const std::vector<GraphNode> &nodes, llvm::StringRef place) {
  llvm::DenseMap<const Symbol *, size_t> producers;
  for (auto [index, node] : llvm::enumerate(nodes))
    for (const Symbol *output : node.outputs)
      producers[output] = index;

  enum class State : uint8_t { New, Waiting, Placed };
  std::vector<State> states(nodes.size(), State::New);
  std::vector<size_t> order;
  auto stack = llvm::to_vector(llvm::reverse(llvm::seq(nodes.size())));
  while (!stack.empty()) {
    size_t index = stack.back();
    if (states[index] != State::New) {
      if (std::exchange(states[index], State::Placed) == State::Waiting)
        order.push_back(index);
      stack.pop_back();
      continue;
    }
    states[index] = State::Waiting;
    for (const Symbol *read : readsOf(nodes[index])) {
      auto producer = producers.find(read);
      if (producer == producers.end() || states[producer->second] == State::Placed)
        continue;
      if (states[producer->second] == State::Waiting)
        throw Error("{}{}: the graph has a cycle; the input '{}' depends on this node's output",
                    describe(*nodes[index].proto), place.str(), read->name);
      stack.push_back(producer->second);
    }
  }
  return order;
}

void findLastUsesAndCaptures(Graph &graph) {
  llvm::DenseSet<const Symbol *> own;
  for (const Symbol &symbol : graph.symbols)
    own.insert(&symbol);
  llvm::SetVector<const Symbol *> usedLater(graph.outputs.begin(), graph.outputs.end());
  for (GraphNode &node : llvm::reverse(graph.nodes)) {
    llvm::SmallVector<const Symbol *> touched = readsOf(node);
    llvm::append_range(touched, node.outputs);
    for (const Symbol *symbol : touched)
      if (symbol && usedLater.insert(symbol) && own.contains(symbol))
        node.lastUses.push_back(symbol);
  }
  llvm::copy_if(usedLater, std::back_inserter(graph.captures),
                [&](const Symbol *symbol) { return !own.contains(symbol); });
}

} // namespace

void schedule(Graph &graph, llvm::StringRef place) {
  std::vector<GraphNode> ordered;
  ordered.reserve(graph.nodes.size());
  for (size_t index : findOrder(graph.nodes, place))
    ordered.push_back(std::move(graph.nodes[index]));
  graph.nodes = std::move(ordered);
  findLastUsesAndCaptures(graph);
}

} // namespace eddy::importer
