// RUN: eddy-opt %s --place-devices | FileCheck %s

!T = tensor<4xf32>

// CHECK: module attributes {plan.on_gpu}

// What one routine hands to the next stays on the host, and weights are there already.
// CHECK-LABEL: @chain
// CHECK: %[[WEIGHT:.*]] = arith.constant dense
// CHECK: %[[X:.*]] = plan.copy to_host %arg0
// CHECK: %[[A:.*]] = plan.invoke "first"(%[[X]], %[[WEIGHT]] {{.*}} {on_cpu = "the routine 'first' has no device code"}
// CHECK-NOT: plan.copy
// CHECK: %[[PART:.*]] = plan.alias %[[A]]
// CHECK-NOT: plan.copy
// CHECK: %[[B:.*]] = plan.invoke "second"(%[[PART]], %[[X]]
// CHECK: %[[Y:.*]] = plan.copy %[[B]]
// CHECK-NEXT: return %[[Y]]
func.func @chain(%x: !T, %n: i64) -> !T {
  %weight = arith.constant dense<1.0> : !T
  %e = nn.empty : !T
  %a = plan.invoke "first"(%x, %weight : !T, !T) into %e : !T
  %part = plan.alias %a from %n : !T to tensor<2xf32>
  %f = nn.empty : !T
  %b = plan.invoke "second"(%part, %x : tensor<2xf32>, !T) into %f : !T
  return %b : !T
}

// CHECK-LABEL: @on_the_device
// CHECK-NOT: {{plan.copy|on_cpu}}
func.func @on_the_device(%x: !T) -> !T {
  %e = nn.empty : !T
  %a = plan.invoke "top_k_f32"(%x : !T) into %e : !T
  return %a : !T
}
