// Depthwise convolutions whose padding is a bounds check in the body.

#include "test/unit/cpu/Harness.h"

#include <catch2/catch.hpp>

namespace eddy::codegen::cpu::test {
namespace {

constexpr int64_t kRows = 5, kWindow = 3;
constexpr float kPadding = 7;

constexpr auto kKernel = R"(
!flat = memref<?xf32>
!weights = memref<5x{size}x{channels}x3x3xf32, strided<[0, 0, 1, {weightRow}, {channels}]>>
!out = memref<5x{size}x{channels}xf32, strided<[?, {channels}, 1]>>
func.func @convolve(%in: !flat, %w: !flat, %out: !flat, %inWidth: index, %outWidth: index)
    attributes {{parallel}} {{
  %zero = arith.constant 0.0 : f32
  %padding = arith.constant 7.0 : f32
  %one = arith.constant 1 : index
  %rows = arith.constant 5 : index
  %channels = arith.constant {channels} : index
  %stride = arith.constant {stride} : index
  %pitch = arith.muli %outWidth, %channels : index
  %weights = memref.reinterpret_cast %w to offset: [0], sizes: [5, {width}, {channels}, 3, 3],
      strides: [0, 0, 1, {weightRow}, {channels}] : !flat to !weights
  %result = memref.reinterpret_cast %out to offset: [0], sizes: [5, {width}, {channels}],
      strides: [%pitch, {channels}, 1] : !flat to !out
  linalg.fill ins(%zero : f32) outs(%result : !out)
  linalg.generic {{
      indexing_maps = [affine_map<(y, x, c, i, j) -> (y, x, c, i, j)>,
                       affine_map<(y, x, c, i, j) -> (y, x, c)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction"]}}
      ins(%weights : !weights) outs(%result : !out) {{
  ^bb0(%weight: f32, %sum: f32):
    %y = linalg.index 0 : index
    %x = linalg.index 1 : index
    %c = linalg.index 2 : index
    %i = linalg.index 3 : index
    %j = linalg.index 4 : index
    %paddedRow = arith.addi %y, %i : index
    %row = arith.subi %paddedRow, %one : index
    %rowInside = arith.cmpi ult, %row, %rows : index
    %element = scf.if %rowInside -> f32 {{
      %start = arith.muli %x, %stride : index
      %paddedColumn = arith.addi %start, %j : index
      %column = arith.subi %paddedColumn, %one : index
      %columnInside = arith.cmpi ult, %column, %inWidth : index
      %inRow = scf.if %columnInside -> f32 {{
        %rowStart = arith.muli %row, %inWidth : index
        %pixel = arith.addi %rowStart, %column : index
        %pixelStart = arith.muli %pixel, %channels : index
        %at = arith.addi %pixelStart, %c : index
        %read = memref.load %in[%at] : !flat
        scf.yield %read : f32
      }} else {{
        scf.yield %padding : f32
      }}
      scf.yield %inRow : f32
    }} else {{
      scf.yield %padding : f32
    }}
    %term = arith.mulf %element, %weight : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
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
      fmt::arg("weightRow", kWindow * convolution.channels),
      fmt::arg("size", isStatic ? width : "?"), fmt::arg("width", isStatic ? width : "%outWidth"));
  for (const Target &target : runnableTargets()) {
    LoadedKernels kernels(text, target);
    convolution.check(kernels, GuardedFloats::Side::Before);
    convolution.check(kernels, GuardedFloats::Side::After);
  }
}

} // namespace
} // namespace eddy::codegen::cpu::test
