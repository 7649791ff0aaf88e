// RUN: eddy-opt %s --vectorize-kernels='triple=x86_64 cpu=haswell' --verify-diagnostics

// expected-error @below {{a kernel needs one form, but this has 0}}
func.func @empty() {
  return
}

func.func @other_panels(%buffer: !kernel.buffer<f32>) {
  %a = kernel.view %buffer by [0, 1] : !kernel.buffer<f32>
  %b = kernel.view %buffer by [4, 1] : !kernel.buffer<f32>
  // expected-error @below {{has a weight that is packed for another processor}}
  kernel.contraction [8] over [4] %a : !kernel.view<f32>, %b : !kernel.view<f32>
      encoding <f32, panel = 3> then {
  ^bb0(%j: i64, %sum: f32):
    kernel.yield
  }
  return
}
