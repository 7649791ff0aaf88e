// RUN: eddy-opt %s --link-labels | FileCheck %s
// RUN: sed 's/kernel 1 after \[3\]/kernel 1 after [0]/; s/after \[1, 2\]/after [1, 2, 3]/' %s \
// RUN:   | eddy-opt --link-labels | FileCheck %s --check-prefix=FREE
// RUN: seq 16 | xargs -I SEED sh -c \
// RUN:   'eddy-opt %s --link-labels="shuffle seed=SEED" | grep -o "constant [123]" | xargs' \
// RUN:   | sort -u | FileCheck %s --check-prefix=SHUFFLED
// RUN: sed 's/func scheduled/func/' %s | not eddy-opt --link-labels 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNSCHEDULED

// The arrows decide, then the numbers, and never the order of the list.
// CHECK: constant 2
// CHECK: constant 3
// CHECK: constant 1

// FREE: constant 1
// FREE: constant 2
// FREE: constant 3

// SHUFFLED:      constant 2 constant 3 constant 1
// SHUFFLED-NEXT: constant 3 constant 1 constant 2
// SHUFFLED-NEXT: constant 3 constant 2 constant 1
// SHUFFLED-NOT:  constant

// UNSCHEDULED: cannot link a function whose control arrows are not scheduled
plan.func scheduled @main : () -> () {
  plan.entrance 0
  plan.kernel 3 after [0] () : () -> () {
    %mark = arith.constant 3 : i64
    plan.yield
  }
  plan.kernel 1 after [3] () : () -> () {
    %mark = arith.constant 1 : i64
    plan.yield
  }
  plan.kernel 2 after [0] () : () -> () {
    %mark = arith.constant 2 : i64
    plan.yield
  }
  plan.exit 4 after [1, 2]
}
