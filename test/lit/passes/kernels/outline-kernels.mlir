// RUN: eddy-opt %s --outline-kernels | FileCheck %s

!T = tensor<8xf32>

// CHECK-LABEL: @shared
// CHECK: %[[FIRST:.*]] = nn.empty
// CHECK: %[[Y:.*]] = plan.launch @kernels::@[[EXP:.*]](%arg0 : tensor<8xf32>) into %[[FIRST]] : tensor<8xf32> work %c{{[0-9]+}}_i64{{$}}
// CHECK: %[[SECOND:.*]] = nn.empty
// CHECK: plan.launch @kernels::@[[EXP]](%[[Y]] : tensor<8xf32>) into %[[SECOND]]
func.func @shared(%x: !T) -> !T {
  %y = nn.map : !T {
  ^bb0(%i: i64):
    %e = nn.extract %x[%i] : !T
    %r = math.exp %e : f32
    nn.yield %r : f32
  }
  %z = nn.map : !T {
  ^bb0(%i: i64):
    %e = nn.extract %y[%i] : !T
    %r = math.exp %e : f32
    nn.yield %r : f32
  }
  return %z : !T
}

// CHECK-LABEL: @any_size
// CHECK: plan.launch {{.*}} parallel
func.func @any_size(%n: i64) -> tensor<?xi64> {
  %y = nn.map[%n] : tensor<?xi64> {
  ^bb0(%i: i64):
    nn.yield %i : i64
  }
  return %y : tensor<?xi64>
}

// Something else may hold an argument, so it is made unique first.
// CHECK-LABEL: @update
// CHECK: %[[OWN:.*]] = nn.grow %arg0
// CHECK: plan.launch {{.*}} into %[[OWN]]
func.func @update(%x: !T, %value: f32, %n: i64) -> !T {
  %y = nn.scatter %x over() independent 0 : !T {
    nn.store %value at[%n] : f32
    nn.yield
  }
  return %y : !T
}

// CHECK-LABEL: @without_kernels
// CHECK: plan.alias %arg0 from %c4
// CHECK: plan.fill %arg1 into
// CHECK: plan.invoke "sort"(%arg0 : tensor<8xf32>) into
// CHECK: nn.extract %arg0[%arg1]
func.func @without_kernels(%x: !T, %n: i64) -> (tensor<4xf32>, tensor<i64>, !T, f32) {
  %half = nn.view %x at affine_map<(i) -> (i + 4)> : !T to tensor<4xf32>
  %scalar = nn.from_scalars %n : tensor<i64>
  %sorted = nn.routine "sort"(%x) : (!T) -> !T
  %e = nn.extract %x[%n] : !T
  return %half, %scalar, %sorted, %e : tensor<4xf32>, tensor<i64>, !T, f32
}

// CHECK-LABEL: module @kernels
// CHECK: func.func @[[EXP]]
// CHECK:   kernel.map [8]
// CHECK:     math.exp
// CHECK-NOT: math.exp
