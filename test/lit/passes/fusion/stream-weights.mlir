// RUN: eddy-opt %s --stream-weights=cache-bytes=1536 | FileCheck %s
// RUN: eddy-opt %s --stream-weights=cache-bytes=4096 | FileCheck %s --check-prefix=NONE
// RUN: eddy-opt %s --stream-weights=cache-bytes=512 | FileCheck %s --check-prefix=NONE

// The weights have 512 and 2048 bytes. Only a cache that holds some of them, but not all, is spared.
// CHECK:     nn.reduce
// CHECK-NOT: streamed
// CHECK:     nn.yield
// CHECK:     streamed
// NONE-NOT:  streamed
func.func @main(%start: tensor<16xf32>, %go: i1) -> tensor<16xf32> {
  %c8 = arith.constant 8 : i64
  %c16 = arith.constant 16 : i64
  %small = arith.constant dense<0.5> : tensor<16x8xf32>
  %large = arith.constant dense<0.25> : tensor<32x16xf32>
  %end = ctl.while carrying(%start) : tensor<16xf32> {
  ^bb0(%x: tensor<16xf32>):
    ctl.yield %go : i1
  } do {
  ^bb0(%x: tensor<16xf32>):
    %hidden = nn.reduce add over(%c16) : tensor<8xf32> {
    ^bb0(%n: i64, %k: i64):
      %a = nn.extract %x[%k] : tensor<16xf32>
      %w = nn.extract %small[%k, %n] : tensor<16x8xf32>
      %term = arith.mulf %a, %w : f32
      nn.yield %term : f32
    }
    %next = nn.reduce add over(%c8) : tensor<16xf32> {
    ^bb0(%n: i64, %k: i64):
      %a = nn.extract %hidden[%k] : tensor<8xf32>
      %w = nn.extract %large[%k, %n] : tensor<32x16xf32>
      %term = arith.mulf %a, %w : f32
      nn.yield %term : f32
    }
    ctl.yield %next : tensor<16xf32>
  }
  return %end : tensor<16xf32>
}
