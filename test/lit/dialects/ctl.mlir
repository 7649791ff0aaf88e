// RUN: eddy-opt %s --verify-roundtrip | FileCheck %s

// CHECK-LABEL: @regions
func.func @regions(%c: i1, %n: i64, %x: f32) -> f32 {
  // CHECK: ctl.case %arg0 : i1 -> f32 {
  // CHECK:   ctl.fail "{0} and {{[{][{]}}"(%arg1)
  // CHECK: }, {
  // CHECK:   ctl.yield %arg2 : f32
  %a = ctl.case %c : i1 -> f32 { ctl.fail "{0} and {{"(%n) }, { ctl.yield %x : f32 }
  // CHECK: ctl.case guarded %arg1 : i64 {
  ctl.case guarded %n : i64 { ctl.yield }, { ctl.yield }, { ctl.fail "no" }
  // CHECK: ctl.for %arg1 to %arg1 step %arg1 if %arg0 carrying(%0) : f32 {
  // CHECK:   ctl.continue if %arg0 with %arg4 : f32
  %b = ctl.for %n to %n step %n if %c carrying(%a) : f32 {
  ^bb0(%i: i64, %v: f32):
    ctl.continue if %c with %v : f32
  }
  // CHECK: ctl.for %arg1 to %arg1 step %arg1 {
  // CHECK:   ctl.check %arg0, "trip {0}"(%arg3)
  // CHECK:   ctl.continue{{$}}
  ctl.for %n to %n step %n {
  ^bb0(%i: i64):
    ctl.check %c, "trip {0}"(%i)
    ctl.continue
  }
  // CHECK: ctl.while carrying(%1) : f32 {
  // CHECK:   ctl.yield %arg0 : i1
  // CHECK: } do {
  %d = ctl.while carrying(%b) : f32 {
  ^bb0(%v: f32):
    ctl.yield %c : i1
  } do {
  ^bb0(%v: f32):
    ctl.yield %v : f32
  }
  return %d : f32
}

// CHECK-LABEL: @functions
func.func @functions(%c: i1, %x: f32) -> f32 {
  // CHECK: %0 = ctl.partial @functions(%arg0) : (i1) -> !ctl.partial<(f32) -> f32>
  %p = ctl.partial @functions(%c) : (i1) -> !ctl.partial<(f32) -> f32>
  // CHECK: %1 = ctl.partial %0(%arg1) : (!ctl.partial<(f32) -> f32>, f32) -> !ctl.partial<() -> f32>
  %q = ctl.partial %p(%x) : (!ctl.partial<(f32) -> f32>, f32) -> !ctl.partial<() -> f32>
  // CHECK: %2 = ctl.switch %arg0 : i1 of %1, %1 : !ctl.partial<() -> f32>
  %s = ctl.switch %c : i1 of %q, %q : !ctl.partial<() -> f32>
  // CHECK: %3 = ctl.call %2() : (!ctl.partial<() -> f32>) -> f32
  %a = ctl.call %s() : (!ctl.partial<() -> f32>) -> f32
  // CHECK: ctl.call @functions(%arg0, %3) : (i1, f32) -> f32
  %b = ctl.call @functions(%c, %a) : (i1, f32) -> f32
  return %b : f32
}
