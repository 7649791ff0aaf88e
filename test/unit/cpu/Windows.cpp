// Depthwise convolutions whose padding is a bounds check in the body.

#include "test/unit/cpu/Harness.h"

#include <catch2/catch.hpp>

namespace eddy::codegen::cpu::test {
namespace {

constexpr int64_t kRows = 5, kWindow = 3;
constexpr float kPadding = 7;

/// Starts a region over the terms.
constexpr auto kPlace = R"(
  ^bb0(%y: i64, %x: i64, %c: i64, %i: i64, %j: i64):
    %paddedRow = arith.addi %y, %i : i64
    %row = arith.subi %paddedRow, %one : i64
    %start = arith.muli %x, %stride : i64
    %paddedColumn = arith.addi %start, %j : i64
    %column = arith.subi %paddedColumn, %one : i64
    %rowInside = arith.cmpi ult, %row, %rows : i64
    %columnInside = arith.cmpi ult, %column, %inWidth : i64
    %inside = arith.andi %rowInside, %columnInside : i1)";

constexpr auto kLoad = R"(
    %rowStart = arith.muli %row, %inWidth : i64
    %pixel = arith.addi %rowStart, %column : i64
    %pixelStart = arith.muli %pixel, %channels : i64
    %at = arith.addi %pixelStart, %c : i64
    %loaded = kernel.load %in[%at] : f32)";

constexpr auto kKernel = R"(
!flat = !kernel.buffer<f32>
func.func @convolve(%in: !flat, %w: !flat, %out: !flat, %inWidth: i64, %outWidth: i64)
    attributes {{parallel}} {{
  %padding = arith.constant 7.0 : f32
  %one = arith.constant 1 : i64
  %rows = arith.constant 5 : i64
  %channels = arith.constant {channels} : i64
  %stride = arith.constant {stride} : i64
  %pitch = arith.muli %outWidth, %channels : i64
  %weights = kernel.view %w by [0, 0, 1, {weightRow}, {channels}] : !flat
  %result = kernel.view %out by [%pitch, {channels}, 1] : !flat
  kernel.window [5, {width}, {channels}] add over [3, 3] {{ {place}
    %element = scf.if %inside -> f32 {{ {load}
      scf.yield %loaded : f32
    }} else {{
      scf.yield %padding : f32
    }}
    %weight = kernel.read %weights : f32
    %term = arith.mulf %element, %weight : f32
    kernel.yield %term : f32
  }} guard {{ {place}
    kernel.yield %inside : i1
  }} interior {{ {place} {load}
    %weight = kernel.read %weights : f32
    %term = arith.mulf %loaded, %weight : f32
    kernel.yield %term : f32
  }} then {{
  ^bb0(%y: i64, %x: i64, %c: i64, %sum: f32):
    kernel.write %sum to %result : f32
    kernel.yield
  }}
  return
}})";

struct Convolution {
  int64_t inWidth, channels, stride;

  int64_t outWidth() const { return (inWidth - 1) / stride + 1; }

  float at(std::span<float> in, std::span<float> weights, int64_t position) const {
    int64_t channel = position % channels, pixel = position / channels;
    float sum = 0;
    for (int64_t term : llvm::seq(kWindow * kWindow)) {
      int64_t row = pixel / outWidth() + term / kWindow - 1;
      int64_t column = pixel % outWidth() * stride + term % kWindow - 1;
      bool inside = row >= 0 && row < kRows && column >= 0 && column < inWidth;
      sum += (inside ? in[(row * inWidth + column) * channels + channel] : kPadding) *
             weights[term * channels + channel];
    }
    return sum;
  }

  void check(LoadedKernels &kernels, GuardedFloats::Side side) const {
    GuardedFloats in(kRows * inWidth * channels, side), weights(channels * kWindow * kWindow, side);
    GuardedFloats out(kRows * outWidth() * channels, side);
    for (auto [number, value] : llvm::enumerate(llvm::concat<float>(in.values, weights.values)))
      value = static_cast<float>(number * number % 13);
    constexpr int64_t kParts = 3;
    for (int64_t part : llvm::seq(kParts))
      kernels.call("convolve", in.values.data(), weights.values.data(), out.values.data(), inWidth,
                   outWidth(), part, kParts);
    CHECK(llvm::all_of(llvm::enumerate(out.values), [&](auto element) {
      return element.value() == at(in.values, weights.values, element.index());
    }));
  }
};

TEST_CASE("Windows read padding at the borders and the input elsewhere") {
  auto convolution = GENERATE(Convolution{1, 8, 1}, Convolution{14, 40, 1}, Convolution{15, 19, 2},
                              Convolution{150, 8, 1}, Convolution{37, 1, 1}, Convolution{37, 1, 2});
  bool isStatic = GENERATE(true, false);
  CAPTURE(convolution.inWidth, convolution.channels, convolution.stride, isStatic);
  std::string width = std::to_string(convolution.outWidth());
  std::string text = fmt::format(
      kKernel, fmt::arg("channels", convolution.channels), fmt::arg("stride", convolution.stride),
      fmt::arg("weightRow", kWindow * convolution.channels), fmt::arg("place", kPlace),
      fmt::arg("load", kLoad), fmt::arg("width", isStatic ? width : "%outWidth"));
  for (const Target &target : runnableTargets()) {
    LoadedKernels kernels(text, target);
    convolution.check(kernels, GuardedFloats::Side::Before);
    convolution.check(kernels, GuardedFloats::Side::After);
  }
}

} // namespace
} // namespace eddy::codegen::cpu::test
