// RUN: eddy-opt %s --materialize | FileCheck %s

!T = tensor<4x8xf32>

// CHECK-LABEL: @views
// CHECK-NEXT: %[[ROW:.*]] = nn.view
// CHECK: %[[COLUMN:.*]] = nn.map : tensor<4xf32>
// CHECK: return %[[ROW]], %[[COLUMN]]
func.func @views(%x: !T, %n: i64) -> (tensor<8xf32>, tensor<4xf32>) {
  %row = nn.view %x at affine_map<(j)[s] -> (s, j)> [%n] : !T to tensor<8xf32>
  %column = nn.view %x at affine_map<(i)[s] -> (i, s)> [%n] : !T to tensor<4xf32>
  return %row, %column : tensor<8xf32>, tensor<4xf32>
}

// CHECK-LABEL: @concat
// CHECK: %[[BLANK:.*]] = nn.empty : tensor<4x16xf32>
// CHECK: %[[LEFT:.*]] = nn.scatter %[[BLANK]]
// CHECK: nn.scatter %[[LEFT]]
func.func @concat(%x: !T) -> tensor<4x16xf32> {
  %y = nn.concat %x, %x along 1 : (!T, !T) -> tensor<4x16xf32>
  return %y : tensor<4x16xf32>
}

!Rows = tensor<?x8xf32>

// CHECK-LABEL: @append
// CHECK: } do {
// CHECK-NEXT: ^bb0(%[[ROWS:.*]]: tensor
// CHECK: %[[LONGER:.*]] = nn.grow[%arg2] %[[ROWS]]
// CHECK: nn.scatter %[[LONGER]]
// CHECK-NOT: nn.scatter
func.func @append(%start: !Rows, %x: !T, %total: i64, %more: i1) -> !Rows {
  %y = ctl.while carrying(%start) : !Rows {
  ^bb0(%rows: !Rows):
    ctl.yield %more : i1
  } do {
  ^bb0(%rows: !Rows):
    %longer = nn.concat[%total] %rows, %x along 0 : (!Rows, !T) -> !Rows
    ctl.yield %longer : !Rows
  }
  return %y : !Rows
}
