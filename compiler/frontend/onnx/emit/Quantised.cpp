#include "compiler/frontend/onnx/emit/Quantised.h"

#include "compiler/frontend/onnx/emit/Kernels.h"
#include "compiler/frontend/onnx/emit/Views.h"

namespace eddy::importer {

Scalar Quantised::operator()(Scalars index) const {
  Index shared = parameterIndex(index);
  constexpr ElementType kReal = ElementType::Float;
  return (codes.values(index).to(kReal) - codes.zeroPoints(shared).to(kReal)) * scales(shared);
}

bool Quantised::variesOnlyAlong(std::optional<int64_t> axis) const {
  return block == 1 && llvm::all_of(llvm::seq(scales.rank()), [&](int64_t other) {
           return other == axis || (scales.size(other).is(1) && codes.zeroPoints.size(other).is(1));
         });
}

Quantised Quantised::with(const Tensor &values) const {
  Shape ones(values.rank(), 1);
  return {{values, reshape(codes.zeroPoints, ones)}, reshape(scales, ones)};
}

Tensor dequantise(const Quantised &source, ElementType type) {
  Tensor real =
      map(source.codes.values.shape(), type, [&](Scalars i) { return source(i).to(type); });
  real.quantised = std::make_shared<Quantised>(source);
  return real;
}

} // namespace eddy::importer
