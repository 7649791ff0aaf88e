// RUN: eddy-opt %s --batch-projections | FileCheck %s

!Rows = tensor<?x8xf32>
!Row = tensor<8xf32>

// CHECK-LABEL: @projection
// CHECK: ctl.for %c0_i64 to %arg0 step %c96_i64
// CHECK:   %[[BATCH:.*]] = nn.reduce[%{{.*}}] add over(%{{.*}}) : tensor<?x8xf32>
// CHECK:   ctl.for
// CHECK-NOT: nn.reduce
// CHECK:     nn.view %[[BATCH]]
func.func @projection(%n: i64, %x: !Rows, %start: !Row) -> !Row {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %w = arith.constant dense<1.0> : tensor<8x8xf32>
  %y = ctl.for %c0 to %n step %c1 carrying(%start) : !Row {
  ^bb0(%t: i64, %last: !Row):
    %p = nn.reduce add over(%c8) : !Row {
    ^bb0(%j: i64, %k: i64):
      %a = nn.extract %x[%t, %k] : !Rows
      %b = nn.extract %w[%k, %j] : tensor<8x8xf32>
      %ab = arith.mulf %a, %b : f32
      nn.yield %ab : f32
    }
    ctl.continue with %p : !Row
  }
  return %y : !Row
}

// The first loop may end early, and the second multiplies what it carries.
// CHECK-LABEL: @left_alone
// CHECK-NOT: tensor<?x8xf32> {
// CHECK-COUNT-2: ctl.for
// CHECK-NOT: ctl.for
func.func @left_alone(%n: i64, %x: !Rows, %start: !Row, %more: i1) -> !Row {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c8 = arith.constant 8 : i64
  %w = arith.constant dense<1.0> : tensor<8x8xf32>
  %y = ctl.for %c0 to %n step %c1 carrying(%start) : !Row {
  ^bb0(%t: i64, %last: !Row):
    %p = nn.reduce add over(%c8) : !Row {
    ^bb0(%j: i64, %k: i64):
      %a = nn.extract %x[%t, %k] : !Rows
      %b = nn.extract %w[%k, %j] : tensor<8x8xf32>
      %ab = arith.mulf %a, %b : f32
      nn.yield %ab : f32
    }
    ctl.continue if %more with %p : !Row
  }
  %z = ctl.for %c0 to %n step %c1 carrying(%y) : !Row {
  ^bb0(%t: i64, %last: !Row):
    %p = nn.reduce add over(%c8) : !Row {
    ^bb0(%j: i64, %k: i64):
      %a = nn.extract %last[%k] : !Row
      %b = nn.extract %w[%k, %j] : tensor<8x8xf32>
      %ab = arith.mulf %a, %b : f32
      nn.yield %ab : f32
    }
    ctl.continue with %p : !Row
  }
  return %z : !Row
}
