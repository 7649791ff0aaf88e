// RUN: eddy-opt %s --split-input-file --schedule-control-arrows --link-labels | FileCheck %s

!Ready = !ctl.partial<() -> i64>

// A tail call is a jump, and a function that is entered once is laid out in its caller.
// CHECK-LABEL: func.func @loop
// CHECK-NOT:  plan.push
// CHECK:      cf.br ^[[HEAD:.*]](%arg0, %arg1 : i1, i64)
// CHECK-NEXT: ^[[HEAD]](%[[MORE:.*]]: i1, %[[N:.*]]: i64):
// CHECK-NEXT:   cf.cond_br %[[MORE]], ^[[AGAIN:.*]], ^
// CHECK:      ^[[AGAIN]]:
// CHECK-NEXT:   plan.tick
// CHECK-NEXT:   cf.br ^[[HEAD]](%[[MORE]], %[[N]] : i1, i64)
// CHECK-NOT:  func
plan.func @loop : (i1, i64) -> i64 {
  %more, %n = plan.entrance 0 : i1, i64
  %leave = plan.gather 1 @done(%n) : (i64) -> !Ready
  %again = plan.gather 2 @loop(%more, %n) : (i1, i64) -> !Ready
  %next = plan.switch 3 (%more of %leave, %again) : (i1, !Ready, !Ready) -> !Ready
  %y = plan.call 4 tail(%next) : (!Ready) -> i64
  plan.exit 5 (%y : i64)
}
plan.func @done : (i64) -> i64 attributes {sym_visibility = "private"} {
  %n = plan.entrance 0 : i64
  plan.exit 1 (%n : i64)
}

// -----

// CHECK-LABEL: func.func @recursive
// CHECK-NEXT:   %[[BASE:.*]] = plan.depth
// CHECK:      ^[[START:.*]](%[[N:.*]]: i64):
// CHECK-NEXT:   plan.push 1 (%[[N]] : i64)
// CHECK-NEXT:   cf.switch %[[N]]
// CHECK:      ^[[RETURN:.*]]: // 2 preds
// CHECK-NEXT:   %[[ID:.*]] = plan.branch_id %[[BASE]]
// CHECK-NEXT:   cf.switch %[[ID]]
// CHECK:          1: ^[[AFTER:.*]]
// CHECK:      ^[[AFTER]]:
// CHECK-NEXT:   plan.pop : i64
// CHECK-NEXT:   cf.br ^[[RETURN]]
// CHECK:        cf.br ^[[START]]
// CHECK:        ctl.fail "index {0} selects none of the branches"(%[[N]])
!Ready = !ctl.partial<() -> ()>
plan.func @recursive : (i64) -> () {
  %n = plan.entrance 0 : i64
  %leave = plan.gather 1 @done() : () -> !Ready
  %again = plan.gather 2 @recursive(%n) : (i64) -> !Ready
  %next = plan.switch 3 (%n of %leave, %again) : (i64, !Ready, !Ready) -> !Ready
  plan.call 4 label 1(%next) : (!Ready) -> ()
  %kept = plan.stack 5 label 1 (%n : i64)
  plan.exit 6
}
plan.func @done : () -> () attributes {sym_visibility = "private"} {
  plan.entrance 0
  plan.exit 1
}

// -----

// A function that is entered from two places stays a function.
// CHECK-LABEL: func.func @twice
// CHECK-COUNT-2: call @fork
// CHECK-LABEL: func.func private @fork
// CHECK:      %[[A:.*]] = plan.slot 0
// CHECK:      %[[B:.*]] = plan.slot 64
// CHECK:      plan.fork costs({{.*}}) {
// CHECK-NEXT:   plan.launch @kernels::@step into %[[A]]
// CHECK:      }, {
// CHECK-NEXT:   plan.launch @kernels::@step into %[[B]]
plan.func @twice : () -> () {
  plan.entrance 0
  plan.call 1 label 1 @fork() : () -> ()
  plan.call 2 tail @fork() : () -> ()
  plan.exit 3
}
plan.func @fork : () -> () attributes {sym_visibility = "private"} {
  plan.entrance 0
  plan.kernel 1 () : () -> () {
    %work = arith.constant 1 : i64
    %t = plan.slot 0 : tensor<f32>
    %u = plan.launch @kernels::@step into %t : tensor<f32> work %work
    plan.yield
  }
  plan.kernel 2 beside 1 () : () -> () {
    %work = arith.constant 1 : i64
    %t = plan.slot 64 : tensor<f32>
    %u = plan.launch @kernels::@step into %t : tensor<f32> work %work
    plan.yield
  }
  plan.exit 3
}
module @kernels {
  func.func @step(%to: !kernel.buffer<f32>) { return }
}

// -----

// With open work, the fork is one arm of a branch.
// CHECK-LABEL: func.func @open
// CHECK:      plan.threads
// CHECK:      cf.cond_br %{{.*}}, ^[[TOGETHER:.*]], ^[[IN_TURN:.*]]
// CHECK-NEXT: ^[[TOGETHER]]:
// CHECK-NEXT:   nn.empty
// CHECK-NEXT:   nn.empty
// CHECK-NEXT:   plan.fork
// CHECK:      ^[[IN_TURN]]:
// CHECK-NEXT:   nn.empty
// CHECK-NEXT:   plan.launch
// CHECK-NEXT:   nn.empty
// CHECK-NEXT:   plan.launch
plan.func @open : (i64) -> () {
  %n = plan.entrance 0 : i64
  plan.kernel 1 (%n) : (i64) -> () {
  ^bb0(%size: i64):
    %t = nn.empty[%size] : tensor<?xf32>
    %u = plan.launch @kernels::@step into %t : tensor<?xf32> work %size
    plan.yield
  }
  plan.kernel 2 beside 1 (%n) : (i64) -> () {
  ^bb0(%size: i64):
    %t = nn.empty[%size] : tensor<?xf32>
    %u = plan.launch @kernels::@step into %t : tensor<?xf32> work %size
    plan.yield
  }
  plan.exit 3
}
module @kernels {
  func.func @step(%to: !kernel.buffer<f32>) { return }
}
