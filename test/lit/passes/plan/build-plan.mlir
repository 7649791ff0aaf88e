// RUN: eddy-opt %s --build-plan | FileCheck %s

// CHECK-LABEL: plan.func @segments
// CHECK-NEXT: %0:2 = plan.entrance 0 : i1, f32
// CHECK-NEXT: %1 = plan.kernel 1 (%0#1)
// CHECK:        math.exp
// CHECK-NEXT:   math.log
// CHECK:      plan.merge 6 switch 2 on %0#0
// CHECK:          ctl.check %false, "no"
// CHECK:        plan.exit 4 unreachable
// CHECK:        plan.exit 5 (%1 : f32)
func.func @segments(%c: i1, %x: f32) -> f32 {
  %e = math.exp %x : f32
  %l = math.log %e : f32
  %y = ctl.case guarded %c : i1 -> f32 { ctl.fail "no" }, { ctl.yield %l : f32 }
  return %y : f32
}

// Only the call that may re-enter, and is no tail call, has a stack actor.
// CHECK-LABEL: plan.func @calls
// CHECK-NEXT: %0:2 = plan.entrance
// CHECK-NEXT: %1 = plan.call 1 label 1 @segments
// CHECK-NEXT: %2 = plan.call 2 label 2 @calls
// CHECK-NEXT: %3 = plan.stack 7 label 2 (%0#0 : i1)
// CHECK-NEXT: %4 = plan.gather 3 @calls(%3, %2)
// CHECK-NEXT: %5 = plan.switch 4 (%3 of %4, %4)
// CHECK-NEXT: %6 = plan.call 5 tail(%5)
// CHECK-NEXT: plan.exit 6
func.func @calls(%c: i1, %x: f32) -> f32 {
  %a = ctl.call @segments(%c, %x) : (i1, f32) -> f32
  %b = ctl.call @calls(%c, %a) : (i1, f32) -> f32
  %p = ctl.partial @calls(%c, %b) : (i1, f32) -> !ctl.partial<() -> f32>
  %s = ctl.switch %c : i1 of %p, %p : !ctl.partial<() -> f32>
  %y = ctl.call %s() : (!ctl.partial<() -> f32>) -> f32
  return %y : f32
}

!T = tensor<4xf32>

// CHECK-LABEL: plan.func @towers
// CHECK:      %1 = plan.kernel 1 (
// CHECK-COUNT-2: plan.launch
// CHECK-NEXT:   plan.yield
// CHECK:      %2 = plan.kernel 2 beside (
// CHECK-COUNT-2: plan.launch
// CHECK-NEXT:   plan.yield
// CHECK:      plan.kernel 3 (%1, %2)
func.func @towers(%x: !T, %y: !T) -> !T {
  %work = arith.constant 30000 : i64
  %a = plan.launch @kernels::@step into %x : !T work %work
  %b = plan.launch @kernels::@step into %y : !T work %work
  %c = plan.launch @kernels::@step into %a : !T work %work
  %d = plan.launch @kernels::@step into %b : !T work %work
  %z = plan.launch @kernels::@join(%d : !T) into %c : !T work %work
  return %z : !T
}

// One tower is too light, and another is better split between the threads.
// CHECK-LABEL: plan.func @one_thread
// CHECK-NOT: beside
func.func @one_thread(%x: !T, %y: !T, %z: !T) -> (!T, !T, !T) {
  %light = arith.constant 100 : i64
  %heavy = arith.constant 100000 : i64
  %a = plan.launch @kernels::@step into %x : !T work %light
  %b = plan.launch @kernels::@step into %y : !T work %heavy
  %c = plan.launch @kernels::@step into %z : !T work %heavy parallel
  return %a, %b, %c : !T, !T, !T
}

module @kernels {
  func.func @step(%to: memref<?xf32>) { return }
  func.func @join(%to: memref<?xf32>, %from: memref<?xf32>) { return }
}
