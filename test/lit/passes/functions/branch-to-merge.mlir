// RUN: eddy-opt %s --branch-to-merge | FileCheck %s

// CHECK-LABEL: @nested
// CHECK-COUNT-2: ctl.case guarded
func.func @nested(%c: i1, %n: i64) {
  ctl.case %c : i1 { ctl.fail "no" }, {
    ctl.case %n : i64 { ctl.yield }
    ctl.yield
  }
  return
}

// CHECK-LABEL: @call_or_loop
// CHECK-NOT: guarded
func.func @call_or_loop(%c: i1, %n: i64) {
  ctl.case %c : i1 { ctl.yield }, {
    ctl.case guarded %n : i64 {
      ctl.call @nested(%c, %n) : (i1, i64) -> ()
      ctl.yield
    }
    ctl.yield
  }
  ctl.case %c : i1 { ctl.yield }, {
    ctl.while { ctl.yield %c : i1 } do { ctl.yield }
    ctl.yield
  }
  return
}
