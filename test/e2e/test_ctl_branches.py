"""`ctl.case` and `ctl.switch` on an index, and the scalar work around them."""

import json
import math

import numpy as np
import pytest

from support.eddyc import eddyc
from support.models import INT64_MAX, INT64_MIN, ramp

NO_ARM = [-1, 3, 2**32, INT64_MAX, INT64_MIN]

SCALE = """
!T = tensor<?xf32>
!Unary = !ctl.partial<(!T) -> !T>
func.func @scale(%k: i64, %x: !T) -> !T {
  %n = nn.dim %x[0] : !T
  %gain = arith.sitofp %k : i64 to f32
  %y = nn.map[%n] : !T {
  ^bb0(%i: i64):
    %e = nn.extract %x[%i] : !T
    %p = arith.mulf %e, %gain : f32
    nn.yield %p : f32
  }
  return %y : !T
}
func.func @main(%index: i64, %x: !T) -> !T {
  %p1 = ctl.partial @scale(%c1) : (i64) -> !Unary
  %p2 = ctl.partial @scale(%c2) : (i64) -> !Unary
  %p3 = ctl.partial @scale(%c3) : (i64) -> !Unary
  BODY
  return %y : !T
}"""
# Each gives x times (index + 1).
CHOICES = {
    "guarded": """%k = ctl.case %index : i64 -> i64
        { ctl.yield %c1 : i64 }, { ctl.yield %c2 : i64 }, { ctl.yield %c3 : i64 }
      %y = ctl.call @scale(%k, %x) : (i64, !T) -> !T""",
    "calls": """%y = ctl.case %index : i64 -> !T
        { ctl.yield %x : !T },
        { %r = ctl.call @scale(%c2, %x) : (i64, !T) -> !T  ctl.yield %r : !T },
        { %r = ctl.call %p3(%x) : (!Unary, !T) -> !T  ctl.yield %r : !T }""",
    "switch": """%p = ctl.switch %index : i64 of %p1, %p2, %p3 : !Unary
      %y = ctl.call %p(%x) : (!Unary, !T) -> !T""",
    "yielded partial": """%p = ctl.case %index : i64 -> !Unary
        { ctl.yield %p1 : !Unary }, { ctl.yield %p2 : !Unary }, { ctl.yield %p3 : !Unary }
      %y = ctl.call %p(%x) : (!Unary, !T) -> !T""",
    "switch of switches": """%first = arith.cmpi eq, %index, %c0 : i64
      %q = ctl.switch %first : i1 of %p2, %p1 : !Unary
      %p = ctl.switch %index : i64 of %q, %q, %p3 : !Unary
      %y = ctl.call %p(%x) : (!Unary, !T) -> !T""",
}
# Each gives x, and only its failure depends on the index.
IDLE = {
    "equal arms": """%y = ctl.case %index : i64 -> !T
        { ctl.yield %x : !T }, { ctl.yield %x : !T }, { ctl.yield %x : !T }""",
    "common result": """%y, %unused = ctl.case %index : i64 -> !T, i64
        { ctl.yield %x, %c1 : !T, i64 }, { ctl.yield %x, %c2 : !T, i64 },
        { ctl.yield %x, %c3 : !T, i64 }""",
    "unused switch": """%unused = ctl.switch %index : i64 of %p1, %p2, %p3 : !Unary
      %y = ctl.call %p1(%x) : (!Unary, !T) -> !T""",
}


@pytest.mark.parametrize("form", CHOICES | IDLE)
def test_index_selects_or_fails(program, form):
    chooser = program(SCALE.replace("BODY", (CHOICES | IDLE)[form]))
    chooser.check(
        [(index, ramp(5)) for index in range(3)],
        lambda index, x: x if form in IDLE else x * (index + 1),
    )
    for index in NO_ARM:
        chooser.fails((index, ramp(5)), rf"program\.mlir:\d+: index {index} selects none")


