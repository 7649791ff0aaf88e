// RUN: eddy-opt %s --vectorize-kernels='triple=x86_64 cpu=haswell' --cse | FileCheck %s

!flat = !kernel.buffer<f32>

// A static tail is a shorter vector.
// CHECK-LABEL: func @tail(%{{.*}}: !llvm.ptr {llvm.noalias}, %{{.*}}: !llvm.ptr {llvm.noalias})
// CHECK:       scf.for
// CHECK-NOT:   scf.for
// CHECK:         arith.negf {{.*}} : vector<16xf32>
// CHECK-NOT:   scf.for
// CHECK:       arith.negf {{.*}} : vector<3xf32>
func.func @tail(%in: !flat, %out: !flat) {
  %a = kernel.view %in by [1] : !flat
  %b = kernel.view %out by [1] : !flat
  kernel.map [99] {
  ^bb0(%i: i64):
    %x = kernel.read %a : f32
    %y = arith.negf %x : f32
    kernel.write %y to %b : f32
    kernel.yield
  }
  return
}

// A parallel kernel takes its share, and a length known only at run time ends in a mask.
// CHECK-LABEL: func @shared
// CHECK-SAME:  %{{.*}}: i64, %{{.*}}: i64, %[[PARTS:.*]]: i64)
// CHECK:       arith.divui %{{.*}}, %[[PARTS]]
// CHECK:       llvm.store {{.*}} : vector<8xf32>
// CHECK:       llvm.intr.masked.store
func.func @shared(%out: !flat, %value: f32, %n: i64) attributes {parallel} {
  %b = kernel.view %out by [1] : !flat
  kernel.map [%n] {
  ^bb0(%i: i64):
    kernel.write %value to %b : f32
    kernel.yield
  }
  return
}

// A condition on the row stays a branch, and an index that grows by one is a vector load.
// CHECK-LABEL: func @padded_rows
// CHECK:       scf.if %{{.*}} -> (vector<16xf32>)
// CHECK-NOT:     masked
// CHECK:         llvm.load {{.*}} -> vector<16xf32>
func.func @padded_rows(%in: !flat, %out: !flat, %rows: i64, %padding: f32) {
  %width = arith.constant 16 : i64
  %b = kernel.view %out by [16, 1] : !flat
  kernel.map [9, 16] {
  ^bb0(%i: i64, %j: i64):
    %inside = arith.cmpi ult, %i, %rows : i64
    %y = scf.if %inside -> f32 {
      %row = arith.muli %i, %width : i64
      %at = arith.addi %row, %j : i64
      %x = kernel.load %in[%at] : f32
      scf.yield %x : f32
    } else {
      scf.yield %padding : f32
    }
    kernel.write %y to %b : f32
    kernel.yield
  }
  return
}

// A condition on the column masks the load.
// CHECK-LABEL: func @padded_columns
// CHECK:       %[[INSIDE:.*]] = arith.cmpi ult, {{.*}} : vector<16xi64>
// CHECK:       llvm.intr.masked.load %{{.*}}, %[[INSIDE]]
// CHECK:       arith.select %[[INSIDE]]
func.func @padded_columns(%in: !flat, %out: !flat, %columns: i64, %padding: f32) {
  %b = kernel.view %out by [1] : !flat
  kernel.map [64] {
  ^bb0(%i: i64):
    %inside = arith.cmpi ult, %i, %columns : i64
    %y = scf.if %inside -> f32 {
      %x = kernel.load %in[%i] : f32
      scf.yield %x : f32
    } else {
      scf.yield %padding : f32
    }
    kernel.write %y to %b : f32
    kernel.yield
  }
  return
}

