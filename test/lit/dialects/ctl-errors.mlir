// RUN: eddy-opt %s --split-input-file --verify-diagnostics

func.func @arm_types(%c: i1, %x: f32) {
  %y = ctl.case %c : i1 -> f32 { ctl.yield %x : f32 }, {
    // expected-error @+1 {{has 'i1' as value 0, but needs 'f32'}}
    ctl.yield %c : i1
  }
  return
}

// -----

func.func @arm_count(%c: i1) {
  // expected-error @+1 {{has 3 choices, but a boolean selects one of 2}}
  ctl.case %c : i1 { ctl.yield }, { ctl.yield }, { ctl.yield }
  return
}

// -----

func.func @no_arms(%n: i64) {
  // expected-error @+1 {{has nothing to select}}
  "ctl.case"(%n) : (i64) -> ()
  return
}

// -----

func.func @no_counter(%n: i64) {
  // expected-error @+1 {{has 0 region arguments, but needs 1}}
  ctl.for %n to %n step %n { ctl.continue }
  return
}

// -----

func.func @lost_value(%n: i64) {
  %y = ctl.for %n to %n step %n carrying(%n) : i64 {
  ^bb0(%i: i64, %v: i64):
    // expected-error @+1 {{has 0 values, but needs 1}}
    ctl.continue
  }
  return
}

// -----

func.func @integer_condition(%n: i64) {
  // expected-error @+1 {{has 'i64' as value 0, but needs 'i1'}}
  ctl.while { ctl.yield %n : i64 } do { ctl.yield }
  return
}

// -----

func.func @message(%c: i1, %n: i64) {
  // expected-error @+1 {{has no value for {1}}}
  ctl.check %c, "{0} and {1}"(%n)
  return
}

// -----

func.func @huge_position(%n: i64) {
  // expected-error @+1 {{has no value for {99999999999999999999}}}
  ctl.fail "{99999999999999999999}"(%n)
}

// -----

func.func @open_brace() {
  // expected-error @+1 {{does not close {7}}
  ctl.fail "{7"
}

// -----

func.func @undefined() {
  // expected-error @+1 {{refers to @missing, which is not defined}}
  ctl.call @missing() : () -> ()
  return
}

// -----

func.func @no_callee() {
  // expected-error @+1 {{needs either a function or a partial}}
  "ctl.call"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> ()
  return
}

// -----

func.func @argument_type(%p: !ctl.partial<(f32) -> ()>, %n: i64) {
  // expected-error @+1 {{has 'i64' as argument 0, but needs 'f32'}}
  ctl.call %p(%n) : (!ctl.partial<(f32) -> ()>, i64) -> ()
  return
}

// -----

func.func @result_count() {
  // expected-error @+1 {{has 1 results, but needs 0}}
  %y = ctl.call @result_count() : () -> f32
  return
}

// -----

func.func @binds_too_much(%x: f32) {
  // expected-error @+1 {{has 2 arguments, but needs 1}}
  %p = ctl.partial @binds_too_much(%x, %x) : (f32, f32) -> !ctl.partial<() -> ()>
  return
}

// -----

func.func @rest(%x: f32) {
  // expected-error @+1 {{as result 0, but needs '!ctl.partial<(f32) -> ()>'}}
  %p = ctl.partial @rest() : () -> !ctl.partial<() -> ()>
  return
}

// -----

func.func @choice_count(%c: i1, %p: !ctl.partial<() -> ()>) {
  // expected-error @+1 {{has 1 choices, but a boolean selects one of 2}}
  %s = ctl.switch %c : i1 of %p : !ctl.partial<() -> ()>
  return
}
