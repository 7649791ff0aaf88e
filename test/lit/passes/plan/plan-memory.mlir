// RUN: eddy-opt %s --split-input-file --build-plan --plan-memory | FileCheck %s

!T = tensor<20xf32>

// CHECK: plan.arena_bytes = 256
// CHECK-LABEL: @reuse
// CHECK: plan.slot 0
// CHECK: plan.slot 128
// CHECK: plan.slot 0
func.func @reuse() {
  %a = nn.empty : !T
  %b = nn.empty : !T
  %c = plan.invoke "copy"(%a : !T) into %b : !T
  %d = nn.empty : !T
  %e = plan.invoke "copy"(%c : !T) into %d : !T
  return
}

// -----

!T = tensor<20xf32>

// A callee's slots lie above those that its caller still needs.
// CHECK-LABEL: @caller
// CHECK: plan.slot 0
// CHECK-LABEL: @callee
// CHECK: plan.slot 128
func.func @caller(%n: i64) -> f32 {
  %a = nn.empty : !T
  ctl.call @callee() : () -> ()
  %e = nn.extract %a[%n] : !T
  return %e : f32
}
func.func private @callee() {
  %a = nn.empty : !T
  return
}

// -----

!T = tensor<20xf32>
!S = !nn.sequence<f32>

// CHECK: plan.arena_bytes = 0
// CHECK-NOT: plan.slot
func.func @counted(%n: i64, %items: !S) -> (tensor<2xf32>, !S, f32) {
  %dynamic = nn.empty[%n] : tensor<?xf32>
  %huge = nn.empty : tensor<100000000xf32>
  %kept = nn.empty : !T
  %ignored:3 = ctl.call @counted(%n, %items) : (i64, !S) -> (tensor<2xf32>, !S, f32)
  %e = nn.extract %kept[%n] : !T
  %stored = nn.empty : !T
  %longer = nn.sequence_insert %stored into %items[%n] : !T
  %whole = nn.empty : !T
  %returned = plan.alias %whole from %n : !T to tensor<2xf32>
  return %returned, %longer, %e : tensor<2xf32>, !S, f32
}

// -----

!T = tensor<20xf32>

// The actors of a fork reuse their own slots, but not each other's.
// CHECK-LABEL: @fork
// CHECK: plan.slot 0
// CHECK: plan.slot 0
// CHECK: plan.slot 128
// CHECK: plan.slot 0
plan.func @fork : () -> () {
  plan.entrance 0
  plan.kernel 1 () : () -> () {
    %a = nn.empty : !T
    %b = nn.empty : !T
    plan.yield
  }
  plan.kernel 2 beside 1 () : () -> () {
    %c = nn.empty : !T
    plan.yield
  }
  plan.kernel 3 () : () -> () {
    %d = nn.empty : !T
    plan.yield
  }
  plan.exit 4
}
