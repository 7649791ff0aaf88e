#include "dialects/analysis/IterationSpace.h"
#include "dialects/nn/Constants.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_STREAMWEIGHTSPASS
#include "passes/support/Passes.h.inc"

namespace {

/// With more caches' worth of weights than this, the part that stays saves less than marking costs.
constexpr int64_t kMostCaches = 3;

/// The products that every trip runs, by the weight that they read.
llvm::MapVector<Attribute, SmallVector<Operation *>> productsByWeight(ctl::WhileOp loop) {
  llvm::MapVector<Attribute, SmallVector<Operation *>> products;
  for (nn::ReduceOp reduce : loop.getBody().getOps<nn::ReduceOp>())
    if (IterationSpace space(reduce); space.summedProduct())
      for (nn::ExtractOp read : space.reads())
        if (TypedAttr weight = nn::constantOf(read.getSource()))
          products[weight].push_back(reduce);
  return products;
}

int64_t bytesOf(Attribute weight) {
  auto type = cast<ShapedType>(cast<TypedAttr>(weight).getType());
  return type.getNumElements() * nn::elementBytes(type.getElementType());
}

struct StreamWeights : impl::StreamWeightsPassBase<StreamWeights> {
  using StreamWeightsPassBase::StreamWeightsPassBase;

  void runOnOperation() override {
    for (Operation *loop : collectOps<ctl::WhileOp>(getOperation())) {
      auto products = productsByWeight(cast<ctl::WhileOp>(loop));
      int64_t total = llvm::sum_of(llvm::map_range(products.keys(), bytesOf));
      if (total <= cacheBytes || total > kMostCaches * cacheBytes)
        continue;
      // The rest of the cache is for activations, and for whatever else the machine runs.
      int64_t room = cacheBytes / 3;
      for (const auto &[weight, users] : products) {
        if (bytesOf(weight) <= room)
          room -= bytesOf(weight);
        else
          for (Operation *product : users)
            product->setAttr(kStreamed, UnitAttr::get(&getContext()));
      }
    }
  }
};

} // namespace
} // namespace eddy
