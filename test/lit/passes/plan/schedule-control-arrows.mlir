// RUN: eddy-opt %s --schedule-control-arrows | FileCheck %s

// Without the arrow between two actors that use one slot, the plan is refused.
// RUN: eddy-opt %s --schedule-control-arrows | sed 's/kernel 3 after \[1\]/kernel 3 after [0]/' \
// RUN:   | not eddy-opt 2>&1 | FileCheck %s --check-prefix=REMOVED
// REMOVED: needs a control arrow from actor 1: they use the same arena memory

!T = tensor<4xf32>

// CHECK-LABEL: plan.func scheduled @memory
plan.func @memory : (!T) -> () {
  %x = plan.entrance 0 : !T
  // CHECK: plan.kernel 1 (
  plan.kernel 1 (%x) : (!T) -> () {
  ^bb0(%t: !T):
    %s = plan.slot 0 : !T
    %n = nn.dim %s[0] : !T
    %m = nn.dim %t[0] : !T
    plan.yield
  }
  // Other memory, and no input.
  // CHECK: plan.kernel 2 after [0] (
  plan.kernel 2 () : () -> () {
    %s = plan.slot 64 : !T
    plan.yield
  }
  // CHECK: plan.kernel 3 after [1] (
  plan.kernel 3 () : () -> () {
    %s = plan.slot 0 : !T
    plan.yield
  }
  // CHECK: plan.kernel 4 after [1] (
  plan.kernel 4 (%x) : (!T) -> () {
  ^bb0(%t: !T):
    %u = nn.grow %t : !T to !T
    plan.yield
  }
  // A reader that is listed after an update must stay there.
  // CHECK: plan.kernel 5 after [4] (
  plan.kernel 5 (%x) : (!T) -> () {
  ^bb0(%t: !T):
    %m = nn.dim %t[0] : !T
    plan.yield
  }
  // The arrows from 1 and 4 are implied.
  // CHECK: plan.exit 6 after [2, 3, 5]
  plan.exit 6
}

// CHECK-LABEL: plan.func scheduled @effects
plan.func @effects : (i1, i64) -> () {
  %c, %n = plan.entrance 0 : i1, i64
  plan.kernel 1 (%c) : (i1) -> () {
  ^bb0(%valid: i1):
    ctl.check %valid, "division by zero"
    plan.yield
  }
  // CHECK: plan.kernel 2 after [1] (
  plan.kernel 2 (%n) : (i64) -> () {
  ^bb0(%d: i64):
    %q = arith.divsi %d, %d : i64
    plan.yield
  }
  // It cannot fault, so it need not wait for the check.
  // CHECK: plan.kernel 3 (
  plan.kernel 3 (%n) : (i64) -> () {
  ^bb0(%d: i64):
    %p = arith.muli %d, %d : i64
    plan.yield
  }
  // CHECK: plan.call 4 after [2, 3] label
  plan.call 4 label 1 @effects(%c, %n) : (i1, i64) -> ()
  // CHECK: plan.stack 5 after [4]
  plan.stack 5 label 1
  plan.exit 6
}

// A block from the pool is taken only when the earlier one has gone back.
// CHECK-LABEL: plan.func scheduled @pool
plan.func @pool : (i64) -> () {
  %n = plan.entrance 0 : i64
  plan.kernel 2 (%n) : (i64) -> () {
  ^bb0(%size: i64):
    %t = nn.empty[%size] : tensor<?xf32>
    plan.yield
  }
  // CHECK: plan.kernel 1 after [2] (
  plan.kernel 1 (%n) : (i64) -> () {
  ^bb0(%size: i64):
    %t = nn.empty[%size] : tensor<?xf32>
    plan.yield
  }
  plan.exit 3
}

// CHECK-LABEL: plan.func scheduled @segment
// CHECK: plan.kernel 2 after [1]
// CHECK: plan.exit 3 after [2]
plan.func @segment : (i64) -> () {
  %n = plan.entrance 0 : i64
  plan.merge 4 switch 1 on %n : i64 {
    plan.kernel 2 () : () -> () { plan.yield }
    plan.exit 3
  }
  plan.exit 5
}

// CHECK-LABEL: plan.func scheduled @draws
plan.func @draws : () -> () {
  plan.entrance 0
  plan.kernel 1 () : () -> () {
    %key = ctl.draw
    plan.yield
  }
  // CHECK: plan.kernel 2 after [1] (
  plan.kernel 2 () : () -> () {
    %key = ctl.draw
    plan.yield
  }
  plan.exit 3
}
