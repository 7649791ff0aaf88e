#include "compiler/frontend/onnx/emit/RunningTotals.h"

#include "compiler/frontend/onnx/emit/Loop.h"

namespace eddy::importer {
namespace {

thread_local bool wantsParallelScans = false;

constexpr int64_t kRadix = 16;

/// From totals over the last `reach` elements, to those over `kRadix` times as many.
Tensor widenReach(Combine combine, const Tensor &totals, int64_t axis, const Scalar &reach) {
  Scalar neutral = Scalar(combine == Combine::Mul ? 1 : 0).to(totals.type());
  return reduce(combine, totals.shape(), Scalar(kRadix), totals.type(), [&](Scalars i, Scalars k) {
    Scalar earlier = i[axis] - k[0] * reach;
    return select(earlier >= 0, totals(replaced(i, axis, max(earlier, 0))), neutral);
  });
}

Tensor inParallel(Combine combine, Tensor x, int64_t axis) {
  Scalar length = x.size(axis);
  if (std::optional<int64_t> known = length.constant()) {
    for (int64_t reach = 1; reach < *known; reach *= kRadix)
      x = widenReach(combine, x, axis, reach);
    return x;
  }
  Loop loop{INT64_MAX, {x, Tensor::fromScalar(1)}, length > 1};
  Data last = loop.runInfallible([&](const Scalar &, const Data &carried) {
    Scalar reach = carried[1].versions[0].item();
    return Trip{.carried = {widenReach(combine, carried[0].versions[0], axis, reach),
                            Tensor::fromScalar(reach * kRadix)},
                .goOn = reach * kRadix < length};
  });
  return last[0].versions[0];
}

} // namespace

ParallelScans::ParallelScans(bool areWanted)
    : previous(std::exchange(wantsParallelScans, areWanted)) {}

ParallelScans::~ParallelScans() { wantsParallelScans = previous; }

bool ParallelScans::areWanted() { return wantsParallelScans; }

Tensor runningTotals(Combine combine, const Tensor &x, int64_t axis) {
  if (wantsParallelScans)
    return inParallel(combine, x, axis);
  return scatter(x, replaced(x.shape(), axis, max(x.size(axis) - 1, 0)), x.rank() - 1 - axis,
                 [&](Scalars i, const Destination &totals) {
                   Index next = replaced(i, axis, i[axis] + 1);
                   Scalar before = totals.load(i), own = totals.load(next);
                   totals.store(next, combine == Combine::Mul ? before * own : before + own);
                 });
}

} // namespace eddy::importer
