// RUN: eddy-opt %s --verify-roundtrip | FileCheck %s

!Ready = !ctl.partial<() -> i64>
!T = tensor<4xf32>

// CHECK-LABEL: plan.func scheduled @actors : (i1, i64) -> i64 {
plan.func scheduled @actors : (i1, i64) -> i64 {
  // CHECK: %0:2 = plan.entrance 0 : i1, i64
  %c, %n = plan.entrance 0 : i1, i64
  // CHECK: %1 = plan.merge 4 switch 1 on %0#0 : i1 -> i64 {
  // CHECK:   plan.exit 2 after [1] (%0#1 : i64)
  // CHECK:   plan.exit 3 after [1] unreachable
  %m = plan.merge 4 switch 1 on %c : i1 -> i64 {
    plan.exit 2 after [1] (%n : i64)
  }, {
    plan.exit 3 after [1] unreachable
  }
  // CHECK: %2 = plan.gather 5 @actors(%0#0, %1) : (i1, i64) -> !ctl.partial<() -> i64>
  %p = plan.gather 5 @actors(%c, %m) : (i1, i64) -> !Ready
  // CHECK: %3 = plan.switch 6 (%0#0 of %2, %2) : (i1, {{.*}}) -> !ctl.partial<() -> i64>
  %s = plan.switch 6 (%c of %p, %p) : (i1, !Ready, !Ready) -> !Ready
  // CHECK: %4 = plan.call 7 label 1(%3) : (!ctl.partial<() -> i64>) -> i64
  %a = plan.call 7 label 1(%s) : (!Ready) -> i64
  // CHECK: %5 = plan.stack 8 after [7] label 1 (%0#0 : i1)
  %kept = plan.stack 8 after [7] label 1 (%c : i1)
  // CHECK: %6 = plan.call 9 tail @actors(%5, %4) : (i1, i64) -> i64
  %b = plan.call 9 tail @actors(%kept, %a) : (i1, i64) -> i64
  plan.exit 10 (%b : i64)
}

// CHECK-LABEL: plan.func @steps
plan.func @steps : (i64, f32) -> () {
  %count, %scalar = plan.entrance 0 : i64, f32
  // CHECK: plan.kernel 1 (%0#0, %0#1) : (i64, f32) -> tensor<4xf32> {
  %y = plan.kernel 1 (%count, %scalar) : (i64, f32) -> !T {
  ^bb0(%n: i64, %e: f32):
    // CHECK: %2 = plan.slot 64 : tensor<4xf32>
    %slot = plan.slot 64 : !T
    // CHECK: %3 = plan.fill %arg1, %arg1, %arg1, %arg1 into %2 : tensor<4xf32>
    %full = plan.fill %e, %e, %e, %e into %slot : !T
    // CHECK: %4 = plan.launch @kernels::@k(%arg0 : i64) into %3 : tensor<4xf32> work %arg0 parallel
    %done = plan.launch @kernels::@k(%n : i64) into %full : !T work %n parallel
    // CHECK: %5 = plan.invoke "sort"(%arg0 : i64) into %4 : tensor<4xf32>
    %sorted = plan.invoke "sort"(%n : i64) into %done : !T
    // CHECK: plan.alias[%arg0] %5 from %arg0 : tensor<4xf32> to tensor<?xf32>
    %part = plan.alias[%n] %sorted from %n : !T to tensor<?xf32>
    // CHECK: %7 = plan.pack 3(%arg0) : (i64) -> !ctl.partial<() -> i64>
    %p = plan.pack 3(%n) : (i64) -> !Ready
    // CHECK: plan.site %7 : !ctl.partial<() -> i64>
    %site = plan.site %p : !Ready
    // CHECK: plan.unpack %7 : (!ctl.partial<() -> i64>) -> i64
    %bound = plan.unpack %p : (!Ready) -> i64
    // CHECK: plan.yield %5 : tensor<4xf32>
    plan.yield %sorted : !T
  }
  plan.kernel 2 () : () -> () { plan.yield }
  // CHECK: plan.kernel 3 beside 2 () : () -> () {
  plan.kernel 3 beside 2 () : () -> () { plan.yield }
  plan.exit 4
}

// CHECK-LABEL: @linked
func.func @linked(%x: !T) {
  // CHECK: plan.retain %arg0 : tensor<4xf32>
  plan.retain %x : !T
  // CHECK: plan.tick
  plan.tick
  // CHECK: %0 = plan.depth
  %base = plan.depth
  // CHECK: plan.push 1 (%arg0 : tensor<4xf32>)
  plan.push 1 (%x : !T)
  // CHECK: plan.branch_id %0
  %id = plan.branch_id %base
  // CHECK: %2 = plan.pop : tensor<4xf32>
  %kept = plan.pop : !T
  // CHECK: plan.release %2 : tensor<4xf32>
  plan.release %kept : !T
  // CHECK: %3 = plan.threads
  %threads = plan.threads
  // CHECK: plan.fork costs(%0, %3) {
  // CHECK: }, {
  plan.fork costs(%base, %threads) { plan.yield }, { plan.yield }
  return
}

module @kernels {
  func.func @k(%to: !kernel.buffer<f32>, %n: i64) { return }
}
