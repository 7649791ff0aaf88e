// RUN: eddy-opt %s --pack-weights=half --outline-kernels --halve-tensors | FileCheck %s

!T = tensor<2x2xf32>

// The product's result is halved, but not the input of the sum, nor what leaves the function.
// CHECK-LABEL: @main
// CHECK: plan.launch {{.*}} into {{.*}} : tensor<2x2xf16>
// CHECK: plan.launch {{.*}} into {{.*}} : tensor<2x2xf32>
// CHECK: plan.launch {{.*}} into {{.*}} : tensor<2xf32>
// CHECK-DAG: (%arg0: !kernel.buffer<f32> {kernel.halved}, %arg1: !kernel.buffer<f32>, %arg2: !kernel.buffer<f16>)
// CHECK-DAG: (%arg0: !kernel.buffer<f32>, %arg1: !kernel.buffer<f32> {kernel.halved})
func.func @main(%x: !T) -> tensor<2xf32> {
  %two = arith.constant 2 : i64
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : !T
  %product = nn.reduce add over(%two) : !T {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %a = nn.extract %x[%i, %k] : !T
    %b = nn.extract %w[%k, %j] : !T
    %p = arith.mulf %a, %b : f32
    nn.yield %p : f32
  }
  %powers = nn.map : !T {
  ^bb0(%i: i64, %j: i64):
    %a = nn.extract %product[%i, %j] : !T
    %e = math.exp %a : f32
    nn.yield %e : f32
  }
  %sums = nn.reduce add over(%two) : tensor<2xf32> {
  ^bb0(%i: i64, %k: i64):
    %a = nn.extract %powers[%i, %k] : !T
    nn.yield %a : f32
  }
  return %sums : tensor<2xf32>
}
