// RUN: eddy-opt %s --fold-weights --mlir-elide-resource-strings-if-larger=0 | FileCheck %s

!W = tensor<64x32xf32>

// CHECK-LABEL: @transposed_and_joined
// CHECK-NEXT: %[[W:.*]] = arith.constant dense_resource<{{.*}}> : tensor<64x64xf32>
// CHECK-NEXT: return %[[W]]
func.func @transposed_and_joined() -> tensor<64x64xf32> {
  %w = arith.constant dense<1.0> : !W
  %t = nn.view %w at affine_map<(i, j) -> (j, i)> : !W to tensor<32x64xf32>
  %both = nn.concat %t, %t along 0 : (tensor<32x64xf32>, tensor<32x64xf32>) -> tensor<64x64xf32>
  return %both : tensor<64x64xf32>
}

// CHECK-LABEL: @broadcast_or_out_of_range
// CHECK-COUNT-2: nn.view
func.func @broadcast_or_out_of_range() -> (tensor<2x64x32xf32>, !W) {
  %w = arith.constant dense<1.0> : !W
  %wide = nn.view %w at affine_map<(b, i, j) -> (i, j)> : !W to tensor<2x64x32xf32>
  %beyond = nn.view %w at affine_map<(i, j) -> (i + 1, j)> : !W to !W
  return %wide, %beyond : tensor<2x64x32xf32>, !W
}
