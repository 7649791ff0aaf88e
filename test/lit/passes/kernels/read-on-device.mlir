// RUN: eddy-opt %s --read-on-device | FileCheck %s

!T = tensor<4xf32>

// CHECK-LABEL: @only_kernels_need_it
// CHECK: %[[SUM:.*]] = plan.launch @kernels::@sum
// CHECK-NOT: nn.extract
// CHECK: plan.launch @kernels::@[[READING:scale_[0-9]+]](%[[SUM]] : tensor<f32>)
func.func @only_kernels_need_it(%e: tensor<f32>, %y: !T, %n: i64) -> !T {
  %one = arith.constant 1.0 : f32
  %sum = plan.launch @kernels::@sum into %e : tensor<f32> work %n
  %s = nn.extract %sum[] : tensor<f32>
  %inverse = arith.divf %one, %s : f32
  %z = plan.launch @kernels::@scale(%inverse : f32) into %y : !T work %n
  return %z : !T
}

// CHECK-LABEL: @control_needs_it
// CHECK: %[[S:.*]] = nn.extract
// CHECK: plan.launch @kernels::@scale(%[[S]] : f32)
func.func @control_needs_it(%e: tensor<f32>, %y: !T, %n: i64) -> (!T, f32) {
  %sum = plan.launch @kernels::@sum into %e : tensor<f32> work %n
  %s = nn.extract %sum[] : tensor<f32>
  %z = plan.launch @kernels::@scale(%s : f32) into %y : !T work %n
  return %z, %s : !T, f32
}

// CHECK: func.func @[[READING]](%arg0: !kernel.buffer<f32>, %arg1: !kernel.buffer<f32>)
// CHECK: %[[LOADED:.*]] = kernel.load %arg1
// CHECK: %[[INVERSE:.*]] = arith.divf %{{.*}}, %[[LOADED]]
// CHECK: kernel.store %[[INVERSE]]
module @kernels {
  func.func @sum(%out: !kernel.buffer<f32>) { return }
  func.func @scale(%out: !kernel.buffer<f32>, %by: f32) {
    %first = arith.constant 0 : i64
    kernel.store %by to %out[%first] : f32
    return
  }
}
