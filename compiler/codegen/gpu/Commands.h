// Control code for the device, in which a launch or a copy only queues a command.
#pragma once

#include "compiler/codegen/control/StepLowering.h"
#include "compiler/codegen/gpu/Schedule.h"

namespace eddy::codegen::gpu {

/// Where control code calls this, it leaves its kernel. The next control kernel goes on from there.
inline constexpr llvm::StringLiteral kSuspend = "eddy_suspend";

/// The place of a field of `Progress` in the device's state.
constexpr int64_t inProgress(size_t offset) {
  return static_cast<int64_t>(sizeof(runtime::Core) + offset);
}

/// Lowers control code for the device. A command only stores its arguments, for a kernel or a
/// function of the host that runs at the next wait.
class CommandLowering : public control::StepLowering {
public:
  CommandLowering(control::Emitter &emitter, control::Emitter &host, mlir::func::FuncOp main);

  /// The place of the device's arguments in its state.
  int64_t argumentStart() const {
    return static_cast<int64_t>(sizeof(runtime::gpu::DeviceState)) + mailboxBytes;
  }

  const int64_t mailboxBytes;
  int64_t argumentBytes = 0;
  Batches batches;
  /// The names of the host's functions, by the number in a request.
  std::vector<std::string> hostBatches;

private:
  void lowerOp(mlir::Operation &op) override;
  void command(plan::LaunchOp op);
  void command(plan::InvokeOp op);
  void command(plan::CopyOp op);
  void command(plan::FillOp op);
  void command(nn::GrowOp op);
  void command(nn::SequenceJoinOp op);
  void wait(plan::WaitOp op);
  void pauseIfSpent();

  /// Room for this many fields among the arguments of the pending batch.
  mlir::Value reserve(int64_t fields);
  /// Adds a command, and returns the room for its arguments.
  mlir::Value addCommand(llvm::StringRef kernel, int64_t fields);
  void launch(llvm::StringRef kernel, mlir::ValueRange arguments);
  /// Passes values through the mailbox, and returns them as the host's function has them.
  control::Values sendToHost(mlir::ValueRange values);
  void setProgress(size_t field, int64_t value);
  /// Returns all that the quantum has spent.
  mlir::Value spend(mlir::Value work);

  control::Emitter &host;
  std::vector<Command> pending;
  control::Values pendingWork;
  int64_t pendingBytes = 0;
  /// The mailbox as the host sees it, while one of its batches is pending.
  mlir::Value received;
};

} // namespace eddy::codegen::gpu
