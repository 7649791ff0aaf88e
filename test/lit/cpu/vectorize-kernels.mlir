// RUN: eddy-opt %s --vectorize-kernels='triple=x86_64 cpu=haswell' --cse | FileCheck %s

#line = affine_map<(i) -> (i)>
#plane = affine_map<(i, j) -> (i, j)>
#rows = affine_map<(i, j) -> (i)>
!flat = memref<?xf32>

// Contiguous dimensions become one loop, and a static tail is a shorter vector.
// CHECK-LABEL: func @merged(%{{.*}}: !llvm.ptr {llvm.noalias}, %{{.*}}: !llvm.ptr {llvm.noalias})
// CHECK:       scf.for
// CHECK-NOT:   scf.for
// CHECK:         arith.negf {{.*}} : vector<16xf32>
// CHECK-NOT:   scf.for
// CHECK:       arith.negf {{.*}} : vector<3xf32>
func.func @merged(%in: !flat, %out: !flat) {
  %a = memref.reinterpret_cast %in to offset: [0], sizes: [33, 3], strides: [3, 1] : !flat to memref<33x3xf32>
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [33, 3], strides: [3, 1] : !flat to memref<33x3xf32>
  linalg.generic {indexing_maps = [#plane, #plane], iterator_types = ["parallel", "parallel"]}
      ins(%a : memref<33x3xf32>) outs(%b : memref<33x3xf32>) {
  ^bb0(%x: f32, %unused: f32):
    %y = arith.negf %x : f32
    linalg.yield %y : f32
  }
  return
}

// A parallel kernel takes its share, and a length known only at run time ends in a mask.
// CHECK-LABEL: func @shared
// CHECK-SAME:  %{{.*}}: index, %{{.*}}: i64, %[[PARTS:.*]]: i64)
// CHECK:       arith.divui %{{.*}}, %[[PARTS]]
// CHECK:       llvm.store {{.*}} : vector<8xf32>
// CHECK:       llvm.intr.masked.store
func.func @shared(%out: !flat, %value: f32, %n: index) attributes {parallel} {
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [%n], strides: [1] : !flat to !flat
  linalg.generic {indexing_maps = [#line], iterator_types = ["parallel"]} outs(%b : !flat) {
  ^bb0(%unused: f32):
    linalg.yield %value : f32
  }
  return
}

// A condition on the row stays a branch, and an index that grows by one is a vector load.
// CHECK-LABEL: func @padded_rows
// CHECK:       scf.if %{{.*}} -> (vector<16xf32>)
// CHECK-NOT:     masked
// CHECK:         llvm.load {{.*}} -> vector<16xf32>
func.func @padded_rows(%in: !flat, %out: !flat, %rows: index, %padding: f32) {
  %width = arith.constant 16 : index
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [9, 16], strides: [16, 1] : !flat to memref<9x16xf32>
  linalg.generic {indexing_maps = [#plane], iterator_types = ["parallel", "parallel"]} outs(%b : memref<9x16xf32>) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %inside = arith.cmpi ult, %i, %rows : index
    %y = scf.if %inside -> f32 {
      %row = arith.muli %i, %width : index
      %at = arith.addi %row, %j : index
      %x = memref.load %in[%at] : !flat
      scf.yield %x : f32
    } else {
      scf.yield %padding : f32
    }
    linalg.yield %y : f32
  }
  return
}

// A condition on the column masks the load.
// CHECK-LABEL: func @padded_columns
// CHECK:       %[[INSIDE:.*]] = arith.cmpi ult, {{.*}} : vector<16xindex>
// CHECK:       llvm.intr.masked.load %{{.*}}, %[[INSIDE]]
// CHECK:       arith.select %[[INSIDE]]
func.func @padded_columns(%in: !flat, %out: !flat, %columns: index, %padding: f32) {
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [64], strides: [1] : !flat to memref<64xf32>
  linalg.generic {indexing_maps = [#line], iterator_types = ["parallel"]} outs(%b : memref<64xf32>) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %inside = arith.cmpi ult, %i, %columns : index
    %y = scf.if %inside -> f32 {
      %x = memref.load %in[%i] : !flat
      scf.yield %x : f32
    } else {
      scf.yield %padding : f32
    }
    linalg.yield %y : f32
  }
  return
}

// Lanes cannot follow loops of different lengths together.
// CHECK-LABEL: func @divergent
// CHECK-NOT:   vector<
// CHECK:       return
func.func @divergent(%out: !flat, %step: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [64], strides: [1] : !flat to memref<64xf32>
  linalg.generic {indexing_maps = [#line], iterator_types = ["parallel"]} outs(%b : memref<64xf32>) {
  ^bb0(%unused: f32):
    %i = linalg.index 0 : index
    %y = scf.for %k = %c0 to %i step %c1 iter_args(%x = %step) -> f32 {
      %next = arith.mulf %x, %step : f32
      scf.yield %next : f32
    }
    linalg.yield %y : f32
  }
  return
}

// Contiguous terms are summed in four registers, and only the result is stored.
// CHECK-LABEL: func @row_sums
// CHECK:       scf.for {{.*}} -> (vector<8xf32>, vector<8xf32>, vector<8xf32>, vector<8xf32>)
// CHECK-NOT:     llvm.store
// CHECK:       %[[ROOT:.*]] = math.sqrt %{{.*}} : f32
// CHECK:       llvm.store %[[ROOT]]
func.func @row_sums(%in: !flat, %out: !flat) {
  %zero = arith.constant 0.0 : f32
  %a = memref.reinterpret_cast %in to offset: [0], sizes: [64, 256], strides: [256, 1] : !flat to memref<64x256xf32>
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [64], strides: [1] : !flat to memref<64xf32>
  linalg.fill ins(%zero : f32) outs(%b : memref<64xf32>)
  linalg.generic {indexing_maps = [#plane, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%a : memref<64x256xf32>) outs(%b : memref<64xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %sum, %x : f32
    linalg.yield %next : f32
  }
  linalg.generic {indexing_maps = [#line], iterator_types = ["parallel"]} outs(%b : memref<64xf32>) {
  ^bb0(%sum: f32):
    %root = math.sqrt %sum : f32
    linalg.yield %root : f32
  }
  return
}

// With contiguous results instead, each lane keeps its own sum.
// CHECK-LABEL: func @column_sums
// CHECK:       %[[SUMS:.*]] = scf.for {{.*}} -> (vector<32xf32>)
// CHECK:       llvm.store %[[SUMS]]
!transposed = memref<64x256xf32, strided<[1, 64]>>
func.func @column_sums(%in: !flat, %out: !flat) {
  %zero = arith.constant 0.0 : f32
  %a = memref.reinterpret_cast %in to offset: [0], sizes: [64, 256], strides: [1, 64] : !flat to !transposed
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [64], strides: [1] : !flat to memref<64xf32>
  linalg.fill ins(%zero : f32) outs(%b : memref<64xf32>)
  linalg.generic {indexing_maps = [#plane, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%a : !transposed) outs(%b : memref<64xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %next = arith.addf %sum, %x : f32
    linalg.yield %next : f32
  }
  return
}

// Rows of unknown length are summed with the lanes along them, however dear the epilogue is.
// CHECK-LABEL: func @sums_of_rows
// CHECK-NOT:   vector.from_elements
// CHECK:       math.sqrt {{.*}} : f32
func.func @sums_of_rows(%in: !flat, %out: !flat, %n: index) {
  %zero = arith.constant 0.0 : f32
  %a = memref.reinterpret_cast %in to offset: [0], sizes: [64, %n], strides: [%n, 1] : !flat to memref<64x?xf32>
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [64], strides: [1] : !flat to memref<64xf32>
  linalg.fill ins(%zero : f32) outs(%b : memref<64xf32>)
  linalg.generic {indexing_maps = [#plane, #rows], iterator_types = ["parallel", "reduction"]}
      ins(%a : memref<64x?xf32>) outs(%b : memref<64xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %y = arith.addf %sum, %x : f32
    linalg.yield %y : f32
  }
  linalg.generic {indexing_maps = [#line], iterator_types = ["parallel"]} outs(%b : memref<64xf32>) {
  ^bb0(%sum: f32):
    %root = math.sqrt %sum : f32
    %y = arith.divf %sum, %root : f32
    linalg.yield %y : f32
  }
  return
}

// Eight rows are a tile of six and a tile of two.
// CHECK-LABEL: func @product
// CHECK:       call @[[SIX:eddy.tile.f32.f32xf32.6x[.0-9n]*]](
// CHECK:       call @eddy.tile.f32.f32xf32.2x
// CHECK:       func @[[SIX]](
// CHECK:         scf.for {{.*}} -> (i64, !llvm.ptr, !llvm.ptr{{(, vector<8xf32>){12}\)}}
#left = affine_map<(m, n, k) -> (m, n, k)>
#packed = affine_map<(m, n, k) -> (n floordiv 16, k, n mod 16)>
#result = affine_map<(m, n, k) -> (m, n)>
!left = memref<8x20x64xf32, strided<[64, 0, 1]>>
func.func @product(%in: !flat, %weights: !flat, %out: !flat) {
  %zero = arith.constant 0.0 : f32
  %a = memref.reinterpret_cast %in to offset: [0], sizes: [8, 20, 64], strides: [64, 0, 1] : !flat to !left
  %b = memref.reinterpret_cast %weights to offset: [0], sizes: [2, 64, 16], strides: [1024, 16, 1] : !flat to memref<2x64x16xf32>
  %c = memref.reinterpret_cast %out to offset: [0], sizes: [8, 20], strides: [20, 1] : !flat to memref<8x20xf32>
  linalg.fill ins(%zero : f32) outs(%c : memref<8x20xf32>)
  linalg.generic {indexing_maps = [#left, #packed, #result], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : !left, memref<2x64x16xf32>) outs(%c : memref<8x20xf32>) {
  ^bb0(%x: f32, %w: f32, %sum: f32):
    %term = arith.mulf %x, %w : f32
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  }
  return
}
