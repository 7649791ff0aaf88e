#include "compiler/frontend/onnx/operators/Interpolation.h"

#include "compiler/frontend/onnx/operators/Expansion.h"

namespace eddy::importer {

Scalar cubicWeight(const Scalar &distance, double a) {
  const Scalar &d = distance;
  Scalar near = ((a + 2) * d - (a + 3)) * d * d + 1;
  Scalar far = (((d - 5) * d + 8) * d - 4) * a;
  return select(d < 1, near, select(d < 2, far, 0));
}

Tensor pixelRows(const Tensor &x) {
  return reshape(moveAxis(x, 1, x.rank() - 1), {product(erased(x.shape(), 1)), x.size(1)});
}

} // namespace eddy::importer
