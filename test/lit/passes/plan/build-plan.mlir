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
// CHECK-NEXT: %3 = plan.stack 3 label 2 (%0#0 : i1)
// CHECK-NEXT: %4 = plan.gather 4 @calls(%3, %2)
// CHECK-NEXT: %5 = plan.switch 5 (%3 of %4, %4)
// CHECK-NEXT: %6 = plan.call 6 tail(%5)
// CHECK-NEXT: plan.exit 7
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
// CHECK:      %2 = plan.kernel 2 (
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

// A branch that is light, or that only passes by the other, is not worth an actor.
// CHECK-LABEL: plan.func @one_chain
// CHECK:     plan.kernel 1
// CHECK-NOT: plan.kernel
func.func @one_chain(%x: !T, %y: !T, %z: !T) -> !T {
  %light = arith.constant 100 : i64
  %heavy = arith.constant 100000 : i64
  %a = plan.launch @kernels::@step into %x : !T work %heavy
  %b = plan.launch @kernels::@step into %y : !T work %light
  %c = plan.launch @kernels::@join(%a : !T) into %b : !T work %heavy
  %d = plan.launch @kernels::@join(%a : !T) into %c : !T work %heavy
  return %d : !T
}

module @kernels {
  func.func @step(%to: !kernel.buffer<f32>) { return }
  func.func @join(%to: !kernel.buffer<f32>, %from: !kernel.buffer<f32>) { return }
}
