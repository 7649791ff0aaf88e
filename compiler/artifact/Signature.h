// A model's inputs, outputs and metadata, as its callers see them.
#pragma once

#include <cstdint>
#include <map>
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
    Map,              ///< a vector of keys, then one of values
    MapSequence,      ///< the keys, where each map ends, then the values; see runtime/core/Maps.h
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
  /// The type of a map's keys. `elementType` is that of its values.
  int32_t keyType = 0;
};

/// An input of the graph that was compiled as a constant, so that a run does not take it.
struct ConstantInput {
  /// Lets a caller who still gives the input see whether it gives the same.
  struct Value {
    std::vector<int64_t> shape;
    /// As exact text, in row-major order. A single one fills the shape.
    std::vector<std::string> elements;
  };

  /// As declared. Its position is -1 if it has an initializer.
  Port port;
  /// By `--bind`. Otherwise, its initializer stands in.
  bool isBound = false;
  /// Absent for an initializer that is not small.
  std::optional<Value> value;
};

/// A tensor that the context keeps from run to run. The main function takes the states after the
/// inputs, and returns them after the outputs.
struct StatePort {
  Port port;
  /// The main function has this axis first, so that appending moves nothing.
  std::optional<int64_t> growingAxis;
};

/// What a model says about itself.
struct Metadata {
  std::string producerName, graphName, graphDescription, domain, description;
  std::optional<int64_t> version, irVersion;
  std::map<std::string, std::string> properties;
};

struct Signature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The model's constant strings, by their handles. The strings of inputs are looked up in them.
  std::vector<std::string> strings;
  std::vector<ConstantInput> constantInputs;
  Metadata metadata;
  std::vector<StatePort> states;
  /// Whether it shows tokens to a callback.
  bool isGenerator = false;

  /// Whether the library has the functions for states.
  bool isStateful() const { return !states.empty() || isGenerator; }
};

} // namespace eddy
