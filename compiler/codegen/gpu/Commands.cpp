#include "compiler/codegen/gpu/Commands.h"

#include "dialects/nn/Constants.h"
#include "dialects/plan/Buffers.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace eddy::codegen::gpu {
namespace {

using control::Tensor;
using control::Values;
using runtime::gpu::Progress;
using runtime::gpu::Request;

constexpr int64_t kFieldBytes = control::Emitter::kFieldBytes;
constexpr llvm::StringLiteral kCopyKernel = "eddy_device_copy";

int64_t measureMailbox(func::FuncOp main) {
  size_t most = std::max(main.getNumArguments(), main.getNumResults()) * sizeof(runtime::Slot);
  size_t bytes = 0;
  main.walk([&](Operation *op) {
    // A copy also sends its size.
    if (isa<plan::CopyOp>(op) || op->hasAttr(plan::kOnCpu))
      most = std::max(most, bytes += (op->getNumOperands() + 1) * kFieldBytes);
    else if (isa<plan::WaitOp>(op))
      bytes = 0;
  });
  return static_cast<int64_t>(most);
}

} // namespace

CommandLowering::CommandLowering(control::Emitter &emitter, control::Emitter &host,
                                 func::FuncOp main)
    : StepLowering(emitter), mailboxBytes(measureMailbox(main)), host(host) {}

void CommandLowering::lowerOp(Operation &op) {
  if (isa<plan::TickOp>(op))
    pauseIfSpent();
  llvm::TypeSwitch<Operation *>(&op)
      .Case<plan::LaunchOp, plan::InvokeOp, plan::CopyOp, plan::FillOp, nn::GrowOp,
            nn::SequenceJoinOp>([&](auto step) { command(step); })
      .Case([&](plan::WaitOp step) { wait(step); })
      .Default([&](Operation *) { StepLowering::lowerOp(op); });
}

Value CommandLowering::reserve(int64_t fields) {
  Value room = emitter.advance(emitter.state(), emitter.integer(argumentStart() + pendingBytes));
  argumentBytes = std::max(argumentBytes, pendingBytes += fields * kFieldBytes);
  return room;
}

Value CommandLowering::addCommand(StringRef kernel, int64_t fields) {
  pending.push_back({kernel.str(), pendingBytes});
  return reserve(fields);
}

void CommandLowering::launch(StringRef kernel, ValueRange arguments) {
  emitter.storeFields(arguments, addCommand(kernel, std::ssize(arguments)));
}

Values CommandLowering::sendToHost(ValueRange values) {
  host.setLoc(emitter.getLoc());
  if (!received) {
    hostBatches.push_back(fmt::format("batch.{}", hostBatches.size()));
    received = host.beginFunction(hostBatches.back(), host.pointerType(), {}).front();
  }
  int64_t offset = pendingBytes;
  pendingBytes += std::ssize(values) * kFieldBytes;
  int64_t mailbox = argumentStart() - mailboxBytes;
  emitter.storeFields(values, emitter.advance(emitter.state(), emitter.integer(mailbox + offset)));
  return host.loadFields(values.getTypes(), host.advance(received, host.integer(offset)));
}

void CommandLowering::command(plan::LaunchOp op) {
  define(op.getResults(), registersOf(op.getDestinations()));
  launch(op.getKernel().getLeafReference(), argumentsOf(op));
  pending.back().overlaps = op->hasAttr(plan::kOverlaps);
  pendingWork.push_back(first(op.getWork()));
}

void CommandLowering::command(plan::InvokeOp op) {
  define(op.getResults(), registersOf(op.getDestinations()));
  if (op.getRoutine() == "is_watched")
    return launch(kCopyKernel,
                  {tensorOf(op.getResult(0)).data,
                   emitter.advance(emitter.state(),
                                   emitter.integer(inProgress(offsetof(Progress, isWatched)))),
                   emitter.integer(kFieldBytes)});
  if (!op->hasAttr(plan::kOnCpu))
    return launch("eddy_device_" + op.getRoutine().str(), argumentsOf(op.getOperands()));
  Values arguments = sendToHost(argumentsOf(op.getOperands()));
  for (Value &argument : arguments)
    if (argument.getType() == host.pointerType())
      argument = host.callRuntime("gpu_on_host", host.pointerType(), argument);
  host.callRuntime("gpu_finish", {}, {});
  control::callRoutine(host, op, arguments);
}

