#include "passes/kernels/MergedLoops.h"

using namespace mlir;

namespace eddy {

nn::Polynomials MergedLoops::add(size_t begin, size_t end, bool keepsLast) {
  nn::Polynomials sizes;
  for (size_t axis : llvm::seq(begin, end)) {
    bool isKept = keepsLast && axis + 1 == end;
    if (extents[axis] == 1 && !isKept)
      continue;
    if (sizes.empty() || isKept || !continues(*axes.back(), axis)) {
      sizes.push_back(1);
      axes.emplace_back();
    }
    // A negative size stands behind a check that fails.
    sizes.back() = sizes.back() * (extents[axis].asConstant().value_or(0) < 0 ? 0 : extents[axis]);
    axes.back() = axis;
  }
  if (sizes.empty()) {
    sizes.push_back(1);
    axes.emplace_back();
  }
  for (nn::Polynomial &size : sizes)
    size = size.asConstant().value_or(0) < 0 ? 0 : size;
  return sizes;
}

bool MergedLoops::continues(size_t outer, size_t inner) const {
  return llvm::all_of(walks, [&](const nn::Polynomials &walk) {
    return inner >= walk.size() || walk[outer] == walk[inner] * extents[inner];
  });
}

nn::Polynomials MergedLoops::stridesOf(ArrayRef<nn::Polynomial> walk, size_t count) const {
  return llvm::map_to_vector<4>(ArrayRef(axes).take_front(count),
                                [&](std::optional<size_t> axis) { return axis ? walk[*axis] : 0; });
}

std::optional<size_t> MergedLoops::loopOf(size_t axis) const {
  const auto *found = llvm::find(axes, axis);
  return found == axes.end() ? std::nullopt : std::optional<size_t>(found - axes.begin());
}

} // namespace eddy
