// RUN: eddy-opt %s --split-input-file --cull-branches | FileCheck %s --implicit-check-not=never

// CHECK: ctl.culled = {{\[\[}}"cull-branches.mlir:{{[0-9]+}}", "its condition is known"]]
// CHECK-LABEL: @constant_condition
// CHECK-NEXT: return %arg0
func.func @constant_condition(%x: f32) -> f32 {
  %two = arith.constant 2 : i64
  %y = ctl.case %two : i64 -> f32 { ctl.fail "never" }, { ctl.fail "never" }, { ctl.yield %x : f32 }
  return %y : f32
}

// -----

// Both calls agree on the flag. A function that is called once is inlined, and one that is never
// called is removed.
// CHECK-LABEL: func private @twice
// CHECK-NEXT: return %arg1
// CHECK-LABEL: @across_calls
// CHECK-COUNT-2: ctl.call @twice
// CHECK-NOT: func.func
// CHECK: ---
func.func private @twice(%flag: i1, %x: f32) -> f32 {
  %y = ctl.case %flag : i1 -> f32 { ctl.fail "never" }, { ctl.yield %x : f32 }
  return %y : f32
}
func.func @across_calls(%x: f32) -> f32 {
  %true = arith.constant true
  %y = ctl.call @twice(%true, %x) : (i1, f32) -> f32
  %z = ctl.call @once(%true, %y) : (i1, f32) -> f32
  return %z : f32
}
func.func private @once(%flag: i1, %x: f32) -> f32 {
  %y = ctl.call @twice(%flag, %x) : (i1, f32) -> f32
  return %y : f32
}
func.func private @unreachable() {
  ctl.call @unreachable() : () -> ()
  ctl.fail "never"
}

// -----

// CHECK-LABEL: func private @either
// CHECK: ctl.check %arg0, "sometimes"
func.func private @either(%flag: i1) {
  ctl.check %flag, "sometimes"
  return
}
func.func @calls_disagree(%flag: i1) {
  %true = arith.constant true
  ctl.call @either(%true) : (i1) -> ()
  ctl.call @either(%flag) : (i1) -> ()
  return
}

// -----

!T = tensor<4xf32>

// CHECK-LABEL: @enclosing_branch
// CHECK: ctl.case
// CHECK-NEXT: ctl.yield %arg2
// CHECK-NEXT: }, {
// CHECK-NEXT: ctl.yield %arg3
func.func @enclosing_branch(%n: i64, %m: i64, %a: !T, %b: !T) -> !T {
  %true = arith.constant true
  %less = arith.cmpi slt, %n, %m : i64
  %not = arith.xori %less, %true : i1
  %y = ctl.case %less : i1 -> !T {
    ctl.check %not, "never"
    ctl.yield %a : !T
  }, {
    %z = ctl.case %less : i1 -> !T { ctl.fail "never" }, { ctl.yield %b : !T }
    ctl.yield %z : !T
  }
  return %y : !T
}

// CHECK-LABEL: @earlier_check
// CHECK: ctl.check
// CHECK-NEXT: return %arg2
func.func @earlier_check(%n: i64, %a: !T, %b: !T) -> !T {
  %one = arith.constant 1 : i64
  %is_one = arith.cmpi eq, %n, %one : i64
  ctl.check %is_one, "not one"
  %y = ctl.case %n : i64 -> !T { ctl.yield %a : !T }, { ctl.yield %b : !T }
  return %y : !T
}

// CHECK-LABEL: @equal_arms
// CHECK-NEXT: math.exp
// CHECK-NEXT: return
func.func @equal_arms(%c: i1, %x: f32) -> f32 {
  %y = ctl.case %c : i1 -> f32 {
    %e = math.exp %x : f32
    ctl.yield %e : f32
  }, {
    %e = math.exp %x : f32
    ctl.yield %e : f32
  }
  return %y : f32
}

