// Owns the values that the command line passes to a library.
#pragma once

#include "runtime/eddy.h"

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace eddy::cli {

/// A list of values, and the memory that they point to.
class Values {
public:
  /// `bytes` must hold as many elements as `dims` says. Throws `Error` if not.
  eddy_value makeTensor(int32_t type, std::vector<int64_t> dims, std::string bytes);
  eddy_value makeStrings(std::vector<int64_t> dims, std::vector<std::string> strings);
  eddy_value makeSequence(std::vector<eddy_value> items);
  eddy_value makeMap(const eddy_value &keys, const eddy_value &values);
  eddy_value makeOptional(const eddy_value &item);

  void add(const eddy_value &value) { list.push_back(value); }
  std::span<const eddy_value> views() const { return list; }

  /// Returns an object's address, which is valid for as long as these values are.
  template <typename T>
  const T *keep(T object) {
    auto kept = std::make_shared<T>(std::move(object));
    memory.push_back(kept);
    return kept.get();
  }

private:
  std::vector<eddy_value> list;
  std::vector<std::shared_ptr<void>> memory;
};

/// The bytes of a tensor's elements. Throws `Error` for an impossible type or shape.
int64_t byteSize(int32_t type, std::span<const int64_t> dims);

inline std::span<const int64_t> shapeOf(const eddy_value &tensor) {
  return {tensor.dims, static_cast<size_t>(tensor.rank)};
}

std::string_view bytesOf(const eddy_value &tensor);

/// As in "float32[2, 3]".
std::string typeText(const eddy_value &tensor);

} // namespace eddy::cli
