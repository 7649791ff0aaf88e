#include "test/unit/cpu/Harness.h"

#include <catch2/catch.hpp>

#include <cmath>
#include <numbers>

namespace eddy::codegen::cpu::test {
namespace {

constexpr auto kMap = R"(
func.func @map(%in: !kernel.buffer<f32>, %out: !kernel.buffer<f32>, %count: i64) {{
  %zero = arith.constant 0.0 : f32
  %a = kernel.view %in by [1] : !kernel.buffer<f32>
  %b = kernel.view %out by [1] : !kernel.buffer<f32>
  kernel.map [%count] {{
  ^bb0(%i: i64):
    %x = kernel.read %a : f32
    %negated = arith.negf %x : f32
    %result = {} : f32
    kernel.write %result to %b : f32
    kernel.yield
  }}
  return
}})";

std::vector<float> arguments() {
  std::vector<float> values = {0, INFINITY, NAN};
  for (int step = 1; step < 120'000; ++step)
    values.push_back(static_cast<float>(step) / 1000);
  for (int exponent = -149; exponent < 128; ++exponent)
    values.push_back(std::ldexp(1.1F, exponent));
  // Near the zeros of the sine and cosine, reducing the angle cancels most of its digits.
  for (int quarters = 1; quarters < 4'000'000; quarters += 1 + quarters / 1000)
    values.push_back(static_cast<float>(quarters * std::numbers::pi / 2));
  for (float value : std::vector(values))
    values.push_back(-value);
  return values;
}

/// Checks the relative error of `op` on %x. Subnormal results may be off by one step.
void checkAccuracy(const char *op, double (*exact)(double), double tolerance) {
  std::vector<float> in = arguments(), out(in.size());
  for (const Target &target : runnableTargets()) {
    LoadedKernels kernels(fmt::format(kMap, op), target);
    kernels.call("map", in.data(), out.data(), std::ssize(in));
    for (auto [x, got] : llvm::zip(in, out)) {
      double wanted = exact(x);
      bool isSpecial = !std::isfinite(static_cast<float>(wanted)) || std::isinf(x);
      bool agrees = std::isnan(wanted) ? std::isnan(got)
                    : isSpecial ? got == static_cast<float>(wanted)
                                : std::abs(got - wanted) <= tolerance * std::abs(wanted) + 0x1p-149;
      if (!agrees)
        FAIL(op << " of " << x << " is " << got << ", not " << wanted << ", on " << target.cpu);
    }
  }
  SUCCEED();
}

TEST_CASE("Vector functions are accurate over the whole range") {
  checkAccuracy("math.exp %x", std::exp, 2e-7);
  checkAccuracy("math.log %x", std::log, 2e-7);
  checkAccuracy("math.sin %x", std::sin, 1e-7);
  checkAccuracy("math.cos %x", std::cos, 1e-7);
  checkAccuracy("math.tanh %x", std::tanh, 5e-7);
  checkAccuracy("math.erf %x", std::erf, 5e-7);
}

TEST_CASE("Functions that cancel near zero keep their precision") {
  checkAccuracy("math.expm1 %x", std::expm1, 2e-7);
  checkAccuracy("math.log1p %x", std::log1p, 2e-7);
}

TEST_CASE("Maximum and minimum pass on NaN from either side") {
  auto relu = [](double x) { return x < 0 ? 0 : x; };
  checkAccuracy("arith.maximumf %x, %zero", relu, 0);
  checkAccuracy("arith.maximumf %zero, %x", relu, 0);
  checkAccuracy("arith.minimumf %x, %negated", [](double x) { return -std::abs(x); }, 0);
}

} // namespace
} // namespace eddy::codegen::cpu::test
