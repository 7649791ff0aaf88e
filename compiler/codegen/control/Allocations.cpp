// A block of the pool outlives the next execution of the step that took it only if something hands
// it on: an argument of a loop's header, a call's result, or a result of the run. So the pool needs
// one block for each step, and for each such holder one of every size that may reach it.

#include "compiler/codegen/control/Allocations.h"

#include "dialects/plan/Buffers.h"
#include "runtime/core/Pool.h"

#include <llvm/ADT/EquivalenceClasses.h>
#include <mlir/Analysis/TopologicalSortUtils.h>

#include <set>

using namespace mlir;

namespace eddy::codegen::control {
namespace {

bool isTensor(Value value) { return isa<RankedTensorType>(value.getType()); }

uint64_t footprintOf(Value value) {
  int64_t bytes = runtime::kFieldBytes;
  if (auto type = dyn_cast<RankedTensorType>(value.getType()))
    bytes = type.hasStaticShape() ? plan::staticBytes(value) : INT64_MAX;
  return runtime::Pool::footprintOf(std::min(bytes, runtime::Pool::kMaxBytes));
}

bool takesUnknownMemory(Operation *op) {
  if (auto empty = dyn_cast<nn::EmptyOp>(op))
    return !empty.getType().hasStaticShape();
  // With the same size, it copies a tensor that others hold.
  if (auto grow = dyn_cast<nn::GrowOp>(op))
    return !grow.getType().hasStaticShape() || grow.getType() != grow.getSource().getType();
  return isa<plan::InvokeOp, plan::PushOp>(op) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<nn::SequenceType, ctl::PartialType>);
}

class Flow {
public:
  explicit Flow(ModuleOp program) : symbols(program) {}

  void follow(func::FuncOp function) {
    DenseSet<Block *> passed, headers;
    for (Block *block : getBlocksSortedByDominance(function.getBody())) {
      passed.insert(block);
      for (Block *next : block->getSuccessors())
        if (passed.contains(next) && headers.insert(next).second)
          llvm::append_range(holders, next->getArguments());
    }
    function.walk([&](Operation *op) { follow(op); });
  }

  /// The results last through the next run, and a state's next value is an argument of it.
  void closeRun(func::FuncOp main, size_t states) {
    llvm::append_range(ownerless, main.getArguments().drop_back(states));
    for (func::ReturnOp exit : main.getOps<func::ReturnOp>()) {
      join(exit.getOperands().take_back(states), main.getArguments().take_back(states));
      llvm::append_range(holders, exit.getOperands());
      llvm::append_range(outputs, exit.getOperands().drop_back(states));
    }
  }

  uint64_t bound() {
    uint64_t bytes = 0;
    auto add = [&](uint64_t size) { bytes = llvm::SaturatingAdd(bytes, size); };
    auto blockOf = [&](Value value) { return sharing.getOrInsertLeaderValue(value); };
    DenseMap<Value, std::set<uint64_t>> sizes;
    for (Value taken : allocated) {
      add(footprintOf(taken));
      sizes[blockOf(taken)].insert(footprintOf(taken));
    }
    for (Value holder : holders)
      llvm::for_each(sizes[blockOf(holder)], add);
    // The runtime copies these, in this run and in the last.
    DenseSet<Value> copied(llvm::from_range, llvm::map_range(ownerless, blockOf));
    for (Value output : outputs)
      if (!isTensor(output) || copied.contains(blockOf(output)))
        add(2 * footprintOf(output));
    return bytes;
  }

private:
  void join(ValueRange from, ValueRange to) {
    for (auto [source, destination] : llvm::zip_equal(from, to))
      if (isTensor(source))
        sharing.unionSets(source, destination);
  }

  void follow(Operation *op) {
    if (isa<nn::EmptyOp>(op)) {
      allocated.push_back(op->getResult(0));
    } else if (auto grow = dyn_cast<nn::GrowOp>(op)) {
      allocated.push_back(grow);
      sharing.unionSets(grow.getSource(), grow);
    } else if (isa<plan::SlotOp, arith::ConstantOp>(op)) {
      ownerless.push_back(op->getResult(0));
    } else if (auto writer = dyn_cast<DestinationStyleOpInterface>(op)) {
      join(writer.getDpsInits(), op->getResults());
    } else if (auto jump = dyn_cast<BranchOpInterface>(op)) {
      for (auto [index, next] : llvm::enumerate(op->getSuccessors()))
        join(jump.getSuccessorOperands(index).getForwardedOperands(), next->getArguments());
    } else if (auto call = dyn_cast<func::CallOp>(op)) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      join(call.getOperands(), callee.getArguments());
      for (func::ReturnOp exit : callee.getOps<func::ReturnOp>())
        join(exit.getOperands(), call.getResults());
      llvm::append_range(holders, call.getResults());
    } else {
      for (Value result : llvm::make_filter_range(op->getResults(), isTensor))
        for (Value operand : op->getOperands())
          join(operand, result);
    }
  }

  SymbolTable symbols;
  /// The values that may be in one block.
  llvm::EquivalenceClasses<Value> sharing;
  SmallVector<Value> allocated, ownerless, holders, outputs;
};

} // namespace

Allocations measureAllocations(ModuleOp program) {
  Allocations found;
  bool isKnown = true;
  for (func::FuncOp function : program.getOps<func::FuncOp>())
    function.walk([&](Operation *op) {
      if (takesUnknownMemory(op))
        isKnown = false;
      else if (isa<nn::EmptyOp>(op))
        found.largestTensor = std::max(found.largestTensor, plan::staticBytes(op->getResult(0)));
    });
  if (!isKnown)
    return found;
  Flow flow(program);
  for (func::FuncOp function : program.getOps<func::FuncOp>())
    flow.follow(function);
  auto states = program->getAttrOfType<IntegerAttr>(ctl::kStates);
  flow.closeRun(program.lookupSymbol<func::FuncOp>(plan::kMainFunction),
                states ? states.getInt() : 0);
  if (uint64_t bytes = flow.bound(); std::cmp_less(bytes, runtime::Pool::kMaxBytes))
    found.bound = bytes;
  return found;
}

} // namespace eddy::codegen::control
