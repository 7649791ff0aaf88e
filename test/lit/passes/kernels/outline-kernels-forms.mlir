// RUN: eddy-opt %s --split-input-file --pack-weights=panel-bits=64 --outline-kernels | FileCheck %s

// The loops walk both tensors as one.
// CHECK-LABEL: @merged
// CHECK: kernel.view %{{.*}} by [1]
// CHECK: kernel.map [99]
func.func @merged(%x: tensor<33x1x3xf32>) -> tensor<33x1x3xf32> {
  %y = nn.map : tensor<33x1x3xf32> {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %e = nn.extract %x[%i, %j, %k] : tensor<33x1x3xf32>
    %r = arith.negf %e : f32
    nn.yield %r : f32
  }
  return %y : tensor<33x1x3xf32>
}

// -----

// CHECK-LABEL: @running_sums
// CHECK: kernel.ordered [%{{.*}}] across [4]
// CHECK:   kernel.load
// CHECK:   kernel.store
func.func @running_sums(%x: tensor<?x4xf32>, %n: i64) -> tensor<?x4xf32> {
  %c1 = arith.constant 1 : i64
  %c4 = arith.constant 4 : i64
  %y = nn.scatter %x over(%n, %c4) independent 1 : tensor<?x4xf32> {
  ^bb0(%i: i64, %j: i64):
    %next = arith.addi %i, %c1 : i64
    %a = nn.load[%i, %j] : f32
    %b = nn.load[%next, %j] : f32
    %sum = arith.addf %a, %b : f32
    nn.store %sum at[%next, %j] : f32
    nn.yield
  }
  return %y : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @siblings
// CHECK:     plan.launch {{.*}} into %{{.*}}, %{{.*}} : tensor<8xf32>, tensor<8xi64>
// CHECK-NOT: plan.launch
// CHECK:     kernel.reduce [8] max, arg_max over [5]
// CHECK:       %[[X:.*]] = kernel.read
// CHECK-NEXT:  kernel.yield %[[X]], %[[X]]
func.func @siblings(%x: tensor<5x8xf32>) -> (tensor<8xf32>, tensor<8xi64>) {
  %c5 = arith.constant 5 : i64
  %best = nn.reduce max over(%c5) : tensor<8xf32> {
  ^bb0(%j: i64, %i: i64):
    %e = nn.extract %x[%i, %j] : tensor<5x8xf32>
    nn.yield %e : f32
  }
  %row = nn.reduce arg_max over(%c5) : tensor<8xi64> {
  ^bb0(%j: i64, %i: i64):
    %e = nn.extract %x[%i, %j] : tensor<5x8xf32>
    nn.yield %e : f32
  }
  return %best, %row : tensor<8xf32>, tensor<8xi64>
}

// -----

// CHECK-LABEL: @padded_pool
// CHECK:     kernel.window [9, 8] max over [3] {
// CHECK:       scf.if
// CHECK:     } guard {
// CHECK:       %[[INSIDE:.*]] = arith.cmpi ult
// CHECK-NEXT:  kernel.yield %[[INSIDE]]
// CHECK:     } interior {
// CHECK-NOT:   scf.if
// CHECK:     } then {
func.func @padded_pool(%x: tensor<9x8xf32>, %padding: f32) -> tensor<9x8xf32> {
  %c3 = arith.constant 3 : i64
  %c9 = arith.constant 9 : i64
  %y = nn.reduce max over(%c3) : tensor<9x8xf32> {
  ^bb0(%i: i64, %channel: i64, %tap: i64):
    %at = arith.addi %i, %tap : i64
    %inside = arith.cmpi ult, %at, %c9 : i64
    %e = scf.if %inside -> f32 {
      %read = nn.extract %x[%at, %channel] : tensor<9x8xf32>
      scf.yield %read : f32
    } else {
      scf.yield %padding : f32
    }
    nn.yield %e : f32
  }
  return %y : tensor<9x8xf32>
}

// -----

// CHECK-LABEL: @product
// CHECK: %[[X:.*]] = kernel.view %{{.*}} by [2, 0, 1]
// CHECK: %[[W:.*]] = kernel.view %{{.*}} by [0, 2, 1]
// CHECK: kernel.contraction [5, 3] over [2] %[[X]] : {{.*}}, %[[W]] : {{.*}} encoding <f32, panel = 2>
func.func @product(%x: tensor<5x2xf32>) -> tensor<5x3xf32> {
  %c2 = arith.constant 2 : i64
  %w = arith.constant dense<[[1., 2., 3.], [4., 5., 6.]]> : tensor<2x3xf32>
  %y = nn.reduce add over(%c2) : tensor<5x3xf32> {
  ^bb0(%i: i64, %j: i64, %k: i64):
    %a = nn.extract %x[%i, %k] : tensor<5x2xf32>
    %b = nn.extract %w[%k, %j] : tensor<2x3xf32>
    %ab = arith.mulf %a, %b : f32
    nn.yield %ab : f32
  }
  return %y : tensor<5x3xf32>
}