def test_constant_index_out_of_range_fails_only_if_it_is_reached(program):
    guarded = program("""
func.func @main(%enter: i1, %x: f32) -> f32 {
  %y = ctl.case %enter : i1 -> f32 {
    ctl.yield %x : f32
  }, {
    %z = ctl.case %c1 : i64 -> f32 { ctl.yield %x : f32 }
    ctl.yield %z : f32
  }
  return %y : f32
}""")
    guarded.check([(False, 1.5)], lambda enter, x: x)
    guarded.fails((True, 1.5), r"program\.mlir:6: index 1 selects none")


def test_failing_arms_name_their_line_and_leave_the_context_usable(program):
    picky = program("""
func.func @main(%index: i64) -> i64 {
  %y = ctl.case %index : i64 -> i64 {
    ctl.fail "no"
  }, {
    ctl.yield %index : i64
  }, {
    ctl.fail "no"
  }
  return %y : i64
}""")
    picky.fails((0,), r"program\.mlir:4: no$")
    picky.fails((2,), r"program\.mlir:8: no$")
    picky.fails((3,), "index 3 selects none")
    picky.check([(1,)], lambda index: index)


def test_scalar_work_outside_kernels(program):
    def formula(x, n):
        total = sum(math.erf(x * i) for i in range(n))
        return total if n > 2 else math.exp(x), -(-n // 3), n**3, np.float16(x)

    scalars = program("""
func.func @main(%x: f32, %n: i64) -> (f32, i64, i64, f16) {
  %zero = arith.constant 0.0 : f32
  %many = arith.cmpi sgt, %n, %c2 : i64
  %y = scf.if %many -> f32 {
    %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> f32 : i64 {
      %f = arith.sitofp %i : i64 to f32
      %p = arith.mulf %f, %x : f32
      %e = math.erf %p : f32
      %next = arith.addf %sum, %e : f32
      scf.yield %next : f32
    }
    scf.yield %total : f32
  } else {
    %e = math.exp %x : f32
    scf.yield %e : f32
  }
  %thirds = arith.ceildivsi %n, %c3 : i64
  %cube = math.ipowi %n, %c3 : i64
  %half = arith.truncf %x : f32 to f16
  return %y, %thirds, %cube, %half : f32, i64, i64, f16
}""")
    scalars.check([(0.25, -4), (0.25, 7)], formula)


def test_guarded_remainder_in_a_kernel(program):
    remainders = program("""
!T = tensor<?xi64>
func.func @main(%x: !T, %d: i64) -> !T {
  %n = nn.dim %x[0] : !T
  %y = nn.map[%n] : !T {
  ^bb0(%i: i64):
    %e = nn.extract %x[%i] : !T
    %divides = arith.cmpi slt, %e, %d : i64
    %r = scf.if %divides -> i64 {
      %a = arith.remsi %c100, %d : i64
      %b = arith.remsi %e, %d : i64
      %s = arith.addi %a, %b : i64
      scf.yield %s : i64
    } else {
      scf.yield %e : i64
    }
    nn.yield %r : i64
  }
  return %y : !T
}""")
    remainders.check(
        [(np.arange(37), d) for d in (0, 7)],
        lambda x, d: np.array([100 % d + e % d if e < d else e for e in x]),
    )


def test_port_names(program):
    named = program("""
func.func @main(%a: tensor<?x2xi8> {ctl.name = "rows"}, %b: !nn.sequence<f64>)
    -> (!nn.sequence<f64> {ctl.name = "same items"}, tensor<?x2xi8>) {
  return %b, %a : !nn.sequence<f64>, tensor<?x2xi8>
}""")
    plan = json.loads(eddyc("inspect", named.path, "--format", "json"))
    names = [port["name"] for port in plan["inputs"] + plan["outputs"]]
    assert names == ["rows", "input_1", "same items", "output_1"]
    named.check([(np.ones((3, 2), np.int8), [np.ones(2), np.zeros((1, 3))])], lambda a, b: (b, a))