// CHECK-LABEL: @index_still_fails
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %arg0, %c2
// CHECK: ctl.check %[[INSIDE]], "index {0} selects none of the branches"(%arg0)
// CHECK-NEXT: return %arg1
func.func @index_still_fails(%n: i64, %a: !T, %b: !T) -> !T {
  %y:2 = ctl.case %n : i64 -> !T, !T { ctl.yield %a, %a : !T, !T }, { ctl.yield %a, %b : !T, !T }
  return %y#0 : !T
}

// CHECK-LABEL: @failing_arm
// CHECK-NEXT: ctl.check %arg0, "sometimes"
// CHECK-NEXT: return %arg1
func.func @failing_arm(%c: i1, %a: !T) -> !T {
  %y = ctl.case %c : i1 -> !T { ctl.fail "sometimes" }, { ctl.yield %a : !T }
  return %y : !T
}

// CHECK-LABEL: @select
// CHECK-NEXT: %0 = arith.muli
// CHECK-NEXT: arith.select %arg0, %0, %arg1
func.func @select(%c: i1, %n: i64) -> i64 {
  %y = ctl.case %c : i1 -> i64 { ctl.yield %n : i64 }, {
    %square = arith.muli %n, %n : i64
    ctl.yield %square : i64
  }
  return %y : i64
}

// CHECK-LABEL: @may_fault
// CHECK-COUNT-2: ctl.case
func.func @may_fault(%c: i1, %n: i64, %m: i64, %t: tensor<4xi64>) -> i64 {
  %y = ctl.case %c : i1 -> i64 { ctl.yield %n : i64 }, {
    %rest = arith.remsi %n, %m : i64
    ctl.yield %rest : i64
  }
  %z = ctl.case %c : i1 -> i64 { ctl.yield %y : i64 }, {
    %e = nn.extract %t[%n] : tensor<4xi64>
    ctl.yield %e : i64
  }
  return %z : i64
}

// CHECK-LABEL: @no_trips
// CHECK-NEXT: return
func.func @no_trips(%n: i64) {
  %false = arith.constant false
  %one = arith.constant 1 : i64
  %down = arith.constant -1 : i64
  ctl.for %n to %n step %one { ^bb0(%i: i64): ctl.fail "never" }
  ctl.for %down to %one step %down { ^bb0(%i: i64): ctl.fail "never" }
  ctl.for %one to %n step %one if %false { ^bb0(%i: i64): ctl.fail "never" }
  ctl.while { ctl.yield %false : i1 } do { ctl.fail "never" }
  return
}

// CHECK-LABEL: @delta_may_be_zero
// CHECK-NEXT: ctl.for
func.func @delta_may_be_zero(%n: i64, %delta: i64) {
  ctl.for %n to %n step %delta { ^bb0(%i: i64): ctl.continue }
  return
}

// Of four values, one is unchanged, one only feeds itself, one is a result, and one ends the loop.
// CHECK-LABEL: @dead_carried_values
// CHECK: %[[LOOP:.*]]:2 = ctl.for {{.*}} carrying(%arg0, %arg0) : i64, i64
// CHECK-NOT: math.exp
// CHECK: return %arg1, %[[LOOP]]#0
func.func @dead_carried_values(%n: i64, %x: f32) -> (f32, i64) {
  %one = arith.constant 1 : i64
  %r:4 = ctl.for %one to %n step %one carrying(%x, %x, %n, %n) : f32, f32, i64, i64 {
  ^bb0(%i: i64, %same: f32, %dead: f32, %sum: i64, %fuel: i64):
    %e = math.exp %dead : f32
    %s = arith.addi %sum, %i : i64
    %f = arith.subi %fuel, %i : i64
    %more = arith.cmpi sgt, %f, %one : i64
    ctl.continue if %more with %same, %e, %s, %f : f32, f32, i64, i64
  }
  return %r#0, %r#2 : f32, i64
}
