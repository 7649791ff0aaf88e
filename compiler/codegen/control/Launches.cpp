#include "compiler/codegen/control/StepLowering.h"
#include "passes/support/Rewriting.h"
#include "runtime/core/Linkage.h"

#include <fmt/format.h>

using namespace mlir;

namespace eddy::codegen::control {

using enum arith::CmpIPredicate;

Values StepLowering::argumentsOf(ValueRange values) const {
  return llvm::map_to_vector(values, [&](Value value) {
    return isa<RankedTensorType>(value.getType()) ? tensorOf(value).data : first(value);
  });
}

Values StepLowering::argumentsOf(plan::LaunchOp op) const {
  return argumentsOf(concatenated(op.getDestinations(), op.getArguments()));
}

Value StepLowering::threadCount() {
  return emitter.load(emitter.getI64Type(), emitter.state(), emitter.layout.stateThreads);
}

void StepLowering::lower(plan::ThreadsOp op) { define(op.getResult(), threadCount()); }

void StepLowering::lower(plan::LaunchOp op) {
  define(op.getResults(), registersOf(op.getDestinations()));
  StringRef kernel = op.getKernel().getLeafReference();
  Values arguments = argumentsOf(op);
  if (!op.getParallel()) {
    emitter.call(kernel, {}, arguments);
    return;
  }
  auto runPart = [&](ValueRange given, Value part, Value parts) {
    emitter.call(kernel, {}, concatenated(given, {part, parts}));
  };
  auto launch = [&](ValueRange workAndArguments) {
    // Kernels that may be large are where a model without loops spends its time.
    emitter.when(isCancelled(),
                 [&] { emitter.callRuntime("interrupt", {}, emitter.string("before a kernel")); });
    ValueRange given = workAndArguments.drop_front();
    Value splits = emitter.createOrFold<arith::AndIOp>(
        emitter.compare(sgt, threadCount(), 1),
        emitter.compare(sge, workAndArguments.front(), plan::kParallelWork));
    emitter.when(
        splits, [&] { emitter.runOnThreads(kernel.str() + ".part", given, runPart); },
        [&] { runPart(given, emitter.integer(0), emitter.integer(1)); });
  };
  emitter.callHelper(kernel.str() + ".launch", concatenated(first(op.getWork()), arguments),
                     launch);
}

void StepLowering::lower(plan::ForkOp op) {
  // With the costs laid end to end, a task goes to the thread whose share has its middle.
  Values middles;
  Value total = emitter.integer(0);
  for (Value cost : registersOf(op.getCosts())) {
    Value start = std::exchange(total, emitter.createOrFold<arith::AddIOp>(total, cost));
    middles.push_back(emitter.createOrFold<arith::AddIOp>(start, total));
  }
  Value twiceAll = emitter.createOrFold<arith::AddIOp>(total, total);
  Values captures =
      concatenated(emitter.createOrFold<arith::AddIOp>(twiceAll, emitter.integer(1)), middles);
  op.walk([&](plan::LaunchOp launch) { captures.append(argumentsOf(launch)); });

  auto runTasks = [&](ValueRange given, Value part, Value parts) {
    ValueRange arguments = given.drop_front(middles.size() + 1);
    for (auto [task, middle] : llvm::zip(op.getTasks(), given.drop_front())) {
      Value thread =
          arith::DivUIOp::create(emitter, arith::MulIOp::create(emitter, middle, parts), given[0]);
      emitter.when(arith::CmpIOp::create(emitter, eq, thread, part), [&] {
        for (plan::LaunchOp launch : task.getOps<plan::LaunchOp>()) {
          Values own(arguments.take_front(launch.getNumResults() + launch.getArguments().size()));
          arguments = arguments.drop_front(own.size());
          if (launch.getParallel())
            own.append({emitter.integer(0), emitter.integer(1)});
          emitter.call(launch.getKernel().getLeafReference(), {}, own);
        }
      });
    }
  };
  emitter.runOnThreads(fmt::format("fork.{}", ++forks), captures, runTasks);
}

void callRoutine(Emitter &emitter, plan::InvokeOp op, Values arguments) {
  // ROUTINE:FUNCTION hands a custom operator's function to a routine, with the arguments as a list.
  auto [routine, function] = op.getRoutine().split(':');
  if (!function.empty())
    arguments = {emitter.addressOfFunction(function), emitter.where(), emitter.spill(arguments)};
  emitter.callRuntime(routine, {}, arguments);
}

void StepLowering::lower(plan::InvokeOp op) {
  callRoutine(emitter, op, argumentsOf(op.getOperands()));
  define(op.getResults(), registersOf(op.getDestinations()));
}

} // namespace eddy::codegen::control
