// Random numbers. A key from the context's stream is hashed with the position of each element, so
// the result does not depend on how a kernel is split.
#pragma once

#include "compiler/frontend/onnx/emit/Scalar.h"

namespace eddy::importer {

class RandomKey {
public:
  /// Takes the stream's next key whenever the code runs, and mixes any seed into it.
  explicit RandomKey(std::optional<uint64_t> seed = {});
  /// The key of this number in a stream of the seed's own. Both are integers.
  RandomKey(const Scalar &seed, const Scalar &number);

  /// A float or a double in [0, 1).
  Scalar uniform(const Scalar &position, ElementType type) const;
  Scalar normal(const Scalar &position, ElementType type) const;

private:
  Scalar key;
};

} // namespace eddy::importer
