// RUN: eddy-opt %s --place-counts | FileCheck %s

!T = tensor<4xf32>

// Reading an alias keeps its root alive.
// CHECK-LABEL: @last_use
// CHECK-NEXT: plan.release %arg0
// CHECK-NEXT: plan.alias
// CHECK-NEXT: nn.extract
// CHECK-NEXT: plan.release %arg1
// CHECK-NEXT: return
func.func @last_use(%unused: !T, %x: !T, %n: i64) -> f32 {
  %part = plan.alias %x from %n : !T to tensor<f32>
  %e = nn.extract %part[] : tensor<f32>
  return %e : f32
}

// CHECK-LABEL: @kept_three_times
// CHECK-NEXT: plan.retain %arg0
// CHECK-NEXT: nn.grow
// CHECK-NEXT: plan.retain %arg0
// CHECK-NEXT: return
func.func @kept_three_times(%x: !T) -> (!T, !T, !T) {
  %copy = nn.grow %x : !T to !T
  return %copy, %x, %x : !T, !T, !T
}

// CHECK-LABEL: @edges
// CHECK:      ^bb1:
// CHECK-NEXT:   plan.release %arg2
// CHECK-NEXT:   return %arg1
// CHECK:      ^bb2:
// CHECK-NOT:    plan.release
// CHECK:        ctl.fail
func.func @edges(%c: i1, %x: !T, %y: !T) -> !T {
  cf.cond_br %c, ^first, ^second
^first:
  return %x : !T
^second:
  %n = arith.constant 0 : i64
  %e = nn.extract %y[%n] : !T
  ctl.fail "a failure frees everything"
}

// A carried value, a slot and a constant are never counted.
// CHECK-LABEL: @uncounted
// CHECK-NOT: plan.re
func.func @uncounted(%more: i1, %x: !T) -> (!T, !T) {
  %w = arith.constant dense<1.0> : !T
  cf.br ^head(%x : !T)
^head(%v: !T):
  cf.cond_br %more, ^body, ^done
^body:
  %scratch = plan.slot 0 : !T
  %own = nn.grow %v : !T to !T
  %next = plan.invoke "update"(%w, %scratch : !T, !T) into %own : !T
  cf.br ^head(%next : !T)
^done:
  return %v, %w : !T, !T
}
