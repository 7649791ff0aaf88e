// What `--custom-op` says. See docs/custom-operators.md.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace eddy {

/// A user's C function that computes an operator, and the form of what it gives.
struct CustomOperator {
  /// One or more of an output's dimensions.
  struct Extent {
    /// The input that it is taken from, if any.
    std::optional<uint32_t> input;
    /// The size, or the axis of `input`. Without it, all of the input's dimensions or, without an
    /// input too, a size that `shapeFunction` gives.
    std::optional<int64_t> number;
  };

  struct Output {
    /// The input whose element type it has, or else a value of ONNX's TensorProto.DataType.
    std::optional<uint32_t> typeInput;
    int32_t type = 0;
    std::vector<Extent> extents;
  };

  std::string function;
  /// Empty unless a size needs it.
  std::string shapeFunction;
  std::vector<Output> outputs;
};

/// By the operator's domain and type, as in "com.example.Scale".
using CustomOperators = std::map<std::string, CustomOperator>;

/// Reads `FUNCTION[:OUTPUT,...]`, as in "split:in0,int64[in0.0,?]". Throws `Error`.
CustomOperator parseCustomOperator(const std::string &text);

} // namespace eddy
