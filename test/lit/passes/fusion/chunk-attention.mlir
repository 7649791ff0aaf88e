// RUN: eddy-opt %s --chunk-attention | FileCheck %s

// A dynamic length is tested at run time, and short ones take the original ops.
// CHECK-LABEL: func @dynamic
// CHECK:       ctl.case
// CHECK:         nn.reduce{{.*}} : tensor<4x?x?xf32>
// CHECK:       }, {
// CHECK:         ctl.for
// CHECK:           ctl.for
// CHECK:             nn.reduce{{.*}} : tensor<?x?xf32>
// CHECK:             nn.map{{.*}} : tensor<?x?xf32>
// CHECK:             nn.reduce{{.*}} : tensor<?x8xf32>
// CHECK:             nn.scatter
func.func @dynamic(%x: tensor<4x?x8xf32>) -> tensor<?x4x8xf32> {
  %c8 = arith.constant 8 : i64
  %n = nn.dim %x[1] : tensor<4x?x8xf32>
  %scores = nn.reduce[%n, %n] add over(%c8) : tensor<4x?x?xf32> {
  ^bb0(%h: i64, %i: i64, %j: i64, %d: i64):
    %q = nn.extract %x[%h, %i, %d] : tensor<4x?x8xf32>
    %k = nn.extract %x[%h, %j, %d] : tensor<4x?x8xf32>
    %term = arith.mulf %q, %k : f32
    nn.yield %term : f32
  }
  %shares = nn.map[%n, %n] : tensor<4x?x?xf32> {
  ^bb0(%h: i64, %i: i64, %j: i64):
    %score = nn.extract %scores[%h, %i, %j] : tensor<4x?x?xf32>
    %share = math.exp %score : f32
    nn.yield %share : f32
  }
  %y = nn.reduce[%n] add over(%n) : tensor<?x4x8xf32> {
  ^bb0(%i: i64, %h: i64, %d: i64, %j: i64):
    %share = nn.extract %shares[%h, %i, %j] : tensor<4x?x?xf32>
    %v = nn.extract %x[%h, %j, %d] : tensor<4x?x8xf32>
    %term = arith.mulf %share, %v : f32
    nn.yield %term : f32
  }
  return %y : tensor<?x4x8xf32>
}

// Scores that are also a result must exist whole.
// CHECK-LABEL: func @escaping
// CHECK-NOT:   ctl.for
// CHECK:       return
func.func @escaping(%x: tensor<2048x8xf32>) -> (tensor<2048x8xf32>, tensor<2048x2048xf32>) {
  %c8 = arith.constant 8 : i64
  %n = arith.constant 2048 : i64
  %scores = nn.reduce add over(%c8) : tensor<2048x2048xf32> {
  ^bb0(%i: i64, %j: i64, %d: i64):
    %q = nn.extract %x[%i, %d] : tensor<2048x8xf32>
    %k = nn.extract %x[%j, %d] : tensor<2048x8xf32>
    %term = arith.mulf %q, %k : f32
    nn.yield %term : f32
  }
  %y = nn.reduce add over(%n) : tensor<2048x8xf32> {
  ^bb0(%i: i64, %d: i64, %j: i64):
    %score = nn.extract %scores[%i, %j] : tensor<2048x2048xf32>
    %v = nn.extract %x[%j, %d] : tensor<2048x8xf32>
    %term = arith.mulf %score, %v : f32
    nn.yield %term : f32
  }
  return %y, %scores : tensor<2048x8xf32>, tensor<2048x2048xf32>
}
