#include "dialects/analysis/IterationSpace.h"
#include "dialects/plan/Buffers.h"
#include "passes/fusion/InPlaceUpdates.h"
#include "passes/support/Passes.h"
#include "passes/support/Rewriting.h"

#include <mlir/IR/Matchers.h>

using namespace mlir;

namespace eddy {

#define GEN_PASS_DEF_MATERIALIZEPASS
#include "passes/support/Passes.h.inc"

namespace {

/// Whether the first piece is a prefix of the result in memory, and may have come round a loop.
bool appends(nn::ConcatOp concat) {
  if (!concat.getType().isDynamicDim(concat.getAxis()) || !joinsConsecutively(concat))
    return false;
  Operation *producer = underlyingTensor(concat.getPieces().front()).getDefiningOp();
  return mayRepeat(concat) &&
         !isa_and_present<nn::MapOp, nn::ReduceOp, arith::ConstantOp>(producer);
}

void expand(nn::ConcatOp concat) {
  ImplicitLocOpBuilder builder(concat.getLoc(), concat);
  Location loc = concat.getLoc();
  auto axis = static_cast<int64_t>(concat.getAxis());
  ValueRange pieces = concat.getPieces();
  Value result;
  Value offset;
  bool isAppend = appends(concat);
  auto marked = [&](Operation *op) {
    if (isAppend)
      op->setAttr(plan::kAppends, builder.getUnitAttr());
    return op->getResult(0);
  };
  if (isAppend) {
    offset = nn::createDim(builder, loc, pieces.front(), axis);
    result =
        marked(nn::GrowOp::create(builder, concat.getType(), pieces.front(), concat.getSizes()));
    pieces = pieces.drop_front();
  } else {
    offset = nn::createIndex(builder, loc, 0);
    result = nn::EmptyOp::create(builder, concat.getType(), concat.getSizes());
  }
  for (Value piece : pieces) {
    if (nn::Polynomial::sizeOf(piece, axis) == 0)
      continue;
    SmallVector<Value> sizes = nn::createDims(builder, loc, piece);
    result = marked(
        nn::createScatter(builder, loc, result, sizes, std::ssize(sizes), [&](ValueRange from) {
          SmallVector<Value> to(from);
          to[axis] = builder.createOrFold<arith::AddIOp>(from[axis], offset);
          nn::StoreOp::create(builder, nn::createExtract(builder, loc, piece, from), to);
        }));
    offset = builder.createOrFold<arith::AddIOp>(offset, sizes[axis]);
  }
  concat.replaceAllUsesWith(result);
  concat.erase();
}

void replaceByCopy(nn::ViewOp view) {
  OpBuilder builder(view);
  Location loc = view.getLoc();
  // Like other maps it has no axes of size 1, or it could not become their epilogue.
  SmallVector<Value> sizes = nn::createDims(builder, loc, view);
  auto isUnit = [](Value size) { return matchPattern(size, m_One()); };
  auto read = [&](ValueRange indices) {
    auto next = indices.begin();
    return nn::createExtract(builder, loc, view, llvm::map_to_vector(sizes, [&](Value size) {
                               return isUnit(size) ? nn::createIndex(builder, loc, 0) : *next++;
                             }));
  };
  Value copy = nn::createMap(builder, loc, llvm::filter_to_vector(sizes, std::not_fn(isUnit)),
                             view.getType().getElementType(), read);
  view.replaceAllUsesWith(
      nn::createCast(builder, loc, nn::createReshape(builder, loc, copy, sizes), view.getType()));
  view.erase();
}

struct Materialize : impl::MaterializePassBase<Materialize> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (Operation *concat : collectOps<nn::ConcatOp>(module))
      expand(cast<nn::ConcatOp>(concat));
    // After this, the views that remain are used whole.
    simplify(module);
    for (Operation *op : collectOps<nn::ViewOp>(module))
      if (auto view = cast<nn::ViewOp>(op);
          !nn::accessOf(view).isDense(nn::sizesOf(view)) || blocksScatter(view))
        replaceByCopy(view);
    readBeforeUpdates(module);
  }
};

} // namespace
} // namespace eddy
