// RUN: eddy-opt %s --split-input-file --regions-to-calls | FileCheck %s

// Each arm takes what it captures, and has its own constants.
// CHECK-LABEL: @branch
// CHECK:      %0 = ctl.partial @branch_1_arm_0()
// CHECK-NEXT: %1 = ctl.partial @branch_1_arm_1(%arg1)
// CHECK-NEXT: %2 = ctl.switch %arg0 : i1 of %0, %1
// CHECK-NEXT: %3 = ctl.call %2()
// CHECK-NEXT: ctl.case guarded
// CHECK:      func private @branch_1_arm_0() -> f32
// CHECK-NEXT:   arith.constant
// CHECK:      func private @branch_1_arm_1(%arg0: f32) -> f32
// CHECK-NEXT:   return %arg0
func.func @branch(%c: i1, %x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %y = ctl.case %c : i1 -> f32 { ctl.yield %zero : f32 }, { ctl.yield %x : f32 }
  ctl.case guarded %c : i1 { ctl.yield }, { ctl.yield }
  return %y : f32
}

// -----

// CHECK-LABEL: @loop
// CHECK-NEXT: ctl.call @loop_1(%arg0, %arg1)
// CHECK:      func private @loop_1(%arg0: i64, %arg1: i64) -> i64
// CHECK-NEXT:   %0 = arith.cmpi slt, %arg0, %arg1
// CHECK-NEXT:   %1 = ctl.partial @loop_1_done(%arg0)
// CHECK-NEXT:   %2 = ctl.partial @loop_1_body(%arg0, %arg1)
// CHECK-NEXT:   %3 = ctl.switch %0 : i1 of %1, %2
// CHECK-NEXT:   %4 = ctl.call %3()
// CHECK-NEXT:   return %4
// CHECK:      func private @loop_1_body
// CHECK-NEXT:   %0 = arith.addi
// CHECK-NEXT:   %1 = ctl.call @loop_1(%0, %arg1)
// CHECK-NEXT:   return %1
// CHECK:      func private @loop_1_done
// CHECK-NEXT:   return %arg0
func.func @loop(%start: i64, %n: i64) -> i64 {
  %y = ctl.while carrying(%start) : i64 {
  ^bb0(%p: i64):
    %small = arith.cmpi slt, %p, %n : i64
    ctl.yield %small : i1
  } do {
  ^bb0(%p: i64):
    %twice = arith.addi %p, %p : i64
    ctl.yield %twice : i64
  }
  return %y : i64
}
