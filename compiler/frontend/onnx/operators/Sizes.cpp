#include "compiler/frontend/onnx/operators/Sizes.h"

#include "compiler/frontend/support/Limits.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace eddy::importer {

Shape factorsOf(Scalars sizes) {
  constexpr size_t kMostFactors = 4 * kMaxRank;
  Shape pending(sizes);
  Shape factors;
  while (!pending.empty()) {
    Scalar next = pending.pop_back_val();
    auto multiply = next.value().getDefiningOp<mlir::arith::MulIOp>();
    if (!multiply || factors.size() + pending.size() > kMostFactors)
      factors.push_back(next);
    else
      pending.append({{multiply.getLhs(), next.type()}, {multiply.getRhs(), next.type()}});
  }
  return factors;
}

Shape withBroadcastOperands(Scalars sizes) {
  constexpr size_t kMostSizes = 4 * kMaxRank;
  Shape all(sizes);
  for (size_t next = 0; next < std::min(all.size(), kMostSizes); ++next) {
    auto choice = all[next].value().getDefiningOp<mlir::arith::SelectOp>();
    if (!choice)
      continue;
    Scalar first(choice.getFalseValue(), ElementType::Int64);
    if (choice.getCondition() == (first == 1).value())
      all.append({first, {choice.getTrueValue(), ElementType::Int64}});
  }
  return all;
}

} // namespace eddy::importer
