#include "runtime/routines/TopK.h"
#include "test/unit/runtime/Harness.h"

#include <llvm/ADT/APFloat.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <random>

using namespace eddy::runtime;
using llvm::APFloat;

extern "C" {
float __extendhfsf2(_Float16);
_Float16 __truncdfhf2(double);
_Float16 __truncdfbf2(double);
}

namespace {

/// Has many ties, both signs, and the type's extremes.
template <typename T>
std::vector<T> awkwardValues(int64_t count) {
  using Limits = std::numeric_limits<T>;
  const T special[] = {Limits::quiet_NaN(), Limits::infinity(), Limits::lowest(), Limits::max(),
                       T(-0.0)};
  std::mt19937 random(count);
  std::vector<T> values(count);
  for (T &value : values)
    value = random() % 100 ? T(T(int(random() % 600) - 300) / T(3)) : special[random() % 5];
  return values;
}

template <typename T>
Ints bestFirst(const T *line, int64_t length, int64_t stride, bool largest) {
  Ints order(length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](int64_t left, int64_t right) {
    T low = line[(largest ? right : left) * stride];
    T high = line[(largest ? left : right) * stride];
    if (low == high || (std::isnan(low) && std::isnan(high)))
      return left < right;
    return std::isnan(high) || low < high;
  });
  return order;
}

template <typename T, typename Routine>
void checkTopK(Routine routine, int64_t length, int64_t inner, int64_t k, bool largest) {
  constexpr int64_t kOuter = 2;
  std::vector<T> in = awkwardValues<T>(kOuter * length * inner);
  std::vector<T> values(kOuter * k * inner);
  Ints indices(values.size());
  Harness model([&](State *state) {
    routine(state, in.data(), kOuter, length, inner, k, largest, values.data(), indices.data());
  });
  REQUIRE(model.run() == EDDY_OK);

  int64_t wrong = 0;
  for (int64_t row = 0; row < kOuter; ++row)
    for (int64_t column = 0; column < inner; ++column) {
      const T *line = &in[row * length * inner + column];
      Ints order = bestFirst(line, length, inner, largest);
      for (int64_t rank = 0; rank < k; ++rank) {
        int64_t out = (row * k + rank) * inner + column;
        T expected = line[order[rank] * inner];
        wrong += indices[out] != order[rank] || !(values[out] == expected || std::isnan(expected));
      }
    }
  CHECK(wrong == 0);
}

uint16_t roundedBits(double number, const llvm::fltSemantics &format) {
  APFloat value(number);
  bool inexact = false;
  value.convert(format, APFloat::rmNearestTiesToEven, &inexact);
  return value.bitcastToAPInt().getZExtValue();
}

double numberOf(uint16_t bits, const llvm::fltSemantics &format) {
  return APFloat(format, llvm::APInt(16, bits)).convertToDouble();
}

} // namespace

TEST_CASE("top-k agrees with a full sort", "[runtime]") {
  auto [length, k] = GENERATE(table<int64_t, int64_t>(
      {{1, 1}, {5, 0}, {32, 32}, {33, 33}, {700, 1}, {700, 4}, {700, 40}, {700, 700}}));
  int64_t inner = GENERATE(1, 3);
  bool largest = GENERATE(true, false);
  CAPTURE(length, k, inner, largest);
#define EDDY_CHECK_TOP_K(suffix, T) checkTopK<T>(eddy_rt_top_k_##suffix, length, inner, k, largest);
  EDDY_TOP_K_TYPES(EDDY_CHECK_TOP_K)
}

TEST_CASE("16-bit floats round to nearest, ties to even", "[runtime]") {
  bool brain = GENERATE(false, true);
  const llvm::fltSemantics &format = brain ? APFloat::BFloat() : APFloat::IEEEhalf();
  auto narrow = [&](double number) {
    return std::bit_cast<uint16_t>(brain ? __truncdfbf2(number) : __truncdfhf2(number));
  };
  int wrong = 0;
  for (int bits = 0; bits < 0xffff; ++bits) {
    double number = numberOf(bits, format);
    if (std::isnan(number)) {
      wrong += !std::isnan(numberOf(narrow(number), format));
      continue;
    }
    double next = numberOf(bits + 1, format);
    double tie = std::isfinite(next) ? (number + next) / 2 : number * 1.0003;
    for (double probe :
         {number, tie, std::nextafter(tie, 0), std::nextafter(tie, 2 * tie), number * 1e30})
      wrong += narrow(probe) != roundedBits(probe, format);
  }
  CHECK(wrong == 0);
}

TEST_CASE("every float16 widens exactly", "[runtime]") {
  int wrong = 0;
  for (int bits = 0; bits <= 0xffff; ++bits) {
    double got = __extendhfsf2(std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
    double want = numberOf(bits, APFloat::IEEEhalf());
    wrong += std::isnan(want) ? !std::isnan(got)
                              : got != want || std::signbit(got) != std::signbit(want);
  }
  CHECK(wrong == 0);
}
