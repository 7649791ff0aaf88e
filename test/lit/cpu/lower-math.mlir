// RUN: eddy-opt %s --lower-math | FileCheck %s

// CHECK-LABEL: func @stays_vector
// CHECK-NOT:   call
// CHECK:       arith.extf {{.*}} to vector<8xf32>
// CHECK:       llvm.intr.fmuladd
// CHECK-NOT:   math.
// CHECK:       arith.truncf {{.*}} to vector<8xf16>
func.func @stays_vector(%x: vector<8xf16>) -> vector<8xf16> {
  %y = math.tanh %x : vector<8xf16>
  return %y : vector<8xf16>
}

// CHECK-LABEL:   func @calls_libm
// CHECK-COUNT-2: call @erf(
// CHECK-COUNT-2: call @log1p(
func.func @calls_libm(%x: vector<2xf64>) -> vector<2xf64> {
  %y = math.erf %x : vector<2xf64>
  %z = math.log1p %y : vector<2xf64>
  return %z : vector<2xf64>
}

// CHECK-LABEL: func @left_to_llvm
// CHECK-NEXT:  math.exp
// CHECK-NEXT:  math.sqrt
func.func @left_to_llvm(%x: f64) -> f64 {
  %y = math.exp %x : f64
  %z = math.sqrt %y : f64
  return %z : f64
}
