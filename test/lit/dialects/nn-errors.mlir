// RUN: eddy-opt %s --split-input-file --verify-diagnostics

func.func @sizes() {
  // expected-error @+1 {{lists 0 sizes for 1 dynamic axes}}
  %t = nn.empty : tensor<?xf32>
  return
}

// -----

func.func @axis(%x: tensor<4xf32>) {
  // expected-error @+1 {{has axis -1, but 'tensor<4xf32>' has no such axis}}
  %n = nn.dim %x[-1] : tensor<4xf32>
  return
}

// -----

func.func @indices(%x: tensor<4xf32>) {
  // expected-error @+1 {{has 0 indices for 'tensor<4xf32>'}}
  %e = nn.extract %x[] : tensor<4xf32>
  return
}

// -----

func.func @view_rank(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs a map from the result's indices to the source's}}
  %v = nn.view %x at affine_map<(i) -> (i, i)> : tensor<4xf32> to tensor<4xf32>
  return
}

// -----

func.func @view_symbols(%x: tensor<4xf32>) {
  // expected-error @+1 {{has 0 values for 1 symbols}}
  %v = nn.view %x at affine_map<(i)[s] -> (i + s)> : tensor<4xf32> to tensor<4xf32>
  return
}

// -----

func.func @view_linear(%x: tensor<4xf32>) {
  // expected-error @+1 {{needs a map that is linear in its dimensions}}
  %v = nn.view %x at affine_map<(i) -> (i mod 2)> : tensor<4xf32> to tensor<4xf32>
  return
}

// -----

func.func @reshape(%x: tensor<4xf32>) {
  // expected-error @+1 {{changes the number of elements}}
  %v = nn.reshape %x : tensor<4xf32> to tensor<5xf32>
  return
}

// -----

func.func @concat(%x: tensor<4xf32>) {
  // expected-error @+1 {{joins 'tensor<4xf32>' into 'tensor<8xi64>'}}
  %v = nn.concat %x, %x along 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xi64>
  return
}

// -----

func.func @map_indices(%e: f32) {
  // expected-error @+1 {{needs a region that takes ('i64')}}
  %m = nn.map : tensor<4xf32> { nn.yield %e : f32 }
  return
}

// -----

func.func @map_element(%n: i64) {
  // expected-error @+1 {{needs a region that yields 'f32'}}
  %m = nn.map : tensor<f32> { nn.yield %n : i64 }
  return
}

// -----

func.func @map_check(%c: i1) {
  %m = nn.map : tensor<i1> {
    // expected-error @+1 {{is not scalar work, so it cannot be inside nn.map}}
    ctl.check %c, "kernels never fail"
    nn.yield %c : i1
  }
  return
}

// -----

func.func @combiner(%e: f32) {
  // expected-error @+1 {{cannot combine 'f32' by and}}
  %r = nn.reduce and over() : tensor<f32> { nn.yield %e : f32 }
  return
}

// -----

func.func @independent(%x: tensor<4xf32>) {
  // expected-error @+1 {{has more independent indices than extents}}
  %s = nn.scatter %x over() independent 1 : tensor<4xf32> { nn.yield }
  return
}

// -----

func.func @store_outside(%e: f32) {
  // expected-error @+1 {{must be inside nn.scatter}}
  nn.store %e at[] : f32
  return
}

// -----

func.func @store_type(%x: tensor<4xf32>, %n: i64) {
  %s = nn.scatter %x over() independent 0 : tensor<4xf32> {
    // expected-error @+1 {{has type 'i64' in a scatter of 'tensor<4xf32>'}}
    nn.store %n at[%n] : i64
    nn.yield
  }
  return
}

// -----

func.func @join_axis(%s: !nn.sequence<f32>) {
  // expected-error @+1 {{has axis 1, but 'tensor<?xf32>' has no such axis}}
  %t = nn.sequence_join %s along 1 : tensor<?xf32>
  return
}
