// RUN: eddy-opt %s --vectorize-kernels='triple=x86_64 cpu=haswell' | FileCheck %s --check-prefixes=CHECK,FUSED --implicit-check-not=roundeven --implicit-check-not=divf
// RUN: eddy-opt %s --vectorize-kernels='triple=x86_64 cpu=nehalem' | FileCheck %s --check-prefixes=CHECK,PLAIN --implicit-check-not=roundeven

// CHECK-LABEL: func @quantise
// FUSED:       math.fma
// PLAIN:       arith.divf
// CHECK:       arith.bitcast
func.func @quantise(%in: !kernel.buffer<f32>, %out: !kernel.buffer<i32>) {
  %a = kernel.view %in by [1] : !kernel.buffer<f32>
  %b = kernel.view %out by [1] : !kernel.buffer<i32>
  %scale = arith.constant 0.03 : f32
  %zero = arith.constant 101.0 : f32
  %low = arith.constant 0.0 : f32
  %high = arith.constant 255.0 : f32
  kernel.map [64] {
  ^bb0(%i: i64):
    %x = kernel.read %a : f32
    %scaled = arith.divf %x, %scale : f32
    %whole = math.roundeven %scaled : f32
    %level = arith.addf %whole, %zero : f32
    %above = arith.cmpf olt, %low, %level : f32
    %raised = arith.select %above, %level, %low : f32
    %below = arith.cmpf olt, %raised, %high : f32
    %clamped = arith.select %below, %raised, %high : f32
    %code = arith.fptosi %clamped : f32 to i32
    kernel.write %code to %b : i32
    kernel.yield
  }
  return
}
