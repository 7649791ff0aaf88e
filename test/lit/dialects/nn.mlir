// RUN: eddy-opt %s --verify-roundtrip --mlir-print-local-scope | FileCheck %s

!Rows = tensor<?x4xf32>

// CHECK-LABEL: @moving
func.func @moving(%x: !Rows, %n: i64) {
  // CHECK-NEXT: nn.dim %arg0[0] : tensor<?x4xf32>
  %rows = nn.dim %x[0] : !Rows
  // CHECK-NEXT: nn.extract %arg0[%arg1, %arg1] : tensor<?x4xf32>
  %e = nn.extract %x[%n, %n] : !Rows
  // CHECK-NEXT: nn.from_scalars %0, %arg1 : tensor<2xi64>
  %shape = nn.from_scalars %rows, %n : tensor<2xi64>
  // CHECK-NEXT: nn.empty[%arg1] : tensor<?x4xf32>
  %blank = nn.empty[%n] : !Rows
  // CHECK-NEXT: nn.view[%arg1] %arg0 at affine_map<(d0, d1)[s0] -> (d1 * 2 + s0, d0)> [%arg1] : tensor<?x4xf32> to tensor<4x?xf32>
  %v = nn.view[%n] %x at affine_map<(i, j)[s] -> (2 * j + s, i)> [%n] : !Rows to tensor<4x?xf32>
  // CHECK-NEXT: nn.reshape[%arg1] %arg0 : tensor<?x4xf32> to tensor<?xf32>
  %flat = nn.reshape[%n] %x : !Rows to tensor<?xf32>
  // CHECK-NEXT: nn.concat[%arg1] %arg0, %3 along 0 : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  %both = nn.concat[%n] %x, %blank along 0 : (!Rows, !Rows) -> !Rows
  // CHECK-NEXT: nn.grow[%arg1] %arg0 : tensor<?x4xf32> to tensor<?x4xf32>
  %longer = nn.grow[%n] %x : !Rows to !Rows
  return
}

// CHECK-LABEL: @computing
func.func @computing(%x: !Rows, %n: i64, %e: f32) {
  // CHECK: nn.map[%arg1] : tensor<?xf32> {
  // CHECK:   nn.yield %arg2 : f32
  %m = nn.map[%n] : tensor<?xf32> {
  ^bb0(%i: i64):
    nn.yield %e : f32
  }
  // CHECK: nn.reduce[%arg1] max over(%arg1) : tensor<?xf32> {
  // CHECK: } then {
  %r = nn.reduce[%n] max over(%n) : tensor<?xf32> {
  ^bb0(%i: i64, %k: i64):
    nn.yield %e : f32
  } then {
  ^bb0(%i: i64, %most: f32):
    nn.yield %most : f32
  }
  // CHECK: nn.scatter %arg0 over(%arg1) independent 1 : tensor<?x4xf32> {
  // CHECK:   %[[OLD:.*]] = nn.load[%arg3, %arg1] : f32
  // CHECK:   nn.store %[[OLD]] at[%arg3, %arg3] : f32
  %s = nn.scatter %x over(%n) independent 1 : !Rows {
  ^bb0(%i: i64):
    %old = nn.load[%i, %n] : f32
    nn.store %old at[%i, %i] : f32
    nn.yield
  }
  // CHECK: nn.routine[%arg1] "sort"(%arg0, %arg1) : (tensor<?x4xf32>, i64) -> (tensor<?xf32>, tensor<2xi64>)
  %t:2 = nn.routine[%n] "sort"(%x, %n) : (!Rows, i64) -> (tensor<?xf32>, tensor<2xi64>)
  return
}

// CHECK-LABEL: @sequences
func.func @sequences(%x: !Rows, %n: i64) {
  // CHECK-NEXT: nn.sequence_empty : !nn.sequence<f32>
  %none = nn.sequence_empty : !nn.sequence<f32>
  // CHECK-NEXT: nn.sequence_insert %arg0 into %0[%arg1] : tensor<?x4xf32>
  %one = nn.sequence_insert %x into %none[%n] : !Rows
  // CHECK-NEXT: nn.sequence_length %1 : !nn.sequence<f32>
  %length = nn.sequence_length %one : !nn.sequence<f32>
  // CHECK-NEXT: nn.sequence_rank %1[%arg1] : !nn.sequence<f32>
  %rank = nn.sequence_rank %one[%n] : !nn.sequence<f32>
  // CHECK-NEXT: nn.sequence_at %1[%arg1] : tensor<?x4xf32>
  %item = nn.sequence_at %one[%n] : !Rows
  // CHECK-NEXT: nn.sequence_erase %1[%arg1] : !nn.sequence<f32>
  %fewer = nn.sequence_erase %one[%n] : !nn.sequence<f32>
  // CHECK-NEXT: nn.sequence_join %1 along 0 new_axis : tensor<?x?x4xf32>
  %stacked = nn.sequence_join %one along 0 new_axis : tensor<?x?x4xf32>
  return
}
