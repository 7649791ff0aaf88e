// Constant tensors that the compiler computes or reads.
#pragma once

#include "compiler/frontend/onnx/emit/Tensor.h"

#include <map>

namespace eddy::importer {

/// A one-dimensional constant whose elements of `type` are these bytes.
Tensor tableOfBytes(llvm::ArrayRef<char> bytes, ElementType type);

template <std::ranges::contiguous_range Items>
Tensor tableOf(const Items &items, ElementType type) {
  return tableOfBytes({reinterpret_cast<const char *>(std::data(items)),
                       std::size(items) * sizeof(*std::data(items))},
                      type);
}

/// The elements of a constant of integers, or the handles of one of strings.
std::vector<int64_t> integersIn(const Tensor &constant);
/// The elements of a constant of floats of 16 bits or more.
std::vector<double> realsIn(const Tensor &constant);

/// A constant map between int64s, which a kernel can search.
class Dictionary {
public:
  explicit Dictionary(const std::map<int64_t, int64_t> &entries);

  /// The key may also be a narrower integer or a string.
  Scalar lookUp(const Scalar &key, int64_t fallback) const;

private:
  Tensor keys, values;
};

} // namespace eddy::importer
