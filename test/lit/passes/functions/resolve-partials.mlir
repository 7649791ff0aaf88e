// RUN: eddy-opt %s --split-input-file --resolve-partials | FileCheck %s

!P = !ctl.partial<(f32) -> f32>

// Partials that are called in plain sight leave no trace.
// CHECK-LABEL: @in_sight
// CHECK-NEXT: ctl.case %arg0
// CHECK-NEXT:   ctl.call @in_sight(%arg0, %arg2, %arg2)
// CHECK:      }, {
// CHECK-NEXT:   ctl.call @in_sight(%arg0, %arg1, %arg2)
// CHECK-NOT:  @apply
func.func @in_sight(%c: i1, %a: f32, %b: f32) -> f32 {
  %p = ctl.partial @in_sight(%c, %b) : (i1, f32) -> !P
  %q = ctl.partial @in_sight(%c, %a) : (i1, f32) -> !P
  %s = ctl.switch %c : i1 of %p, %q : !P
  %y = ctl.call %s(%b) : (!P, f32) -> f32
  return %y : f32
}

// -----

!P = !ctl.partial<(f32) -> f32>
!Ready = !ctl.partial<() -> f32>

// CHECK-LABEL: @make
// CHECK-NEXT: plan.pack 0(%arg0) : (i64)
// CHECK-NEXT: plan.pack 0(%arg1, %arg2) : (!ctl.partial<(f32) -> f32>, f32)
func.func @make(%n: i64, %p: !P, %x: f32) -> (!P, !Ready) {
  %new = ctl.partial @use(%n) : (i64) -> !P
  %further = ctl.partial %p(%x) : (!P, f32) -> !Ready
  return %new, %further : !P, !Ready
}

func.func @use(%n: i64, %x: f32) -> f32 {
  return %x : f32
}

// CHECK-LABEL: @elsewhere
// CHECK-NEXT: ctl.call @apply(%arg0)
func.func @elsewhere(%p: !Ready) -> f32 {
  %y = ctl.call %p() : (!Ready) -> f32
  return %y : f32
}

// CHECK-LABEL: func private @apply(
// CHECK-NEXT: %0 = plan.site %arg0
// CHECK-NEXT: ctl.case %0
// CHECK-NEXT:   %[[BOUND:.*]]:2 = plan.unpack %arg0
// CHECK-NEXT:   ctl.call @[[UNARY:.*]](%[[BOUND]]#0, %[[BOUND]]#1)
// CHECK:      func private @[[UNARY]](
// CHECK:        %[[N:.*]] = plan.unpack %arg0
// CHECK-NEXT:   ctl.call @use(%[[N]], %arg1)
