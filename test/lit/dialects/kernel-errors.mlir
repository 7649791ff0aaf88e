// RUN: eddy-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  %a = kernel.view %x by [1] : !kernel.buffer<f32>
  kernel.map [%n, 4] {
  ^bb0(%i: i64, %j: i64):
    // expected-error @below {{needs a kernel.view with 2 strides}}
    %e = kernel.read %a : f32
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  %a = kernel.view %x by [1] : !kernel.buffer<f32>
  // expected-error @below {{must stand directly in a region of a form}}
  %e = kernel.read %a : f32
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  // expected-error @below {{needs one or more sizes, none of them negative}}
  kernel.map [] { kernel.yield }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  // expected-error @below {{needs a region that takes ('i64', 'i64') and yields ()}}
  kernel.ordered [%n] across [4] {
  ^bb0(%i: i64):
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  // expected-error @below {{needs one term for each combiner}}
  kernel.reduce [4] add, max over [%n] {
  ^bb0(%i: i64, %k: i64):
    kernel.yield %k : i64
  } then {
  ^bb0(%i: i64, %sum: i64):
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  // expected-error @below {{cannot take arg_max over several axes}}
  kernel.reduce [4] arg_max over [2, 3] {
  ^bb0(%i: i64, %j: i64, %k: i64):
    kernel.yield %k : i64
  } then {
  ^bb0(%i: i64, %place: i64):
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  // expected-error @below {{needs a loop to slide along, and a fixed number of terms, at most 25}}
  kernel.window [9, 4] add over [%n] {
  ^bb0(%i: i64, %j: i64, %k: i64):
    kernel.yield %k : i64
  } then {
  ^bb0(%i: i64, %j: i64, %sum: i64):
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  %a = kernel.view %x by [1, 1] : !kernel.buffer<f32>
  %b = kernel.view %x by [4, 1] : !kernel.buffer<f32>
  // expected-error @below {{needs a left factor that is the same for all columns}}
  kernel.contraction [8] over [4] %a : !kernel.view<f32>, %b : !kernel.view<f32> then {
  ^bb0(%j: i64, %sum: f32):
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  %a = kernel.view %x by [0, 1] : !kernel.buffer<f32>
  %b = kernel.view %x by [4, 1] : !kernel.buffer<f32>
  // expected-error @below {{cannot widen 'f32' to 'i32'}}
  kernel.contraction [8] over [4] %a : !kernel.view<f32>, %b : !kernel.view<f32> then {
  ^bb0(%j: i64, %sum: i32):
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  %a = kernel.view %x by [0, 1] : !kernel.buffer<f32>
  %b = kernel.view %x by [1, 8] : !kernel.buffer<f32>
  // expected-error @below {{needs the terms of each column of its weight to be consecutive}}
  kernel.contraction [8] over [4] %a : !kernel.view<f32>, %b : !kernel.view<f32>
      encoding <f32, panel = 16> then {
  ^bb0(%j: i64, %sum: f32):
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: !kernel.buffer<f32>, %n: i64) {
  %a = kernel.view %x by [0, 1] : !kernel.buffer<f32>
  %b = kernel.view %x by [4, 1] : !kernel.buffer<f32>
  // expected-error @below {{needs a fixed number of whole groups of terms}}
  kernel.contraction [8] over [%n] %a : !kernel.view<f32>, %b : !kernel.view<f32>
      encoding <f32, panel = 16> then {
  ^bb0(%j: i64, %sum: f32):
    kernel.yield
  }
  return
}

// -----

func.func @f(%x: tensor<2x64x16xf32>) {
  // expected-error @below {{cannot get 'tensor<48x64xf32>' from 'tensor<2x64x16xf32>'}}
  %w = kernel.decode %x <f32, panel = 16> terms 1 : tensor<2x64x16xf32> to tensor<48x64xf32>
  return
}
