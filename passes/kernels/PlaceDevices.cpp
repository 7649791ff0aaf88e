#include "dialects/nn/Build.h"
#include "dialects/plan/Buffers.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <fmt/format.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_PLACEDEVICESPASS
#include "passes/support/Passes.h.inc"

namespace {

bool hasDeviceCode(plan::InvokeOp invoke) {
  return invoke.getRoutine().starts_with("top_k_") || invoke.getRoutine() == "is_watched";
}

std::string reasonFor(plan::InvokeOp invoke) {
  auto [routine, function] = invoke.getRoutine().split(':');
  if (!function.empty())
    return fmt::format("it calls the custom operator's function '{}'", function.str());
  return fmt::format("the routine '{}' has no device code", routine.str());
}

class Placer {
public:
  void keepOnCpu(plan::InvokeOp invoke) {
    ImplicitLocOpBuilder builder(invoke.getLoc(), invoke);
    invoke->setAttr(plan::kOnCpu, builder.getStringAttr(reasonFor(invoke)));
    for (OpOperand &argument : invoke.getArgumentsMutable())
      if (isa<RankedTensorType>(argument.get().getType()))
        argument.set(onHost(builder, argument.get()));
    builder.setInsertionPointAfter(invoke);
    for (auto [result, destination] : llvm::zip(invoke.getResults(), invoke.getDestinations())) {
      plan::CopyOp upload = copy(builder, result, destination, /*toHost=*/false);
      result.replaceAllUsesExcept(upload, upload);
      hostTwins[{invoke->getBlock(), upload}] = result;
      uploads.push_back(upload);
    }
  }

  void eraseUnusedUploads() {
    for (plan::CopyOp upload : uploads)
      eraseIfUnused(upload);
  }

private:
  static plan::CopyOp copy(ImplicitLocOpBuilder &builder, Value source, Value shaped, bool toHost) {
    auto type = cast<RankedTensorType>(source.getType());
    SmallVector<Value> sizes = nn::createDynamicSizes(builder, builder.getLoc(), shaped, type);
    return plan::CopyOp::create(builder, type, nn::EmptyOp::create(builder, type, sizes), source,
                                toHost);
  }

  Value onHost(ImplicitLocOpBuilder &builder, Value tensor) {
    std::pair key(builder.getBlock(), tensor);
    if (Value twin = hostTwins.lookup(key))
      return twin;
    Value root = plan::Roots().of(tensor);
    if (root.getDefiningOp<arith::ConstantOp>())
      return tensor;
    auto alias = tensor.getDefiningOp<plan::AliasOp>();
    Value twin =
        alias && isOnHost(builder.getBlock(), alias.getSource())
            ? plan::AliasOp::create(builder, alias.getType(), onHost(builder, alias.getSource()),
                                    alias.getOffset(), alias.getSizes())
                  .getResult()
            : copy(builder, tensor, tensor, /*toHost=*/true).getResult();
    return hostTwins[key] = twin;
  }

  bool isOnHost(Block *block, Value tensor) const {
    auto alias = tensor.getDefiningOp<plan::AliasOp>();
    return hostTwins.contains({block, tensor}) || (alias && isOnHost(block, alias.getSource()));
  }

  /// Aliases that nothing uses do not count as uses.
  static void eraseIfUnused(Operation *step) {
    for (Operation *user : llvm::to_vector(step->getUsers()))
      if (isa<plan::AliasOp>(user))
        eraseIfUnused(user);
    if (!step->use_empty())
      return;
    Operation *memory = isa<plan::CopyOp>(step) ? step->getOperand(0).getDefiningOp() : nullptr;
    step->erase();
    if (memory)
      memory->erase();
  }

  DenseMap<std::pair<Block *, Value>, Value> hostTwins;
  SmallVector<plan::CopyOp> uploads;
};

struct PlaceDevices : impl::PlaceDevicesPassBase<PlaceDevices> {
  void runOnOperation() override {
    getOperation()->setAttr(plan::kOnGpu, UnitAttr::get(&getContext()));
    Placer placer;
    for (Operation *op : collectOps<plan::InvokeOp>(getOperation()))
      if (auto invoke = cast<plan::InvokeOp>(op); !hasDeviceCode(invoke))
        placer.keepOnCpu(invoke);
    placer.eraseUnusedUploads();
  }
};

} // namespace
} // namespace eddy
