// The random choices of mutations.
#pragma once

#include <cmath>
#include <random>
#include <string>

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t room);

namespace eddy::fuzz {

using Random = std::mt19937_64;

inline constexpr int64_t kEdges[] = {
    16,        17,        64,        INT32_MAX,     int64_t{1} << 32,
    INT32_MIN, INT64_MAX, INT64_MIN, INT64_MAX / 2, int64_t{1} << 47};
inline constexpr float kReals[] = {0,     -0.0F, 0.5,  1,        -1,        2,
                                   1e-40, 1e10,  1e38, INFINITY, -INFINITY, NAN};

/// What `pick` throws where the model has nothing of the wanted kind.
struct NothingToPick {};

struct Dice {
  explicit Dice(Random &random) : random(random) {}

  int below(size_t count) {
    if (count == 0)
      throw NothingToPick();
    return static_cast<int>(random() % count);
  }
  bool oneIn(size_t count) { return below(count) == 0; }

  template <typename Range>
  auto pick(const Range &range) -> std::ranges::range_value_t<Range> {
    return *std::next(std::begin(range), below(std::size(range)));
  }

  int64_t integer() { return oneIn(5) ? pick(kEdges) : below(9) - 3; }

  static std::string changed(std::string text) {
    size_t size = text.size();
    text.resize(size + 8);
    text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
    return text;
  }

  Random &random;
};

} // namespace eddy::fuzz