void CommandLowering::command(plan::CopyOp op) {
  Tensor destination = tensorOf(op.getDestination());
  define(op, destination);
  Values arguments =
      sendToHost({destination.data, tensorOf(op.getSource()).data, destination.bytes(emitter)});
  host.callRuntime(op.getToHost() ? "gpu_download" : "gpu_upload", {}, arguments);
}

/// A pending kernel may still be using the destination, so the elements wait among the arguments.
void CommandLowering::command(plan::FillOp op) {
  if (pending.empty())
    return StepLowering::lowerOp(*op);
  Tensor destination = tensorOf(op.getDestination());
  define(op, destination);
  int64_t size = nn::elementBytes(op.getType().getElementType());
  int64_t bytes = size * std::ssize(op.getElements());
  Value elements = reserve(llvm::divideCeilSigned(bytes, kFieldBytes));
  for (auto [position, element] : llvm::enumerate(op.getElements()))
    emitter.store(first(element), elements, static_cast<int64_t>(position) * size);
  launch(kCopyKernel, {destination.data, elements, emitter.integer(bytes)});
}

void CommandLowering::command(nn::GrowOp op) {
  Tensor source = tensorOf(op.getSource());
  Tensor grown(op.getType(), {}, {}, registersOf(op.getSizes()));
  Value bytes = source.bytes(emitter), storage = emitter.scratch(sizeof(runtime::Storage));
  Value appends = emitter.integer(op->hasAttr(plan::kAppends));
  emitter.callRuntime("grow_later", {},
                      {source.owner, source.data, bytes, grown.bytes(emitter), appends, storage});
  grown.owner = emitter.load(emitter.pointerType(), storage, offsetof(runtime::Storage, owner));
  grown.data = emitter.load(emitter.pointerType(), storage, offsetof(runtime::Storage, data));
  define(op, grown);
  launch(kCopyKernel, {grown.data, source.data, bytes});
}

void CommandLowering::command(nn::SequenceJoinOp op) {
  join(op, "join_later", addCommand("eddy_device_join", sizeof(runtime::Join) / kFieldBytes));
}

void CommandLowering::setProgress(size_t field, int64_t value) {
  emitter.store(emitter.integer(value), emitter.state(), inProgress(field));
}

Value CommandLowering::spend(Value work) {
  constexpr int64_t kSpent = inProgress(offsetof(Progress, spent));
  Value spent = arith::AddIOp::create(
      emitter, emitter.load(emitter.getI64Type(), emitter.state(), kSpent), work);
  emitter.store(spent, emitter.state(), kSpent);
  return spent;
}

void CommandLowering::wait(plan::WaitOp op) {
  if (op.getHost()) {
    func::ReturnOp::create(host);
    received = nullptr;
    setProgress(offsetof(Progress, request), llvm::to_underlying(Request::HostBatch));
    setProgress(offsetof(Progress, detail), std::ssize(hostBatches) - 1);
  } else {
    Value work = emitter.integer((std::ssize(pending) + 1) * runtime::gpu::kLaunchCost);
    for (Value more : std::exchange(pendingWork, {}))
      work = emitter.createOrFold<arith::AddIOp>(work, more);
    spend(work);
    Value isLarge = emitter.compare(arith::CmpIPredicate::ugt, work,
                                    std::ssize(pending) * runtime::gpu::kLargeWork);
    emitter.store(arith::ExtUIOp::create(emitter, work.getType(), isLarge), emitter.state(),
                  inProgress(offsetof(Progress, isLarge)));
    auto batch = static_cast<int64_t>(op.getBatch());
    batches[batch] = std::exchange(pending, {});
    setProgress(offsetof(Progress, due), batch);
  }
  pendingBytes = 0;
  emitter.call(kSuspend, {}, {});
}

void CommandLowering::pauseIfSpent() {
  Value spent = spend(emitter.integer(runtime::gpu::kTripCost));
  emitter.when(emitter.compare(arith::CmpIPredicate::uge, spent, runtime::gpu::kQuantum), [&] {
    setProgress(offsetof(Progress, spent), 0);
    setProgress(offsetof(Progress, request), llvm::to_underlying(Request::Pause));
    emitter.call(kSuspend, {}, {});
  });
}

} // namespace eddy::codegen::gpu
