// RUN: eddy-opt %s --form-attention | FileCheck %s

// Two products with a softmax between them become one op, and no matrix of scores is left.
// CHECK-LABEL: @attend
// CHECK-NOT: tensor<40x50xf32>
// CHECK: nn.attention batch 0 over %{{.*}} features 8 : tensor<40x8xf32> query
// CHECK: nn.extract %arg0
// CHECK: key
// CHECK: nn.extract %arg1
// CHECK: value
// CHECK: nn.extract %arg2
// CHECK: then
// CHECK: arith.divf
// CHECK-NOT: tensor<40x50xf32>
func.func @attend(%q: tensor<40x8xf32>, %k: tensor<8x50xf32>, %v: tensor<50x8xf32>)
    -> tensor<40x8xf32> {
  %one = arith.constant 1.0 : f32
  %features = arith.constant 8 : i64
  %keys = arith.constant 50 : i64
  %scores = nn.reduce add over(%features) : tensor<40x50xf32> {
  ^bb0(%i: i64, %j: i64, %f: i64):
    %a = nn.extract %q[%i, %f] : tensor<40x8xf32>
    %b = nn.extract %k[%f, %j] : tensor<8x50xf32>
    %term = arith.mulf %a, %b : f32
    nn.yield %term : f32
  }
  %peaks = nn.reduce max over(%keys) : tensor<40xf32> {
  ^bb0(%i: i64, %j: i64):
    %score = nn.extract %scores[%i, %j] : tensor<40x50xf32>
    nn.yield %score : f32
  }
  %weights = nn.map : tensor<40x50xf32> {
  ^bb0(%i: i64, %j: i64):
    %score = nn.extract %scores[%i, %j] : tensor<40x50xf32>
    %peak = nn.extract %peaks[%i] : tensor<40xf32>
    %below = arith.subf %score, %peak : f32
    %weight = math.exp %below : f32
    nn.yield %weight : f32
  }
  %totals = nn.reduce add over(%keys) : tensor<40xf32> {
  ^bb0(%i: i64, %j: i64):
    %weight = nn.extract %weights[%i, %j] : tensor<40x50xf32>
    nn.yield %weight : f32
  }
  %shares = nn.map : tensor<40x50xf32> {
  ^bb0(%i: i64, %j: i64):
    %weight = nn.extract %weights[%i, %j] : tensor<40x50xf32>
    %total = nn.extract %totals[%i] : tensor<40xf32>
    %factor = arith.divf %one, %total : f32
    %share = arith.mulf %weight, %factor : f32
    nn.yield %share : f32
  }
  %y = nn.reduce add over(%keys) : tensor<40x8xf32> {
  ^bb0(%i: i64, %c: i64, %j: i64):
    %share = nn.extract %shares[%i, %j] : tensor<40x50xf32>
    %value = nn.extract %v[%j, %c] : tensor<50x8xf32>
    %term = arith.mulf %share, %value : f32
    nn.yield %term : f32
  }
  return %y : tensor<40x8xf32>
}
