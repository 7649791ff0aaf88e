#include "compiler/frontend/onnx/operators/quantised/Blocks.h"

#include "compiler/frontend/onnx/operators/Expansion.h"
#include "compiler/frontend/onnx/operators/Pad.h"

namespace eddy::importer {

int64_t blockForWholeColumns(int64_t terms, int64_t bits) {
  // A block's products are summed one after another.
  constexpr int64_t kLongestBlock = 1024;
  int64_t even = llvm::divideCeilSigned(terms, llvm::divideCeilSigned(terms, kLongestBlock));
  return static_cast<int64_t>(llvm::alignTo(even, 32 / bits));
}

Tensor encodeWeight(const BlockFormat &format, llvm::SmallVector<int64_t> shape,
                    const kernel::QuantisedColumns &weight) {
  mlir::MLIRContext *context = Scope::context();
  auto encoding = kernel::EncodingAttr::get(
      context, mlir::IntegerType::get(context, format.bits), kernel::kBlockPanel, 32 / format.bits,
      /*marks=*/false, format.block,
      format.zeroPoints ? toMlir(*format.zeroPoints, context) : nullptr,
      format.levels.empty() ? nullptr : mlir::DenseF32ArrayAttr::get(context, format.levels),
      format.mayRoundRows);
  shape.back() = static_cast<int64_t>(llvm::alignTo(shape.back(), format.block));
  Scope &scope = Scope::current();
  mlir::Value stored = scope.constant(kernel::encodeBlocks(encoding, shape, weight));
  shape.end()[-2] = static_cast<int64_t>(llvm::alignTo(shape.end()[-2], kernel::kBlockPanel));
  return {scope.append<kernel::DecodeOp>(ResultType(scalarsOf(shape), ElementType::Float).type,
                                         stored, encoding, 1),
          ElementType::Float};
}

Tensor multiplyByColumns(const Tensor &a, const Tensor &weight, const Scalar &columns,
                         Scalars batch) {
  Shape none(a.rank(), 0);
  Tensor rows = padWithConstant(cast(a, ElementType::Float), none,
                                replaced(none, a.rank() - 1, weight.size(-1) - a.size(-1)), 0);
  return reduce(Combine::Add, joined(a.shape().drop_back(), columns), weight.size(-1),
                ElementType::Float, [&](Scalars i, Scalars k) {
                  return rows(joined(i.drop_back(), k)) * weight(joined(batch, i.back(), k));
                });
}

} // namespace eddy::importer
