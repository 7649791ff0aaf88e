// RUN: eddy-opt %s --vectorize-kernels='triple=x86_64 cpu=haswell' --verify-diagnostics

#line = affine_map<(i) -> (i)>
!flat = memref<?xf32>

// expected-error @below {{expected a linalg.generic, or a fill and one or two of them}}
func.func @empty() {
  return
}

func.func @no_view(%out: !flat) {
  // expected-error @below {{expected each operand to be a view of an argument}}
  linalg.generic {indexing_maps = [#line], iterator_types = ["parallel"]} outs(%out : !flat) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  }
  return
}

func.func @no_combiner(%in: !flat, %out: !flat, %zero: f32) {
  %a = memref.reinterpret_cast %in to offset: [0], sizes: [4], strides: [1] : !flat to memref<4xf32>
  %b = memref.reinterpret_cast %out to offset: [0], sizes: [], strides: [] : !flat to memref<f32>
  linalg.fill ins(%zero : f32) outs(%b : memref<f32>)
  // expected-error @below {{expected the body to combine the accumulator with one term}}
  linalg.generic {indexing_maps = [#line, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%a : memref<4xf32>) outs(%b : memref<f32>) {
  ^bb0(%x: f32, %total: f32):
    linalg.yield %x : f32
  }
  return
}
