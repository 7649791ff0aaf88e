// RUN: eddy-opt %s --pack-weights=panel-bits=64 | FileCheck %s

// Three columns make two panels of two, and the last is padded.
// CHECK-LABEL: @panels
// CHECK: %[[W:.*]] = arith.constant dense<{{\[\[\[}}1.0{{.*}}, 2.0{{.*}}], [4.0{{.*}}, 5.0{{.*}}]], {{\[\[}}3.0{{.*}}, 0.0{{.*}}], [6.0{{.*}}, 0.0{{.*}}]]]> : tensor<2x2x2xf32>
// CHECK: %[[COLUMNS:.*]] = kernel.decode %[[W]] <f32, panel = 2> terms 1 : {{.*}} to tensor<4x2xf32>
// CHECK: ^bb0(%{{.*}}: i64, %[[J:.*]]: i64, %[[K:.*]]: i64):
// CHECK:   nn.extract %[[COLUMNS]][%[[J]], %[[K]]]
func.func @panels(%x: tensor<5x2xf32>) -> tensor<5x3xf32> {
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

// CHECK-LABEL: @transposed
// CHECK: %[[W:.*]] = arith.constant dense<{{\[\[}}1, 4], [2, 5], [3, 6]]>
// CHECK: ^bb0(%[[I:.*]]: i64, %[[J:.*]]: i64):
// CHECK:   nn.extract %[[W]][%[[I]], %[[J]]]
func.func @transposed() -> tensor<3x2xi32> {
  %w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %y = nn.map : tensor<3x2xi32> {
  ^bb0(%i: i64, %j: i64):
    %e = nn.extract %w[%j, %i] : tensor<2x3xi32>
    nn.yield %e : i32
  }
  return %y : tensor<3x2xi32>
}

// The column is chosen at run time.
// CHECK-LABEL: @gathered
// CHECK: arith.constant dense<{{\[\[}}1, 2, 3], [4, 5, 6]]>
func.func @gathered(%n: i64) -> tensor<2xi32> {
  %w = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %y = nn.map : tensor<2xi32> {
  ^bb0(%i: i64):
    %e = nn.extract %w[%i, %n] : tensor<2x3xi32>
    nn.yield %e : i32
  }
  return %y : tensor<2xi32>
}
