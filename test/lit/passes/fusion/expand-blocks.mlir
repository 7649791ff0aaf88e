// RUN: eddy-opt %s --expand-blocks | FileCheck %s
// RUN: eddy-opt %s --expand-blocks=levels | FileCheck %s
// RUN: sed 's/block = 16>/block = 16, levels = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 9.1, 9.2, 9.3, 9.4, 9.5, 9.6]>/' %s \
// RUN:   | eddy-opt --expand-blocks=levels | FileCheck %s --check-prefix=ALL

!Stored = tensor<1x2x12xi32>
!Weight = tensor<4x32xf32>

// The product keeps its read, and the map computes its own.
// CHECK: %[[W:.*]] = kernel.decode
// CHECK: nn.reduce
// CHECK:   nn.extract %[[W]]
// CHECK: nn.map
// CHECK:   arith.shrsi
// CHECK:   arith.sitofp

// ALL:     %[[W:.*]] = kernel.decode
// ALL-NOT: nn.extract %[[W]]
func.func @main(%x: tensor<32xf32>, %stored: !Stored) -> (tensor<4xf32>, !Weight) {
  %c32 = arith.constant 32 : i64
  %w = kernel.decode %stored <i4, panel = 4, group = 8, block = 16> terms 1 : !Stored to !Weight
  %y = nn.reduce add over(%c32) : tensor<4xf32> {
  ^bb0(%j: i64, %k: i64):
    %a = nn.extract %x[%k] : tensor<32xf32>
    %b = nn.extract %w[%j, %k] : !Weight
    %ab = arith.mulf %a, %b : f32
    nn.yield %ab : f32
  }
  %all = nn.map : !Weight {
  ^bb0(%j: i64, %k: i64):
    %b = nn.extract %w[%j, %k] : !Weight
    nn.yield %b : f32
  }
  return %y, %all : tensor<4xf32>, !Weight
}
