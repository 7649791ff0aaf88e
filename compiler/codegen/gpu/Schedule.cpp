// A kernel does nothing unless its batch is due. So a schedule is right if every way back lies
// within a loop, and branches only save time.
#include "compiler/codegen/gpu/Schedule.h"

#include "dialects/plan/Ops.h"

#include <set>

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

using runtime::gpu::Node;

/// Fewer kernels than this return sooner than a conditional could pass over them.
constexpr size_t kFewestSkipped = 4;

/// Consecutive blocks or batches, from `first` up to `end`.
struct Span {
  int64_t first, end;

  bool crosses(const Span &other) const {
    return (first < other.first && other.first < end && end < other.end) ||
           (other.first < first && first < other.end && other.end < end);
  }
  /// A span comes before those inside it.
  bool operator<(const Span &other) const {
    return first != other.first ? first < other.first : end > other.end;
  }
};

class Scheduler {
public:
  Scheduler(func::FuncOp main, const Batches &batches) : batches(batches) {
    DenseMap<Block *, int64_t> positions;
    for (Block &block : main) {
      positions[&block] = std::ssize(batchesBefore) - 1;
      batchesBefore.push_back(batchesBefore.back() +
                              llvm::range_size(block.getOps<plan::WaitOp>()));
    }
    SmallVector<Span> skipped;
    for (Block &block : main)
      for (Block *successor : block.getSuccessors()) {
        int64_t from = positions[&block], to = positions[successor];
        if (to <= from)
          addLoop({to, from + 1});
        else if (!isa<ctl::FailOp>(successor->back()))
          skipped.push_back(batchesOf({from + 1, to}));
      }
    for (Span loop : loops)
      conditionals.emplace(batchesOf(loop), Node::While);
    if (std::ssize(batches) < batchesBefore.back())
      skipped.append(stretchesBetweenStops());
    llvm::for_each(skipped, [&](Span span) { addBranch(span); });
  }

  Schedule run() && {
    schedule.nodes.push_back({Node::Control, runtime::gpu::kIdle});
    auto next = conditionals.begin();
    addNodes({0, batchesBefore.back()}, next);
    return std::move(schedule);
  }

private:
  using Conditionals = std::map<Span, Node::Kind>;

  Span batchesOf(Span blocks) const {
    return {batchesBefore[blocks.first], batchesBefore[blocks.end]};
  }

  /// Loops that overlap without nesting become one.
  void addLoop(Span blocks) {
    auto crosses = [&](Span other) { return other.crosses(blocks); };
    for (auto *other = llvm::find_if(loops, crosses); other != loops.end();
         other = llvm::find_if(loops, crosses)) {
      blocks = {std::min(blocks.first, other->first), std::max(blocks.end, other->end)};
      loops.erase(other);
    }
    loops.push_back(blocks);
  }

  size_t kernelsIn(Span span) const {
    size_t count = 0;
    for (auto at = batches.lower_bound(span.first); at != batches.lower_bound(span.end); ++at)
      count += at->second.size() + 1;
    return count;
  }

  /// After each of the host's batches the schedule starts again, and passes over all before it.
  SmallVector<Span> stretchesBetweenStops() const {
    std::set<int64_t> cuts{0, batchesBefore.back()};
    for (int64_t batch : llvm::seq(batchesBefore.back()))
      if (!batches.contains(batch))
        cuts.insert(batch);
    for (const auto &[loop, kind] : conditionals)
      cuts.insert({loop.first, loop.end});
    SmallVector<Span> stretches;
    for (auto [first, end] : llvm::zip(cuts, llvm::drop_begin(cuts)))
      stretches.push_back({first, end});
    return stretches;
  }

  void addBranch(Span span) {
    if (kernelsIn(span) >= kFewestSkipped &&
        llvm::none_of(conditionals, [&](const auto &other) { return other.first.crosses(span); }))
      conditionals.emplace(span, Node::If);
  }

  void addNodes(Span span, Conditionals::iterator &next) {
    for (int64_t batch = span.first; batch < span.end;) {
      while (next != conditionals.end() && kernelsIn(next->first) == 0)
        ++next;
      if (next == conditionals.end() || next->first.first != batch) {
        addBatch(batch++);
        continue;
      }
      auto [body, kind] = *next++;
      size_t position = schedule.nodes.size();
      schedule.nodes.push_back({kind, body.first, body.end - 1});
      addNodes(body, next);
      schedule.nodes[position].bodyLength =
          static_cast<int64_t>(schedule.nodes.size() - position - 1);
      batch = body.end;
    }
  }

  void addBatch(int64_t batch) {
    if (!batches.contains(batch))
      return;
    for (const Command &command : batches.at(batch)) {
      auto [known, isNew] = numbers.try_emplace(command.kernel, std::ssize(schedule.kernels));
      if (isNew)
        schedule.kernels.push_back(command.kernel);
      schedule.nodes.push_back({.kind = Node::Launch,
                                .batch = batch,
                                .kernel = known->second,
                                .argumentOffset = command.argumentOffset});
    }
    schedule.nodes.push_back({Node::Control, batch});
  }

  const Batches &batches;
  /// For each block, and for the end of the function.
  std::vector<int64_t> batchesBefore{0};
  SmallVector<Span> loops;
  Conditionals conditionals;
  llvm::StringMap<int64_t> numbers;
  Schedule schedule;
};

} // namespace

Schedule scheduleBatches(func::FuncOp main, const Batches &batches) {
  return Scheduler(main, batches).run();
}

} // namespace eddy::codegen::gpu
