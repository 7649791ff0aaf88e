// RUN: eddy-opt %s --hoist-invariants | FileCheck %s

// CHECK-LABEL: @cannot_fault
// CHECK:      arith.muli
// CHECK-NEXT: ctl.for
// CHECK:        arith.addi
func.func @cannot_fault(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %y = ctl.for %one to %n step %one carrying(%n) : i64 {
  ^bb0(%i: i64, %v: i64):
    %square = arith.muli %n, %n : i64
    %next = arith.addi %v, %square : i64
    ctl.continue with %next : i64
  }
  return %y : i64
}

// CHECK-LABEL: @only_if_there_is_a_trip
// CHECK:      %[[ENTERS:.*]] = arith.cmpi sgt, %arg0, %c1_i64
// CHECK-NEXT: ctl.case %[[ENTERS]]
// CHECK-NEXT:   ctl.yield %arg0
// CHECK-NEXT: }, {
// CHECK-NEXT:   ctl.check
// CHECK-NEXT:   nn.extract
// CHECK-NEXT:   arith.remsi
// CHECK-NEXT:   ctl.for
func.func @only_if_there_is_a_trip(%n: i64, %valid: i1, %t: tensor<?xi64>) -> i64 {
  %one = arith.constant 1 : i64
  %y = ctl.for %one to %n step %one carrying(%n) : i64 {
  ^bb0(%i: i64, %v: i64):
    ctl.check %valid, "out of range"
    %e = nn.extract %t[%n] : tensor<?xi64>
    %rest = arith.remsi %e, %n : i64
    %next = arith.addi %v, %rest : i64
    ctl.continue with %next : i64
  }
  return %y : i64
}

// Only the map whose reads are plainly in range, and which does not divide, passes the check.
// CHECK-LABEL: @behind_a_check
// CHECK:      nn.map
// CHECK:        arith.muli
// CHECK:      ctl.for
// CHECK:        ctl.check
// CHECK-NEXT:   nn.extract
// CHECK-NEXT:   arith.remsi
// CHECK-NEXT:   nn.map
// CHECK:          arith.divsi
func.func @behind_a_check(%n: i64, %t: tensor<4xi64>) {
  %one = arith.constant 1 : i64
  ctl.for %one to %n step %one {
  ^bb0(%i: i64):
    %valid = arith.cmpi slt, %i, %n : i64
    ctl.check %valid, "out of range"
    %e = nn.extract %t[%n] : tensor<4xi64>
    %rest = arith.remsi %one, %n : i64
    %quotients = nn.map : tensor<4xi64> {
    ^bb0(%j: i64):
      %a = nn.extract %t[%j] : tensor<4xi64>
      %b = arith.divsi %a, %n : i64
      nn.yield %b : i64
    }
    %products = nn.map : tensor<4xi64> {
    ^bb0(%j: i64):
      %a = nn.extract %t[%j] : tensor<4xi64>
      %b = arith.muli %a, %n : i64
      nn.yield %b : i64
    }
    ctl.continue
  }
  return
}

// CHECK-LABEL: @conditional
// CHECK:      ctl.for
// CHECK:        ctl.case
// CHECK-NEXT:     ctl.check
func.func @conditional(%n: i64, %valid: i1) {
  ctl.for %n to %n step %n {
  ^bb0(%i: i64):
    ctl.case %i : i64 { ctl.check %valid, "only in trip 0" ctl.yield }, { ctl.yield }
    ctl.continue
  }
  return
}

// CHECK-LABEL: @each_trip_draws
// CHECK:      ctl.for
// CHECK-COUNT-2: ctl.draw
func.func @each_trip_draws(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %y = ctl.for %one to %n step %one carrying(%n) : i64 {
  ^bb0(%i: i64, %v: i64):
    %first = ctl.draw
    %second = ctl.draw
    %next = arith.subi %first, %second : i64
    ctl.continue with %next : i64
  }
  return %y : i64
}
