// RUN: eddy-opt %s --verify-stage=stage=loops
// RUN: not eddy-opt %s --verify-stage=stage=fusion 2>&1 | FileCheck %s --check-prefix=LEFT
// RUN: not eddy-opt %s --for-to-while --outline-kernels --verify-stage=stage=fusion 2>&1 \
// RUN:   | FileCheck %s --check-prefix=EARLY
// RUN: not eddy-opt %s --for-to-while --outline-kernels --regions-to-calls --build-plan \
// RUN:   --verify-stage=stage=plan 2>&1 | FileCheck %s --check-prefix=LOOSE

// LEFT:  'ctl.for' op may not remain after the stage for-to-while
// EARLY: 'plan.fill' op may not appear before the stage kernels
// LOOSE: 'plan.func' op has no control arrows
func.func @main(%n: i64) -> tensor<i64> {
  %sum = ctl.for %n to %n step %n carrying(%n) : i64 {
  ^bb0(%i: i64, %total: i64):
    ctl.continue with %i : i64
  }
  %y = nn.from_scalars %sum : tensor<i64>
  return %y : tensor<i64>
}
