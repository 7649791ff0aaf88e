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
  return argumentsOf(concatenated(op.getDestination(), op.getArguments()));
}

void StepLowering::lower(plan::LaunchOp op) {
  define(op, tensorOf(op.getDestination()));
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
    Value threads =
        emitter.load(emitter.getI64Type(), emitter.state(), offsetof(runtime::State, threads));
    Value splits = emitter.createOrFold<arith::AndIOp>(
        emitter.compare(sgt, threads, 1),
        emitter.compare(sge, workAndArguments.front(), plan::kParallelWork));
    emitter.when(
        splits, [&] { emitter.runOnThreads(kernel.str() + ".part", given, runPart); },
        [&] { runPart(given, emitter.integer(0), emitter.integer(1)); });
  };
  emitter.callHelper(kernel.str() + ".launch", concatenated(first(op.getWork()), arguments),
                     launch);
}

void StepLowering::lower(plan::ForkOp op) {
  Values captures;
  op.walk([&](plan::LaunchOp launch) { captures.append(argumentsOf(launch)); });
  auto runTasks = [&](ValueRange given, Value part, Value parts) {
    for (Region &task : op.getTasks()) {
      Value thread =
          arith::RemUIOp::create(emitter, emitter.integer(task.getRegionNumber()), parts);
      emitter.when(arith::CmpIOp::create(emitter, eq, thread, part), [&] {
        for (plan::LaunchOp launch : task.getOps<plan::LaunchOp>()) {
          size_t count = launch.getArguments().size() + 1;
          emitter.call(launch.getKernel().getLeafReference(), {}, given.take_front(count));
          given = given.drop_front(count);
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
