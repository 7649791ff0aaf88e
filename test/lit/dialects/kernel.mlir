// RUN: eddy-opt %s --verify-roundtrip | FileCheck %s

!flat = !kernel.buffer<f32>

// CHECK-LABEL: @forms
func.func @forms(%x: !flat, %w: !kernel.buffer<f16>, %n: i64) {
  // CHECK: %0 = kernel.view %arg0 from %arg2 by [%arg2, -1] : !kernel.buffer<f32>
  %plane = kernel.view %x from %n by [%n, -1] : !flat
  // CHECK: kernel.map [%arg2, 4] {
  kernel.map [%n, 4] {
  ^bb0(%i: i64, %j: i64):
    // CHECK: kernel.read %0 : f32
    %e = kernel.read %plane : f32
    // CHECK: kernel.write %{{.*}} to %0 : f32
    kernel.write %e to %plane : f32
    kernel.yield
  }
  // CHECK: kernel.ordered [%arg2] across [4] {
  kernel.ordered [%n] across [4] {
  ^bb0(%i: i64, %j: i64):
    // CHECK: kernel.load %arg0[%{{.*}}] : f32
    %e = kernel.load %x[%i] : f32
    // CHECK: kernel.store %{{.*}} to %arg0[%{{.*}}] : f32
    kernel.store %e to %x[%j] : f32
    kernel.yield
  }
  // CHECK: kernel.reduce [4] add, arg_min over [%arg2] {
  kernel.reduce [4] add, arg_min over [%n] {
  ^bb0(%i: i64, %j: i64):
    %e = kernel.read %plane : f32
    kernel.yield %e, %e : f32, f32
  } then {
  ^bb0(%i: i64, %sum: f32, %place: i64):
    kernel.yield
  }
  // CHECK: kernel.window [%arg2, 4] max_unsigned over [3] {
  // CHECK: } guard {
  // CHECK: } interior {
  // CHECK: } then {
  kernel.window [%n, 4] max_unsigned over [3] {
  ^bb0(%i: i64, %j: i64, %k: i64):
    kernel.yield %k : i64
  } guard {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %inside = arith.cmpi ult, %k, %i : i64
    kernel.yield %inside : i1
  } interior {
  ^bb0(%i: i64, %j: i64, %k: i64):
    kernel.yield %k : i64
  } then {
  ^bb0(%i: i64, %j: i64, %most: i64):
    kernel.yield
  }
  %row = kernel.view %x by [0, 1] : !flat
  %weights = kernel.view %w by [64, 1] : !kernel.buffer<f16>
  // CHECK: kernel.contraction [20] over [64] {{.*}} encoding <f16, panel = 16, group = 2> then {
  kernel.contraction [20] over [64] %row : !kernel.view<f32>, %weights : !kernel.view<f16>
      encoding <f16, panel = 16, group = 2> then {
  ^bb0(%j: i64, %sum: f32):
    kernel.yield
  }
  return
}
