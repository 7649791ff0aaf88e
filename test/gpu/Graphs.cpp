// The driver's functions for graphs, with the rules of NVIDIA's reference for conditional nodes.
#include "test/gpu/Calls.h"

#include <algorithm>
#include <list>
#include <optional>
#include <set>

namespace eddy::emulator {
namespace {

using namespace runtime::cuda;

struct Graph;

struct Condition {
  Graph *graph;
  bool hasNode = false;
  /// Without a default, a kernel must set it before each test.
  std::optional<bool> value;

  bool take() {
    require(value.has_value(), "a condition is tested without having been set");
    return std::exchange(value, std::nullopt) == true;
  }
};

struct Node {
  Graph *graph;
  std::vector<Node *> dependencies;
  std::optional<Launch> launch;
  Condition *condition = nullptr;
  bool repeats = false;
  std::unique_ptr<Graph> body;
  Handle bodies[1];
};

struct Graph {
  bool isBody = false;
  bool isInstantiated = false;
  std::list<Condition> conditions;
  std::list<Node> nodes;

  void check() const {
    require(std::ranges::all_of(conditions, &Condition::hasNode), "a condition has no node");
    for (const Node &node : nodes)
      if (node.body)
        node.body->check();
  }

  /// Nodes that do not wait for each other run in the reverse of their order.
  void run() {
    std::set<Node *> done;
    std::for_each(nodes.rbegin(), nodes.rend(), [&](Node &node) { run(node, done); });
  }

  static void run(Node &node, std::set<Node *> &done) {
    if (!done.insert(&node).second)
      return;
    for (Node *dependency : node.dependencies)
      run(*dependency, done);
    if (node.launch)
      return node.launch->run();
    for (bool again = true; again && node.condition->take(); again = node.repeats)
      node.body->run();
  }
};

bool isInGraph = false;

bool isZeroBeyond(const NodeParameters &parameters, size_t usedBytes) {
  const auto *bytes = reinterpret_cast<const char *>(&parameters);
  auto isZero = [&](size_t from, size_t to) {
    return std::all_of(bytes + from, bytes + to, std::logical_not());
  };
  constexpr size_t kUnion = offsetof(NodeParameters, kernel);
  return isZero(sizeof parameters.type, kUnion) && isZero(kUnion + usedBytes, sizeof parameters);
}

void makeConditional(Node &node, ConditionalNode &given) {
  require(given.context == primaryContext(), "a conditional node has another context");
  require((given.type == kIf || given.type == kWhile) && given.bodyCount == 1,
          "CUDA 12.4 has only IF and WHILE, each with one body");
  node.condition = std::bit_cast<Condition *>(given.handle);
  require(node.condition->graph == node.graph && !std::exchange(node.condition->hasNode, true),
          "a condition serves one node, in its own graph");
  node.repeats = given.type == kWhile;
  node.body = std::make_unique<Graph>(true);
  node.bodies[0] = node.body.get();
  given.bodies = node.bodies;
}

} // namespace

void setConditional(uint64_t handle, unsigned value) {
  require(isInGraph, "a condition is set outside a graph");
  std::bit_cast<Condition *>(handle)->value = value != 0;
}

extern "C" {

Result cuGraphCreate(Handle *graph, unsigned flags) {
  EDDY_CALL();
  require(flags == 0, "a graph takes no flags");
  ++counters.held;
  *graph = new Graph;
  return kSuccess;
}

Result cuGraphDestroy(Handle graph) {
  Call call(__func__);
  require(!static_cast<Graph *>(graph)->isBody, "a body belongs to its node");
  --counters.held;
  delete static_cast<Graph *>(graph);
  return kSuccess;
}

Result cuGraphConditionalHandleCreate(uint64_t *handle, Handle graph, Handle context, unsigned,
                                      unsigned flags) {
  EDDY_CALL();
  require(context == primaryContext() && flags == 0, "defaults of conditions are not emulated");
  auto *owner = static_cast<Graph *>(graph);
  *handle = std::bit_cast<uint64_t>(&owner->conditions.emplace_back(owner));
  return kSuccess;
}

Result cuGraphAddNode_v2(Handle *added, Handle graph, const Handle *dependencies, const void *,
                         size_t count, NodeParameters *parameters) {
  EDDY_CALL();
  bool isKernel = parameters->type == kKernelNode;
  require(isKernel || parameters->type == kConditionalNode,
          "of what a body may hold, only kernels and conditionals are emulated");
  require(isZeroBeyond(*parameters, isKernel ? sizeof(KernelNode) : sizeof(ConditionalNode)),
          "the unused bytes of a node's parameters must be zero");
  auto *owner = static_cast<Graph *>(graph);
  Node &node = owner->nodes.emplace_back(owner);
  for (Handle dependency : std::span(dependencies, count))
    require(node.dependencies.emplace_back(static_cast<Node *>(dependency))->graph == owner,
            "a node waits for one of another graph");
  if (const KernelNode &kernel = parameters->kernel; isKernel)
    node.launch.emplace(kernel.function, kernel.grid, kernel.block, kernel.parameters);
  else
    makeConditional(node, parameters->conditional);
  *added = &node;
  return kSuccess;
}

Result cuGraphInstantiateWithFlags(Handle *executable, Handle graph, unsigned long long) {
  EDDY_CALL();
  auto *whole = static_cast<Graph *>(graph);
  require(!whole->isBody && !std::exchange(whole->isInstantiated, true),
          "only a whole graph can be instantiated, and only once at a time");
  whole->check();
  ++counters.held;
  *executable = whole;
  return kSuccess;
}

Result cuGraphExecDestroy(Handle executable) {
  Call call(__func__);
  static_cast<Graph *>(executable)->isInstantiated = false;
  --counters.held;
  return kSuccess;
}

Result cuGraphLaunch(Handle executable, Handle stream) {
  EDDY_CALL();
  ++counters.graphLaunches;
  enqueue(stream, [=] {
    isInGraph = true;
    static_cast<Graph *>(executable)->run();
    isInGraph = false;
  });
  return kSuccess;
}
}

} // namespace eddy::emulator
