// RUN: eddy-opt %s --pack-weights --winograd | FileCheck %s

// The epilogue moves into the output transform.
// CHECK-LABEL:    func @rewritten
// CHECK:          %[[WEIGHTS:.*]] = arith.constant {{.*}} : tensor<1x3x3x32x16xf32>
// CHECK:          %[[DECODED:.*]] = kernel.decode %[[WEIGHTS]]
// CHECK:          nn.reduce max {{.*}} : tensor<16x16xi32>
// CHECK:          ctl.case
// CHECK:            nn.reduce add {{.*}} : tensor<14x14x16xf32>
// CHECK:              nn.extract %[[DECODED]]
// CHECK:            ctl.yield
// CHECK:            nn.scatter {{.*}} independent 3 : tensor<4x4x36x32xf32>
// CHECK-COUNT-36:     nn.store
// CHECK:            nn.scatter {{.*}} independent 3 : tensor<36x1x32x16xf32>
// CHECK-COUNT-9:      nn.extract %[[WEIGHTS]]
// CHECK:            nn.reduce add {{.*}} : tensor<4x4x36x16xf32>
// CHECK:            nn.scatter {{.*}} independent 3 : tensor<14x14x16xf32>
// CHECK-COUNT-16:     math.tanh
func.func @rewritten(%image: tensor<16x16x32xf32>) -> tensor<14x14x16xf32> {
  %c3 = arith.constant 3 : i64
  %channels = arith.constant 32 : i64
  %w = arith.constant dense<0.3> : tensor<32x16x3x3xf32>
  %out = nn.reduce add over(%c3, %c3, %channels) : tensor<14x14x16xf32> {
  ^bb0(%y: i64, %x: i64, %o: i64, %i: i64, %j: i64, %c: i64):
    %row = arith.addi %y, %i : i64
    %column = arith.addi %x, %j : i64
    %pixel = nn.extract %image[%row, %column, %c] : tensor<16x16x32xf32>
    %weight = nn.extract %w[%c, %o, %i, %j] : tensor<32x16x3x3xf32>
    %term = arith.mulf %pixel, %weight : f32
    nn.yield %term : f32
  } then {
  ^bb0(%y: i64, %x: i64, %o: i64, %sum: f32):
    %result = math.tanh %sum : f32
    nn.yield %result : f32
  }
  return %out : tensor<14x14x16xf32>
}

// CHECK-LABEL: func @strided
// CHECK-NOT:   nn.scatter
// CHECK:       return
func.func @strided(%image: tensor<29x29x32xf32>) -> tensor<14x14x16xf32> {
  %c2 = arith.constant 2 : i64
  %c3 = arith.constant 3 : i64
  %channels = arith.constant 32 : i64
  %w = arith.constant dense<0.3> : tensor<32x16x3x3xf32>
  %out = nn.reduce add over(%c3, %c3, %channels) : tensor<14x14x16xf32> {
  ^bb0(%y: i64, %x: i64, %o: i64, %i: i64, %j: i64, %c: i64):
    %top = arith.muli %y, %c2 : i64
    %left = arith.muli %x, %c2 : i64
    %row = arith.addi %top, %i : i64
    %column = arith.addi %left, %j : i64
    %pixel = nn.extract %image[%row, %column, %c] : tensor<29x29x32xf32>
    %weight = nn.extract %w[%c, %o, %i, %j] : tensor<32x16x3x3xf32>
    %term = arith.mulf %pixel, %weight : f32
    nn.yield %term : f32
  }
  return %out : tensor<14x14x16xf32>
}

// CHECK-LABEL: func @few_tiles
// CHECK-NOT:   nn.scatter
// CHECK:       return
func.func @few_tiles(%image: tensor<9x9x32xf32>) -> tensor<7x7x16xf32> {
  %c3 = arith.constant 3 : i64
  %channels = arith.constant 32 : i64
  %w = arith.constant dense<0.3> : tensor<32x16x3x3xf32>
  %out = nn.reduce add over(%c3, %c3, %channels) : tensor<7x7x16xf32> {
  ^bb0(%y: i64, %x: i64, %o: i64, %i: i64, %j: i64, %c: i64):
    %row = arith.addi %y, %i : i64
    %column = arith.addi %x, %j : i64
    %pixel = nn.extract %image[%row, %column, %c] : tensor<9x9x32xf32>
    %weight = nn.extract %w[%c, %o, %i, %j] : tensor<32x16x3x3xf32>
    %term = arith.mulf %pixel, %weight : f32
    nn.yield %term : f32
  }
  return %out : tensor<7x7x16xf32>
}

// CHECK-LABEL: func @few_channels
// CHECK-NOT:   nn.scatter
// CHECK:       return
func.func @few_channels(%image: tensor<16x16x4xf32>) -> tensor<14x14x16xf32> {
  %c3 = arith.constant 3 : i64
  %channels = arith.constant 4 : i64
  %w = arith.constant dense<0.3> : tensor<4x16x3x3xf32>
  %out = nn.reduce add over(%c3, %c3, %channels) : tensor<14x14x16xf32> {
  ^bb0(%y: i64, %x: i64, %o: i64, %i: i64, %j: i64, %c: i64):
    %row = arith.addi %y, %i : i64
    %column = arith.addi %x, %j : i64
    %pixel = nn.extract %image[%row, %column, %c] : tensor<16x16x4xf32>
    %weight = nn.extract %w[%c, %o, %i, %j] : tensor<4x16x3x3xf32>
    %term = arith.mulf %pixel, %weight : f32
    nn.yield %term : f32
  }
  return %out : tensor<14x14x16xf32>
}
