// RUN: eddy-opt %s --shuffle-actors=seed=1 | FileCheck %s --check-prefixes=CHECK,ONE
// RUN: eddy-opt %s --shuffle-actors=seed=2 | FileCheck %s --check-prefixes=CHECK,TWO

// Actor 3 has no place of its own, but 1 stays before 2 and all of them before 4.
// CHECK: plan.entrance
// ONE:   plan.kernel 1
// ONE:   plan.kernel 3
// ONE:   plan.kernel 2
// TWO:   plan.kernel 3
// TWO:   plan.kernel 1
// TWO:   plan.kernel 2
// CHECK: plan.kernel 4
// CHECK: plan.exit
plan.func scheduled @main : () -> () {
  plan.entrance 0
  plan.kernel 1 after [0] () : () -> () { plan.yield }
  plan.kernel 2 after [1] () : () -> () { plan.yield }
  plan.kernel 3 after [0] beside () : () -> () { plan.yield }
  plan.kernel 4 after [2, 3] () : () -> () { plan.yield }
  plan.exit 5 after [4]
}
