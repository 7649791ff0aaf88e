#include "passes/support/Passes.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_VERIFYSTAGEPASS
#include "passes/support/Passes.h.inc"

namespace {

using Test = bool (*)(Operation *);

template <typename... Ops>
bool is(Operation *op) {
  return isa<Ops...>(op);
}

bool isNone(Operation *) { return false; }

bool isKernelCode(Operation *op) {
  return op->getParentOfType<ModuleOp>().getName() == plan::kKernelModule;
}

/// What a stage is the first to make, and what it leaves none of.
struct Stage {
  StringRef name;
  Test makes, removes;
};

const std::array kStages{
    Stage{"import", isNone, isNone},
    Stage{"cull-branches", isNone, isNone},
    Stage{"loops", isNone, isNone},
    Stage{"for-to-while", isNone, is<ctl::ForOp>},
    Stage{"fusion", isNone, is<nn::ConcatOp>},
    Stage{"kernels",
          [](Operation *op) {
            return isKernelCode(op) ||
                   isa<plan::LaunchOp, plan::FillOp, plan::InvokeOp, plan::CopyOp, plan::AliasOp>(
                       op);
          },
          is<nn::MapOp, nn::ReduceOp, nn::ScatterOp, nn::ViewOp, nn::ReshapeOp, nn::FromScalarsOp,
             nn::RoutineOp, nn::AttentionOp, kernel::DecodeOp>},
    Stage{"functions", is<plan::PackOp, plan::SiteOp, plan::UnpackOp>,
          [](Operation *op) {
            auto branch = dyn_cast<ctl::CaseOp>(op);
            return isa<ctl::WhileOp>(op) || (branch && !branch.getGuarded());
          }},
    Stage{"plan", is<plan::FuncOp, plan::Actor, plan::SlotOp>,
          is<ctl::CaseOp, ctl::PartialOp, ctl::SwitchOp, ctl::CallOp>},
    Stage{"link",
          [](Operation *op) {
            return isa<cf::ControlFlowDialect>(op->getDialect()) ||
                   isa<plan::ForkOp, plan::ThreadsOp, plan::WaitOp, plan::RetainOp, plan::ReleaseOp,
                       plan::TickOp, plan::DepthOp, plan::PushOp, plan::BranchIdOp, plan::PopOp>(
                       op);
          },
          is<plan::FuncOp, plan::Actor>},
};

struct VerifyStage : impl::VerifyStagePassBase<VerifyStage> {
  using VerifyStagePassBase::VerifyStagePassBase;

  void runOnOperation() override {
    const auto *last =
        llvm::find_if(kStages, [&](const Stage &each) { return each.name == stage; });
    if (last == kStages.end()) {
      getOperation().emitError() << "there is no stage named '" << stage << "'";
      return signalPassFailure();
    }
    auto verify = [&](Operation *op) { return WalkResult(verifyOp(op, last)); };
    if (getOperation().getBody()->walk<WalkOrder::PreOrder>(verify).wasInterrupted())
      signalPassFailure();
    // Nothing has changed, so MLIR need not verify the ops again.
    markAllAnalysesPreserved();
  }

  static LogicalResult verifyOp(Operation *op, const Stage *last) {
    for (const Stage &each : kStages) {
      if (&each <= last && each.removes(op))
        return op->emitOpError() << "may not remain after the stage " << each.name;
      if (&each > last && each.makes(op))
        return op->emitOpError() << "may not appear before the stage " << each.name;
    }
    if (auto function = dyn_cast<plan::FuncOp>(op); function && !function.getScheduled())
      return op->emitOpError("has no control arrows");
    return failure(isa<func::FuncOp>(op) && isKernelCode(op) && !kernel::formOf(op));
  }
};

} // namespace
} // namespace eddy
