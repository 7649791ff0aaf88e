// RUN: eddy-opt %s --fuse | FileCheck %s

!T = tensor<64xf32>

// CHECK-LABEL: @producer_and_epilogue
// CHECK-NOT:  nn.map
// CHECK:      nn.reduce
// CHECK:        math.exp
// CHECK:      } then {
// CHECK:        math.log
// CHECK-NOT:  nn.map
func.func @producer_and_epilogue(%x: tensor<64x8xf32>) -> !T {
  %c8 = arith.constant 8 : i64
  %exp = nn.map : tensor<64x8xf32> {
  ^bb0(%i: i64, %j: i64):
    %e = nn.extract %x[%i, %j] : tensor<64x8xf32>
    %r = math.exp %e : f32
    nn.yield %r : f32
  }
  %sum = nn.reduce add over(%c8) : !T {
  ^bb0(%i: i64, %j: i64):
    %e = nn.extract %exp[%i, %j] : tensor<64x8xf32>
    nn.yield %e : f32
  }
  %log = nn.map : !T {
  ^bb0(%i: i64):
    %e = nn.extract %sum[%i] : !T
    %r = math.log %e : f32
    nn.yield %r : f32
  }
  return %log : !T
}

// CHECK-LABEL: @would_repeat_work
// CHECK-COUNT-2: nn.map
func.func @would_repeat_work(%x: !T) -> tensor<8x64xf32> {
  %exp = nn.map : !T {
  ^bb0(%i: i64):
    %e = nn.extract %x[%i] : !T
    %r = math.exp %e : f32
    nn.yield %r : f32
  }
  %rows = nn.map : tensor<8x64xf32> {
  ^bb0(%row: i64, %i: i64):
    %e = nn.extract %exp[%i] : !T
    nn.yield %e : f32
  }
  return %rows : tensor<8x64xf32>
}

// CHECK-LABEL: @not_into_a_loop
// CHECK: math.exp
// CHECK: ctl.while
// CHECK-NOT: math.exp
func.func @not_into_a_loop(%x: !T, %start: f32, %n: i64, %more: i1) -> f32 {
  %exp = nn.map : !T {
  ^bb0(%i: i64):
    %e = nn.extract %x[%i] : !T
    %r = math.exp %e : f32
    nn.yield %r : f32
  }
  %y = ctl.while carrying(%start) : f32 {
  ^bb0(%v: f32):
    ctl.yield %more : i1
  } do {
  ^bb0(%v: f32):
    %e = nn.extract %exp[%n] : !T
    ctl.yield %e : f32
  }
  return %y : f32
}

// CHECK-LABEL: @not_past_an_update
// CHECK: math.exp
// CHECK: nn.scatter
// CHECK-NOT: math.exp
func.func @not_past_an_update(%x: !T, %value: f32, %n: i64) -> (!T, f32) {
  %exp = nn.map : !T {
  ^bb0(%i: i64):
    %e = nn.extract %x[%i] : !T
    %r = math.exp %e : f32
    nn.yield %r : f32
  }
  %changed = nn.scatter %x over() independent 0 : !T {
    nn.store %value at[%n] : f32
    nn.yield
  }
  %e = nn.extract %exp[%n] : !T
  return %changed, %e : !T, f32
}
