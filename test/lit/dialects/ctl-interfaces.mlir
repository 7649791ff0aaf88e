// MLIR's own passes understand ctl through its interfaces.

// RUN: eddy-opt %s --sccp | FileCheck %s --check-prefix=SCCP
// RUN: eddy-opt %s --loop-invariant-code-motion | FileCheck %s --check-prefix=LICM
// RUN: eddy-opt %s --inline | FileCheck %s --check-prefix=INLINE

// SCCP-LABEL: @constant_through_regions
// SCCP:       return %c7_i64
func.func @constant_through_regions(%n: i64, %c: i1) -> i64 {
  %seven = arith.constant 7 : i64
  %y = ctl.for %n to %n step %n carrying(%seven) : i64 {
  ^bb0(%i: i64, %carried: i64):
    %next = ctl.case %c : i1 -> i64 { ctl.yield %carried : i64 }, { ctl.yield %seven : i64 }
    ctl.continue with %next : i64
  }
  return %y : i64
}

// The division may fault, so it stays.
// LICM-LABEL: @invariants
// LICM:       arith.muli
// LICM:       ctl.while
// LICM:         arith.divsi
func.func @invariants(%n: i64) -> i64 {
  %y = ctl.while carrying(%n) : i64 {
  ^bb0(%x: i64):
    %square = arith.muli %n, %n : i64
    %more = arith.cmpi slt, %x, %square : i64
    ctl.yield %more : i1
  } do {
  ^bb0(%x: i64):
    %quotient = arith.divsi %n, %n : i64
    %next = arith.addi %x, %quotient : i64
    ctl.yield %next : i64
  }
  return %y : i64
}

// INLINE-LABEL: @calls
// INLINE-NEXT:  math.exp
// INLINE-NEXT:  ctl.call @fails
func.func @calls(%x: f32) -> f32 {
  %y = ctl.call @exp(%x) : (f32) -> f32
  ctl.call @fails() : () -> ()
  return %y : f32
}
func.func private @exp(%x: f32) -> f32 {
  %y = math.exp %x : f32
  return %y : f32
}
func.func private @fails() {
  ctl.fail "no"
}
