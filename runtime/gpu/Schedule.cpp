// The ways through a program's nodes: the host walks them, or they become a graph, or the resident
// kernel leaves only some batches to either.
#include "runtime/gpu/Device.h"

namespace eddy::runtime::gpu {
namespace {

/// As many as a multiprocessor is sure to hold at once, if registers allow.
constexpr int64_t kBlocksPerMultiprocessor = 6;

unsigned blocksFor(int64_t wanted, int64_t most) {
  return static_cast<unsigned>(wanted > 0 && wanted < most ? wanted : most);
}

/// One run of a kernel. It points into itself, and the driver copies what it points to.
struct Launch {
  /// Of one of the program's kernels.
  Launch(const Device &device, const Node &node)
      : function(device.functions[node.kernel]), state(device.state), batch(node.batch),
        arguments(device.arguments() + node.argumentOffset),
        parameters{&state, &batch, &arguments} {
    blocks = blocksFor(eddy_model_gpu.kernels[node.kernel].blocks,
                       kBlocksPerMultiprocessor * device.multiprocessors);
    threads = kBlockThreads;
  }

  /// Of the control code, which goes on if `follows` was due, and then sets a condition.
  Launch(const Device &device, int64_t follows, const Condition &toSet)
      : function(device.control), state(device.state), batch(follows), condition(toSet),
        parameters{&state, &batch, &condition.handle, &condition.first, &condition.last} {}

  Launch(const Launch &) = delete;

  void start(Device &device) {
    device.must(device.launch, function, blocks, 1U, 1U, threads, 1U, 1U, 0U, device.stream,
                parameters, nullptr);
  }

  Handle function;
  unsigned blocks = 1;
  unsigned threads = 1;
  Address state;
  int64_t batch;
  Address arguments = nullptr;
  Condition condition;
  void *parameters[5];
};

class HostWalker {
public:
  explicit HostWalker(Device &device) : device(device) {}

  void walk(const Node *node, const Node *end) {
    for (; node != end; node = node->next()) {
      if (node->kind == Node::If || node->kind == Node::While)
        enter(*node);
      else if (!knowsDue || due == node->batch)
        launch(*node);
    }
  }

private:
  void enter(const Node &conditional) {
    for (bool again = true; again && holds(conditional); again = conditional.kind == Node::While)
      walk(conditional.body(), conditional.next());
  }

  bool holds(const Node &conditional) {
    if (!knowsDue) {
      int64_t &field = device.mirror->progress.due;
      device.must(device.download, &field, device.addressOf(&field), sizeof field, device.stream);
      device.finishStream();
      due = field;
      knowsDue = true;
    }
    return conditional.batch <= due && due <= conditional.lastBatch;
  }

  void launch(const Node &node) {
    bool isControl = node.kind == Node::Control;
    Launch run = isControl ? Launch(device, node.batch, {}) : Launch(device, node);
    run.start(device);
    knowsDue = knowsDue && !isControl;
  }

  Device &device;
  bool knowsDue = false;
  int64_t due = kIdle;
};

/// After the first failure it calls the driver no more.
class GraphBuilder {
public:
  GraphBuilder(Device &device, cuda::Result &result) : device(device), result(result) {}

  const char *build() {
    Handle graph = nullptr, executable = nullptr;
    if (attempt(device.createGraph, &graph, 0U)) {
      device.graph = graph;
      fill(graph, eddy_model_gpu.nodes, eddy_model_gpu.nodes + eddy_model_gpu.nodeCount, {});
    }
    if (attempt(device.instantiate, &executable, graph, 0ULL))
      device.executable = executable;
    return failed;
  }

private:
  /// A graph in which each node waits for the one before.
  struct Chain {
    Handle graph;
    Handle last = nullptr;
    /// Control waits for the next node, in case it must set that one's condition.
    int64_t controlFollows = kNever;
  };

  template <typename Function, typename... Arguments>
  bool attempt(const Function &function, Arguments... arguments) {
    if (failed)
      return false;
    result = function.call(arguments...);
    failed = result == cuda::kSuccess ? nullptr : function.name;
    return !failed;
  }

  /// A condition is set just before its node, and a loop's again at the end of its body.
  void fill(Handle graph, const Node *node, const Node *end, const Condition &repeats) {
    Chain chain{graph};
    for (; node != end; node = node->next()) {
      if (node->kind == Node::If || node->kind == Node::While) {
        addConditional(chain, *node);
        continue;
      }
      addControl(chain, {});
      if (node->kind == Node::Control)
        chain.controlFollows = node->batch;
      else
        addKernel(chain, Launch(device, *node));
    }
    addControl(chain, repeats);
  }

  void addConditional(Chain &chain, const Node &node) {
    Condition condition{0, node.batch, node.lastBatch};
    attempt(device.createCondition, &condition.handle, chain.graph, device.context, 0U, 0U);
    addControl(chain, condition);
    bool repeats = node.kind == Node::While;
    cuda::NodeParameters parameters{cuda::kConditionalNode};
    parameters.conditional = {condition.handle, repeats ? cuda::kWhile : cuda::kIf, 1, nullptr,
                              device.context};
    if (add(chain, parameters))
      fill(parameters.conditional.bodies[0], node.body(), node.next(),
           repeats ? condition : Condition{});
  }

  void addControl(Chain &chain, const Condition &condition) {
    if (chain.controlFollows != kNever || condition.exists())
      addKernel(chain, Launch(device, chain.controlFollows, condition));
    chain.controlFollows = kNever;
  }

  void addKernel(Chain &chain, Launch &&run) {
    cuda::NodeParameters parameters{cuda::kKernelNode};
    parameters.kernel = {run.function, {run.blocks, 1, 1}, {run.threads, 1, 1}, 0, run.parameters};
    add(chain, parameters);
  }

  bool add(Chain &chain, cuda::NodeParameters &parameters) {
    Handle previous = chain.last;
    return attempt(device.addNode, &chain.last, chain.graph, previous ? &previous : nullptr,
                   nullptr, previous ? 1U : 0U, &parameters);
  }

  Device &device;
  cuda::Result &result;
  const char *failed = nullptr;
};

/// One block on each multiprocessor always fits.
void runResident(Device &device) {
  void *parameters[] = {static_cast<void *>(&device.state)};
  device.must(device.launchTogether, device.resident,
              blocksFor(eddy_model_gpu.residentBlocks, device.multiprocessors), 1U, 1U,
              unsigned{kBlockThreads}, 1U, 1U, 0U, device.stream, parameters);
  readState(device);
}

void launchBatch(Device &device, int64_t batch) {
  loadLaunchedKernels(device);
  for (int64_t index = 0; index < eddy_model_gpu.nodeCount; ++index)
    if (const Node &node = eddy_model_gpu.nodes[index];
        node.kind == Node::Launch && node.batch == batch)
      Launch(device, node).start(device);
}

} // namespace

const char *buildGraph(Device &device, cuda::Result &result) {
  return GraphBuilder(device, result).build();
}

void runToRequest(Device &device) {
  const int64_t &due = device.mirror->progress.due;
  if (device.resident) {
    for (runResident(device); due != kIdle && !device.executable; runResident(device))
      launchBatch(device, due);
    if (due == kIdle)
      return;
  }
  if (device.executable)
    device.must(device.launchGraph, device.executable, device.stream);
  else
    HostWalker(device).walk(eddy_model_gpu.nodes, eddy_model_gpu.nodes + eddy_model_gpu.nodeCount);
  readState(device);
}

} // namespace eddy::runtime::gpu
