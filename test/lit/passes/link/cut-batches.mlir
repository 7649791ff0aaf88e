// RUN: eddy-opt %s --cut-batches --split-input-file | FileCheck %s

!T = tensor<f32>

// CHECK-NOT: @shared
func.func private @shared(%x: !T, %n: i64) -> !T {
  %y = plan.launch @kernels::@work into %x : !T work %n
  return %y : !T
}

// CHECK-LABEL: @main
func.func @main(%x: !T, %other: !T, %n: i64, %go: i1) -> (f32, f32) {
  // Both calls join one batch. What no command writes can be read at once.
  // CHECK-NEXT: plan.launch
  // CHECK-NEXT: plan.launch
  // CHECK-NEXT: nn.extract %arg1
  // CHECK-NEXT: plan.wait 0
  // CHECK-NEXT: nn.extract
  %a = func.call @shared(%x, %n) : (!T, i64) -> !T
  %b = func.call @shared(%a, %n) : (!T, i64) -> !T
  %early = nn.extract %other[] : !T
  %late = nn.extract %b[] : !T
  cf.br ^test
^test:
  cf.cond_br %go, ^body, ^done
^done:
  return %early, %late : f32, f32
^body:
  // The loop's body comes before its exit.
  // CHECK: cf.cond_br
  // CHECK: plan.launch
  // CHECK-NEXT: plan.wait 1
  // CHECK-NEXT: plan.copy
  // CHECK-NEXT: plan.wait 2 host
  // CHECK-NEXT: plan.launch
  // CHECK-NEXT: plan.wait 3
  // CHECK-NEXT: nn.sequence_empty
  // CHECK-NOT: plan.wait
  // CHECK: return
  %c = plan.launch @kernels::@work into %b : !T work %n
  %d = plan.copy to_host %c into %other : !T
  %e = plan.launch @kernels::@work into %c : !T work %n
  %none = nn.sequence_empty : !nn.sequence<f32>
  cf.br ^test
}

module @kernels {
  func.func @work(%out: !kernel.buffer<f32>) { return }
}

// -----

!T = tensor<4xf32>

// CHECK-LABEL: @main
func.func @main(%x: !T, %n: i64) -> !T {
  // Two readers of one tensor overlap. The third reads a result, and the fourth takes its slot.
  // CHECK:     plan.launch
  // CHECK-NOT: overlaps
  // CHECK:     plan.launch {{.*}}overlaps
  // CHECK-NOT: overlaps
  %first = plan.slot 0 : !T
  %second = plan.slot 64 : !T
  %third = plan.slot 128 : !T
  %again = plan.slot 0 : !T
  %a = plan.launch @kernels::@work(%x : !T) into %first : !T work %n
  %b = plan.launch @kernels::@work(%x : !T) into %second : !T work %n
  %c = plan.launch @kernels::@work(%a : !T) into %third : !T work %n
  %d = plan.launch @kernels::@work(%x : !T) into %again : !T work %n
  return %d : !T
}

module @kernels {
  func.func @work(%out: !kernel.buffer<f32>, %in: !kernel.buffer<f32>) { return }
}
