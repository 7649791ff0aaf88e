// RUN: eddy-opt %s --build-plan --schedule-actors | FileCheck %s

!Big = tensor<100000xf32>
!T = tensor<4xf32>

// Each large tensor meets both its readers before the next one is made.
// CHECK-LABEL: plan.func @breadth_first
// CHECK: plan.kernel 1 (
// CHECK: plan.kernel 3 (
// CHECK: plan.kernel 5 (
// CHECK: plan.kernel 2 (
// CHECK: plan.kernel 4 (
// CHECK: plan.kernel 6 (
func.func @breadth_first(%p: !T, %q: !T, %r: !T, %s: !T) -> (!T, !T, !T, !T) {
  %work = arith.constant 100000 : i64
  %first = nn.empty : !Big
  %a = plan.launch @kernels::@step into %first : !Big work %work parallel
  %second = nn.empty : !Big
  %b = plan.launch @kernels::@step into %second : !Big work %work parallel
  %c = plan.launch @kernels::@read(%a : !Big) into %p : !T work %work parallel
  %d = plan.launch @kernels::@read(%b : !Big) into %q : !T work %work parallel
  %e = plan.launch @kernels::@read(%a : !Big) into %r : !T work %work parallel
  %f = plan.launch @kernels::@read(%b : !Big) into %s : !T work %work parallel
  return %c, %d, %e, %f : !T, !T, !T, !T
}

// No two of them would repay waking a thread, but the three do.
// CHECK-LABEL: plan.func @three_branches
// CHECK: plan.kernel 1 (
// CHECK: plan.kernel 2 beside 1 (
// CHECK: plan.kernel 3 beside 1 (
func.func @three_branches(%x: !T, %y: !T, %z: !T, %open: i64) -> (!T, !T, !T) {
  %work = arith.constant 30000 : i64
  %a = plan.launch @kernels::@step into %x : !T work %work
  %b = plan.launch @kernels::@step into %y : !T work %work
  %c = plan.launch @kernels::@step into %z : !T work %open parallel
  return %a, %b, %c : !T, !T, !T
}

// One branch is too light, and another is better split between the threads.
// CHECK-LABEL: plan.func @no_fork
// CHECK-NOT: beside
func.func @no_fork(%x: !T, %y: !T, %z: !T) -> (!T, !T, !T) {
  %light = arith.constant 20000 : i64
  %heavy = arith.constant 100000 : i64
  %a = plan.launch @kernels::@step into %x : !T work %light
  %b = plan.launch @kernels::@step into %y : !T work %heavy
  %c = plan.launch @kernels::@step into %z : !T work %heavy parallel
  return %a, %b, %c : !T, !T, !T
}

module @kernels {
  func.func @step(%to: !kernel.buffer<f32>) { return }
  func.func @read(%to: !kernel.buffer<f32>, %from: !kernel.buffer<f32>) { return }
}
