// RUN: eddy-opt %s --for-to-while | FileCheck %s

// CHECK-LABEL: @by_one
// CHECK:      %[[LOOP:.*]]:2 = ctl.while carrying(%arg0, %arg2) : i64, f32 {
// CHECK-NEXT: ^bb0(%[[I:.*]]: i64, %{{.*}}: f32):
// CHECK-NEXT:   %[[MORE:.*]] = arith.cmpi slt, %[[I]], %arg1
// CHECK-NEXT:   ctl.yield %[[MORE]]
// CHECK:      ^bb0(%[[I:.*]]: i64, %[[V:.*]]: f32):
// CHECK-NEXT:   %[[E:.*]] = math.exp %[[V]]
// CHECK-NEXT:   %[[NEXT:.*]] = arith.addi %[[I]], %c1
// CHECK-NEXT:   ctl.yield %[[NEXT]], %[[E]]
// CHECK:      return %[[LOOP]]#1
func.func @by_one(%start: i64, %limit: i64, %x: f32) -> f32 {
  %one = arith.constant 1 : i64
  %y = ctl.for %start to %limit step %one carrying(%x) : f32 {
  ^bb0(%i: i64, %v: f32):
    %e = math.exp %v : f32
    ctl.continue with %e : f32
  }
  return %y : f32
}

// From the largest integer down to the lowest, in steps of the lowest, there are two trips.
// CHECK-LABEL: @widest
// CHECK-NOT: ctl.check
// CHECK: ctl.while carrying(%c9223372036854775807_i64, %c2_i64{{.*}}) : i64, i64
// CHECK:   arith.cmpi ne
func.func @widest() {
  %max = arith.constant 9223372036854775807 : i64
  %min = arith.constant -9223372036854775808 : i64
  ctl.for %max to %min step %min { ^bb0(%i: i64): ctl.continue }
  return
}

// CHECK-LABEL: @any_delta_and_early_exit
// CHECK: ctl.check %{{.*}}, "the step of the loop is zero"
// CHECK: arith.divui
// CHECK: ctl.while carrying(%arg0, %{{.*}}, %arg3) : i64, i64, i1
// CHECK:   arith.andi
// CHECK: } do {
// CHECK:   %[[MORE:.*]] = arith.trunci
// CHECK:   ctl.yield %{{.*}}, %{{.*}}, %[[MORE]]
func.func @any_delta_and_early_exit(%start: i64, %limit: i64, %delta: i64, %go: i1) {
  ctl.for %start to %limit step %delta if %go {
  ^bb0(%i: i64):
    %more = arith.trunci %i : i64 to i1
    ctl.continue if %more
  }
  return
}

// CHECK-LABEL: @already_while
// CHECK-NEXT: ctl.while {
func.func @already_while(%go: i1) {
  ctl.while { ctl.yield %go : i1 } do { ctl.yield }
  return
}
