#include "compiler/codegen/loops/Panels.h"

#include "compiler/codegen/loops/Emitter.h"

#include <mlir/Dialect/Affine/Utils.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;

namespace eddy::codegen {
namespace {

/// Whether the map is (batch..., column floordiv width, reduced..., column mod width). With
/// `paired`, the last reduced index is also divided, by 2, and its remainder comes last.
bool mapsToPanels(AffineMap map, unsigned column, int64_t width, bool paired) {
  auto dim = [&](unsigned position) { return getAffineDimExpr(position, map.getContext()); };
  SmallVector<AffineExpr> expected;
  for (unsigned position : llvm::seq(map.getNumDims())) {
    if (position == column)
      expected.push_back(dim(position).floorDiv(width));
    else if (position > column || map.isFunctionOfDim(position))
      expected.push_back(dim(position));
  }
  expected.push_back(dim(column) % width);
  if (paired) {
    AffineExpr term = std::exchange(expected.end()[-2], dim(map.getNumDims() - 1).floorDiv(2));
    expected.push_back(term % 2);
  }
  return map.getResults() == ArrayRef(expected);
}

} // namespace

bool sumsProducts(linalg::GenericOp generic) {
  Block &body = *generic.getBody();
  if (generic.getNumDpsInputs() != 2 || generic.getNumDpsInits() != 1)
    return false;
  Operation *sum = body.back().getOperand(0).getDefiningOp();
  Operation *product = sum ? sum->getPrevNode() : nullptr;
  if (!isa_and_present<arith::MulFOp, arith::MulIOp>(product) ||
      !isa<arith::AddFOp, arith::AddIOp>(sum) || sum->getBlock() != &body ||
      !llvm::is_contained(sum->getOperands(), product->getResult(0)))
    return false;
  SmallPtrSet<Value, 2> factors;
  size_t ops = 3;
  for (Value factor : product->getOperands()) {
    bool widens = isa_and_present<arith::ExtFOp, arith::ExtSIOp>(factor.getDefiningOp());
    factors.insert(widens ? factor.getDefiningOp()->getOperand(0) : factor);
    ops += widens ? 1 : 0;
  }
  Type type = sum->getResult(0).getType();
  return (type.isF32() || type.isF64() || type.isInteger(32)) &&
         body.getOperations().size() == ops && factors.contains(body.getArgument(0)) &&
         factors.contains(body.getArgument(1));
}

bool isPackedProduct(linalg::GenericOp generic, PanelFormat format) {
  if (!sumsProducts(generic) || generic.getNumParallelLoops() == 0)
    return false;
  unsigned column = generic.getNumParallelLoops() - 1;
  SmallVector<AffineMap> maps = generic.getIndexingMapsArray();
  auto rows = generic.getInputs()[0].getDefiningOp<memref::ReinterpretCastOp>();
  auto panels = generic.getInputs()[1].getDefiningOp<memref::ReinterpretCastOp>();
  int64_t width = format.bits / generic.getRegionOutputArgs()[0].getType().getIntOrFloatBitWidth();
  if (!maps[0].isIdentity() || !isZeroInteger(rows.getMixedStrides()[column]))
    return false;
  bool mayPair = format.pairs && generic.getNumReductionLoops() > 0 &&
                 rows.getType().getElementType().isInteger(16) &&
                 rows.getStaticSizes().back() > 0 && rows.getStaticSizes().back() % 2 == 0 &&
                 panels.getType().getElementTypeBitWidth() <= 16;
  bool paired = mayPair && mapsToPanels(maps[1], column, width, true);
  return (paired || mapsToPanels(maps[1], column, width, false)) &&
         panels.getType().hasStaticShape() &&
         llvm::product_of(panels.getStaticSizes().take_back(paired ? 2 : 1)) ==
             (paired ? 2 : 1) * width &&
         panels.getStaticStrides() == ArrayRef(computeSuffixProduct(panels.getStaticSizes()));
}

void loadDividedInputs(linalg::GenericOp generic) {
  Emitter emitter(generic.getLoc(), generic.getBody(), generic.getBody()->begin());
  for (OpOperand *input : generic.getDpsInputOperands()) {
    AffineMap map = generic.getMatchingIndexingMap(input);
    if (llvm::all_of(map.getResults(), llvm::IsaPred<AffineDimExpr>))
      continue;
    auto view = input->get().getDefiningOp<memref::ReinterpretCastOp>();
    Values indices = llvm::map_to_vector(llvm::seq(map.getNumDims()), [&](unsigned dim) -> Value {
      return linalg::IndexOp::create(emitter, dim);
    });
    Index position = emitter.indexOf(view.getMixedOffsets().front());
    for (auto [subscript, stride] : llvm::zip(map.getResults(), view.getMixedStrides())) {
      Value index = affine::expandAffineExpr(emitter, generic.getLoc(), subscript, indices, {});
      position = position + emitter.indexOf(index) * emitter.indexOf(stride);
    }
    Value at =
        arith::IndexCastOp::create(emitter, emitter.getIndexType(), emitter.valueOf(position));
    generic.getMatchingBlockArgument(input).replaceAllUsesWith(
        memref::LoadOp::create(emitter, view.getSource(), at));
  }
}

} // namespace eddy::codegen