// Lanes cannot follow loops of different lengths together.
// CHECK-LABEL: func @divergent
// CHECK-NOT:   vector<
// CHECK:       return
func.func @divergent(%out: !flat, %step: f32) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %b = kernel.view %out by [1] : !flat
  kernel.map [64] {
  ^bb0(%i: i64):
    %y = scf.for %k = %c0 to %i step %c1 iter_args(%x = %step) -> f32 : i64 {
      %next = arith.mulf %x, %step : f32
      scf.yield %next : f32
    }
    kernel.write %y to %b : f32
    kernel.yield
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
  %a = kernel.view %in by [256, 1] : !flat
  %b = kernel.view %out by [1] : !flat
  kernel.reduce [64] add over [256] {
  ^bb0(%i: i64, %j: i64):
    %x = kernel.read %a : f32
    kernel.yield %x : f32
  } then {
  ^bb0(%i: i64, %sum: f32):
    %root = math.sqrt %sum : f32
    kernel.write %root to %b : f32
    kernel.yield
  }
  return
}

// With contiguous results instead, each lane keeps its own sum.
// CHECK-LABEL: func @column_sums
// CHECK:       %[[SUMS:.*]] = scf.for {{.*}} -> (vector<32xf32>)
// CHECK:       llvm.store %[[SUMS]]
func.func @column_sums(%in: !flat, %out: !flat) {
  %a = kernel.view %in by [1, 64] : !flat
  %b = kernel.view %out by [1] : !flat
  kernel.reduce [64] add over [256] {
  ^bb0(%i: i64, %j: i64):
    %x = kernel.read %a : f32
    kernel.yield %x : f32
  } then {
  ^bb0(%i: i64, %sum: f32):
    kernel.write %sum to %b : f32
    kernel.yield
  }
  return
}

// Rows of unknown length are summed with the lanes along them, however dear the epilogue is.
// CHECK-LABEL: func @sums_of_rows
// CHECK-NOT:   vector.from_elements
// CHECK:       math.sqrt {{.*}} : f32
func.func @sums_of_rows(%in: !flat, %out: !flat, %n: i64) {
  %a = kernel.view %in by [%n, 1] : !flat
  %b = kernel.view %out by [1] : !flat
  kernel.reduce [64] add over [%n] {
  ^bb0(%i: i64, %j: i64):
    %x = kernel.read %a : f32
    kernel.yield %x : f32
  } then {
  ^bb0(%i: i64, %sum: f32):
    %root = math.sqrt %sum : f32
    %y = arith.divf %sum, %root : f32
    kernel.write %y to %b : f32
    kernel.yield
  }
  return
}

// A maximum and its place share one accumulator, beside which the indices are 32 bits wide.
// CHECK-LABEL: func @maximum_and_place
// CHECK:       scf.for {{.*}} -> (vector<32xf32>, vector<32xi32>)
func.func @maximum_and_place(%in: !flat, %values: !flat, %places: !kernel.buffer<i64>) {
  %a = kernel.view %in by [1, 32] : !flat
  %b = kernel.view %values by [1] : !flat
  %c = kernel.view %places by [1] : !kernel.buffer<i64>
  kernel.reduce [32] max, arg_max over [48] {
  ^bb0(%i: i64, %j: i64):
    %x = kernel.read %a : f32
    kernel.yield %x, %x : f32, f32
  } then {
  ^bb0(%i: i64, %best: f32, %place: i64):
    kernel.write %best to %b : f32
    kernel.write %place to %c : i64
    kernel.yield
  }
  return
}

// Eight rows are a tile of six and a tile of two.
// CHECK-LABEL: func @product
// CHECK:       call @[[SIX:eddy.tile.f32.f32xf32.by1.6x[.0-9nof]*]](
// CHECK:       call @eddy.tile.f32.f32xf32.by1.2x
// CHECK:       func @[[SIX]](
// CHECK:         scf.for {{.*}} -> (i64, !llvm.ptr, !llvm.ptr{{(, vector<8xf32>){12}\)}}
func.func @product(%in: !flat, %weights: !flat, %out: !flat) {
  %a = kernel.view %in by [64, 0, 1] : !flat
  %b = kernel.view %weights by [0, 64, 1] : !flat
  %c = kernel.view %out by [20, 1] : !flat
  kernel.contraction [8, 20] over [64] %a : !kernel.view<f32>, %b : !kernel.view<f32>
      encoding <f32, panel = 16> then {
  ^bb0(%i: i64, %j: i64, %sum: f32):
    kernel.write %sum to %c : f32
    kernel.yield
  }
  return
}
