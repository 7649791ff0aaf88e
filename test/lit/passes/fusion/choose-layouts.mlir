// RUN: eddy-opt %s --choose-layouts --mlir-print-local-scope | FileCheck %s

!Image = tensor<1x3x50xf32>
!Filters = tensor<2x3xf32>
!Maps = tensor<1x2x50xf32>

// A convolution becomes channels-last, and so does the activation after it.
// CHECK-LABEL: @channels_last
// CHECK: nn.reduce add over(%{{.*}}) : tensor<50x2xf32>
// CHECK: %[[Y:.*]] = nn.map : tensor<50x2xf32>
// CHECK: nn.view %[[Y]] at affine_map<(d0, d1, d2) -> (d2, d1)> : tensor<50x2xf32> to tensor<1x2x50xf32>
func.func @channels_last(%x: !Image) -> !Maps {
  %c3 = arith.constant 3 : i64
  %w = arith.constant dense<[[1., 2., 3.], [4., 5., 6.]]> : !Filters
  %conv = nn.reduce add over(%c3) : !Maps {
  ^bb0(%n: i64, %f: i64, %p: i64, %c: i64):
    %a = nn.extract %x[%n, %c, %p] : !Image
    %b = nn.extract %w[%f, %c] : !Filters
    %ab = arith.mulf %a, %b : f32
    nn.yield %ab : f32
  }
  %y = nn.map : !Maps {
  ^bb0(%n: i64, %f: i64, %p: i64):
    %e = nn.extract %conv[%n, %f, %p] : !Maps
    %t = math.tanh %e : f32
    nn.yield %t : f32
  }
  return %y : !Maps
}

// CHECK-LABEL: @already_in_order
// CHECK-NEXT: nn.map : tensor<2x3xf32>
// CHECK-NOT: nn.view
func.func @already_in_order(%x: !Filters) -> !Filters {
  %y = nn.map : !Filters {
  ^bb0(%i: i64, %j: i64):
    %e = nn.extract %x[%i, %j] : !Filters
    nn.yield %e : f32
  }
  return %y : !Filters
}

!Cache = tensor<2x?x4xf32>

// CHECK-LABEL: @growing_axis_outermost
// CHECK: ctl.while carrying(%{{.*}}) : tensor<?x2x4xf32>
// CHECK:   nn.concat{{.*}} along 0
func.func @growing_axis_outermost(%past: !Cache, %new: tensor<2x1x4xf32>, %more: i1) -> !Cache {
  %c1 = arith.constant 1 : i64
  %y = ctl.while carrying(%past) : !Cache {
  ^bb0(%cache: !Cache):
    ctl.yield %more : i1
  } do {
  ^bb0(%cache: !Cache):
    %n = nn.dim %cache[1] : !Cache
    %total = arith.addi %n, %c1 : i64
    %longer = nn.concat[%total] %cache, %new along 1 : (!Cache, tensor<2x1x4xf32>) -> !Cache
    ctl.yield %longer : !Cache
  }
  return %y : !Cache
}

// CHECK-LABEL: @through_tables
// CHECK: nn.map : tensor<50x3xf32>
// CHECK: nn.map : tensor<70x3xf32>
func.func @through_tables(%x: tensor<50x3xf32>, %table: tensor<70xi64>) -> tensor<3x70xf32> {
  %image = nn.map : tensor<3x50xf32> {
  ^bb0(%c: i64, %i: i64):
    %e = nn.extract %x[%i, %c] : tensor<50x3xf32>
    nn.yield %e : f32
  }
  %y = nn.map : tensor<3x70xf32> {
  ^bb0(%c: i64, %i: i64):
    %at = nn.extract %table[%i] : tensor<70xi64>
    %e = nn.extract %image[%c, %at] : tensor<3x50xf32>
    nn.yield %e : f32
  }
  return %y : tensor<3x70xf32>
}
