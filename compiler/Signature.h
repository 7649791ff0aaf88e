#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace eddy {

/// One input or output of a model, as its user sees it.
struct Port {
  /// How the main function passes the value.
  enum class Kind : uint8_t {
    Tensor,           ///< one tensor, or a scalar for rank 0
    BoxedTensor,      ///< an output whose rank depends on data: a sequence of one item
    Sequence,         ///< one sequence
    OptionalTensor,   ///< a sequence of no or one item
    OptionalSequence, ///< a boolean scalar, then a sequence
  };

  struct Dimension {
    std::optional<int64_t> size;
    std::string name;
  };

  std::string name;
  Kind kind = Kind::Tensor;
  /// A value of ONNX's TensorProto.DataType.
  int32_t elementType = 0;
  /// The shape of the tensor or of each item; absent if the rank is not fixed.
  std::optional<std::vector<Dimension>> shape;
  /// An input's K in the `input_K.pb` of a test data set. Bound inputs leave gaps.
  int64_t position = 0;
};

struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The model's constant strings, by their handles. The strings of inputs are looked up in them.
  std::vector<std::string> strings;
};

} // namespace eddy
