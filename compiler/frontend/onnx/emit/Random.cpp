#include "compiler/frontend/onnx/emit/Random.h"

#include "compiler/frontend/onnx/emit/Bits.h"
#include "dialects/ctl/Ops.h"
#include "runtime/core/Random.h"

#include <numbers>

namespace eddy::importer {

using enum ElementType;

RandomKey::RandomKey(std::optional<uint64_t> seed)
    : key(Scope::current().append<ctl::DrawOp>(), UInt64) {
  if (seed)
    key = key ^ runtime::scramble(*seed);
}

RandomKey::RandomKey(const Scalar &seed, const Scalar &number)
    : key(runtime::scramble(runtime::scramble(seed.to(UInt64)) + number.to(UInt64))) {}

Scalar RandomKey::uniform(const Scalar &position, ElementType type) const {
  int digits =
      type == Double ? std::numeric_limits<double>::digits : std::numeric_limits<float>::digits;
  Scalar bits = runtime::scramble(key ^ position.to(UInt64)) >> (64 - digits);
  return bits.to(type == Double ? Int64 : Int32).to(type) * std::ldexp(1.0, -digits);
}

// By the transform of Box and Muller. Half a turn gives a sine the same distribution as a whole.
Scalar RandomKey::normal(const Scalar &position, ElementType type) const {
  Scalar radius = sqrt(-2 * log(1 - uniform(2 * position, type)));
  return radius * sin(std::numbers::pi * (uniform(2 * position + 1, type) - 0.5));
}

} // namespace eddy::importer
