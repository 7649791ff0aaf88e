// RUN: eddyc compile %s --emit loops | FileCheck %s

!W = tensor<66xi8>
!Huge = tensor<1000000000000xi8>

// CHECK-LABEL: @main
func.func @main() -> (!W, !W, !W, !Huge, !W, !W, tensor<66xf32>) {
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %many = arith.constant 1000000000000 : i64
  %w = arith.constant dense_resource<w> : !W

  // Only this one becomes a weight.
  // CHECK: %[[REPEATED:.*]] = arith.constant dense_resource<weights_
  %repeated = nn.map : !W {
  ^bb0(%i: i64):
    %block = arith.divsi %i, %c2 : i64
    %e = nn.extract %w[%block] : !W
    nn.yield %e : i8
  }

  // CHECK: nn.map
  %beyond = nn.map : !W {
  ^bb0(%i: i64):
    %next = arith.addi %i, %c1 : i64
    %e = nn.extract %w[%next] : !W
    nn.yield %e : i8
  }

  // CHECK: arith.divsi
  %faulting = nn.map : !W {
  ^bb0(%i: i64):
    %e = nn.extract %w[%i] : !W
    %d = arith.trunci %i : i64 to i8
    %q = arith.divsi %e, %d : i8
    nn.yield %q : i8
  }

  // CHECK: nn.map : tensor<1000000000000xi8>
  %tiled = nn.map : !Huge {
  ^bb0(%i: i64):
    %at = arith.remui %i, %c2 : i64
    %e = nn.extract %w[%at] : !W
    nn.yield %e : i8
  }

  // CHECK: arith.trunci
  %formula = nn.map : !W {
  ^bb0(%i: i64):
    %e = arith.trunci %i : i64 to i8
    nn.yield %e : i8
  }

  // CHECK: nn.reduce
  %endless = nn.reduce add over(%many) : !W {
  ^bb0(%i: i64, %r: i64):
    %e = nn.extract %w[%i] : !W
    nn.yield %e : i8
  }

  // CHECK: math.tan
  %fromLibm = nn.map : tensor<66xf32> {
  ^bb0(%i: i64):
    %e = nn.extract %w[%i] : !W
    %f = arith.sitofp %e : i8 to f32
    %t = math.tan %f : f32
    nn.yield %t : f32
  }

  // CHECK: return %[[REPEATED]]
  return %repeated, %beyond, %faulting, %tiled, %formula, %endless, %fromLibm
      : !W, !W, !W, !Huge, !W, !W, tensor<66xf32>
}

// CHECK: weights_{{.*}}: "0x40000000000001010202{{.*}}2020"
{-# dialect_resources: {builtin: {w: "0x01000000000102030405060708090A0B0C0D0E0F101112131415161718191A1B1C1D1E1F202122232425262728292A2B2C2D2E2F303132333435363738393A3B3C3D3E3F4041"}} #-}
