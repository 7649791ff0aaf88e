#include "dialects/analysis/IterationSpace.h"
#include "dialects/kernel/Elements.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_EXPANDBLOCKSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Whether `read` walks all the terms of the columns of a product, whose other factor is plain.
bool isRightFactor(nn::ExtractOp read) {
  std::optional<IterationSpace> space = IterationSpace::around(read);
  auto factors = space ? space->asProduct() : std::nullopt;
  if (!factors || cast<nn::ReduceOp>(space->op()).getExtents().size() != 1 ||
      space->extents.size() < 2)
    return false;
  nn::ExtractOp other = factors->first == read ? factors->second : factors->first;
  auto isFixed = [&](const nn::Polynomial &at) {
    return !at.dependsOn(*space->body().getParent());
  };
  return llvm::equal(read.getIndices().take_back(2), space->indices().take_back(2)) &&
         llvm::all_of(space->polynomialsOf(read.getIndices().drop_back(2)), isFixed) &&
         space->extents.back() == read.getSource().getType().getShape().back() &&
         space->accessOf(other)->strides.end()[-2] == 0 && other.getType().isF32();
}

struct ExpandBlocks : impl::ExpandBlocksPassBase<ExpandBlocks> {
  using ExpandBlocksPassBase::ExpandBlocksPassBase;

  void runOnOperation() override {
    for (Operation *op : collectOps<kernel::DecodeOp>(getOperation())) {
      auto weight = cast<kernel::DecodeOp>(op);
      if (!weight.getEncoding().getBlock())
        continue;
      for (Operation *user : llvm::make_early_inc_range(op->getUsers())) {
        auto read = cast<nn::ExtractOp>(user);
        if (!(levels && weight.getEncoding().getLevels()) && isRightFactor(read))
          continue;
        ImplicitLocOpBuilder builder(read.getLoc(), read);
        read.replaceAllUsesWith(kernel::decodeElement(builder, weight.getEncoding(),
                                                      weight.getSource(), read.getIndices()));
        read.erase();
      }
    }
  }
};

} // namespace
} // namespace eddy
