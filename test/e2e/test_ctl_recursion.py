"""Tail and non-tail, direct and mutual recursion in .mlir programs."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support import native
from support.models import ramp

TRIANGLE = """
func.func @main(%n: i64) -> i64 {
  %more = arith.cmpi sgt, %n, %c0 : i64
  %total = ctl.case %more : i1 -> i64 {
    ctl.yield %c0 : i64
  }, {
    %less = arith.subi %n, %c1 : i64
    %rest = ctl.call @main(%less) : (i64) -> i64
    %sum = arith.addi %rest, %n : i64
    ctl.yield %sum : i64
  }
  return %total : i64
}"""


def triangle(n):
    return n * (n + 1) // 2


def test_deep_recursion_on_a_small_stack(program):
    deep = program(TRIANGLE)
    usual = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(deep.check, [(0,), (100_000,)], triangle).result()
    finally:
        threading.stack_size(usual)


def test_depth_limit(program):
    deep = program(TRIANGLE)
    deep.fails((1_000_001,), r"program\.mlir:8: .* 1000000 nested calls", native.DEPTH_LIMIT)
    deep.fails((100_000,), "", native.MEMORY_LIMIT, memory_limit=2**18)
    with deep.context(depth_limit=50) as context:
        for _ in range(2):
            with pytest.raises(native.RunError, match="limit of 50 nested calls"):
                context.run(51)
            assert context.run(50) == [triangle(50)]


# `even` calls from within an arm, and `odd` through a switch. Each makes a new tensor.
PARITY = """
!T = tensor<1xi64>
!Ready = !ctl.partial<() -> (i1, !T)>
func.func @bump(%t: !T) -> !T {
  %old = nn.extract %t[%c0] : !T
  %new = arith.addi %old, %c1 : i64
  %u = nn.from_scalars %new : !T
  return %u : !T
}
func.func @give(%answer: i1, %calls: !T) -> (i1, !T) {
  return %answer, %calls : i1, !T
}
func.func @even(%n: i64, %calls: !T) -> (i1, !T) {
  %done = arith.cmpi eq, %n, %c0 : i64
  %r:2 = ctl.case %done : i1 -> i1, !T {
    %less = arith.subi %n, %c1 : i64
    %more = ctl.call @bump(%calls) : (!T) -> !T
    %s:2 = ctl.call @odd(%less, %more) : (i64, !T) -> (i1, !T)
    ctl.yield %s#0, %s#1 : i1, !T
  }, {
    ctl.yield %done, %calls : i1, !T
  }
  return %r#0, %r#1 : i1, !T
}
func.func @odd(%n: i64, %calls: !T) -> (i1, !T) {
  %go = arith.cmpi ne, %n, %c0 : i64
  %less = arith.subi %n, %c1 : i64
  %more = ctl.call @bump(%calls) : (!T) -> !T
  %stop = ctl.partial @give(%go, %calls) : (i1, !T) -> !Ready
  %again = ctl.partial @even(%less, %more) : (i64, !T) -> !Ready
  %p = ctl.switch %go : i1 of %stop, %again : !Ready
  %r:2 = ctl.call %p() : (!Ready) -> (i1, !T)
  return %r#0, %r#1 : i1, !T
}
func.func @main(%n: i64, %m: i64) -> (i1, i1, !T) {
  %none = arith.constant dense<0> : !T
  %a:2 = ctl.call @even(%n, %none) : (i64, !T) -> (i1, !T)
  %b:2 = ctl.call @odd(%m, %a#1) : (i64, !T) -> (i1, !T)
  return %a#0, %b#0, %b#1 : i1, i1, !T
}"""


def test_ten_million_mutual_tail_calls_in_constant_memory(program):
    parity = program(PARITY)
    parity.check([(0, 0), (1, 2), (6, 7)], lambda n, m: (n % 2 == 0, m % 2 == 1, np.array([n + m])))
    with parity.context(depth_limit=1) as context:
        for _ in range(3):
            context.run(4, 4)
        held = context.held_bytes
        assert context.run(10_000_000, 3) == [True, True, 10_000_003]
        assert context.held_bytes == held
    parity.fails((-1, 0), "", native.ITERATION_LIMIT, iteration_limit=1000)


def test_tail_and_non_tail_calls_of_one_function(program):
    @functools.cache
    def formula(m, n):
        return n + 1 if m == 0 else formula(m - 1, formula(m, n - 1) if n else 1)

    ackermann = program("""
func.func @ackermann(%m: i64, %n: i64) -> i64 {
  %outer = arith.cmpi ne, %m, %c0 : i64
  %r = ctl.case %outer : i1 -> i64 {
    %next = arith.addi %n, %c1 : i64
    ctl.yield %next : i64
  }, {
    %inner = arith.cmpi ne, %n, %c0 : i64
    %argument = ctl.case %inner : i1 -> i64 {
      ctl.yield %c1 : i64
    }, {
      %n1 = arith.subi %n, %c1 : i64
      %a = ctl.call @ackermann(%m, %n1) : (i64, i64) -> i64
      ctl.yield %a : i64
    }
    %m1 = arith.subi %m, %c1 : i64
    %b = ctl.call @ackermann(%m1, %argument) : (i64, i64) -> i64
    ctl.yield %b : i64
  }
  return %r : i64
}
func.func @main(%m: i64, %n: i64) -> i64 {
  %r = ctl.call @ackermann(%m, %n) : (i64, i64) -> i64
  return %r : i64
}""")
    ackermann.check([(0, 4), (1, 0), (2, 3), (3, 4)], formula)


def test_temporaries_of_fixed_size_survive_reentry(program):
    def formula(n, x):
        if n < 2:
            return x
        before = x + np.float32(n)
        left = formula(n - 1, before)
        between = left[::-1] * np.float32(0.5)
        return before - formula(n - 2, x) + between[::-1] + between

    tree = program("""
!T = tensor<20xf32>
func.func @walk(%n: i64, %x: !T) -> !T {
  %leaf = arith.cmpi slt, %n, %c2 : i64
  %r = ctl.case %leaf : i1 -> !T {
    %f = arith.sitofp %n : i64 to f32
    %before = nn.map : !T {
    ^bb0(%i: i64):
      %e = nn.extract %x[%i] : !T
      %s = arith.addf %e, %f : f32
      nn.yield %s : f32
    }
    %n1 = arith.subi %n, %c1 : i64
    %left = ctl.call @walk(%n1, %before) : (i64, !T) -> !T
    %between = ctl.call @mirror(%left) : (!T) -> !T
    %n2 = arith.subi %n, %c2 : i64
    %right = ctl.call @walk(%n2, %x) : (i64, !T) -> !T
    %y = nn.map : !T {
    ^bb0(%i: i64):
      %j = arith.subi %c19, %i : i64
      %a = nn.extract %before[%i] : !T
      %b = nn.extract %right[%i] : !T
      %c = nn.extract %between[%j] : !T
      %d = nn.extract %between[%i] : !T
      %ab = arith.subf %a, %b : f32
      %abc = arith.addf %ab, %c : f32
      %all = arith.addf %abc, %d : f32
      nn.yield %all : f32
    }
    ctl.yield %y : !T
  }, {
    ctl.yield %x : !T
  }
  return %r : !T
}
func.func @mirror(%x: !T) -> !T {
  %half = arith.constant 0.5 : f32
  %y = nn.map : !T {
  ^bb0(%i: i64):
    %j = arith.subi %c19, %i : i64
    %e = nn.extract %x[%j] : !T
    %h = arith.mulf %e, %half : f32
    nn.yield %h : f32
  }
  return %y : !T
}
func.func @main(%n: i64, %x: !T) -> !T {
  %y = ctl.call @walk(%n, %x) : (i64, !T) -> !T
  return %y : !T
}""")
    tree.check([(n, ramp(20)) for n in (1, 2, 3, 9)], formula)


def test_differing_results_entered_from_several_places(program):
    def size(n):
        return 1 if n <= 0 else len(items(n - 1)) + n

    def items(n):
        return [] if n <= 0 else [*items(n - 1), np.array([size(n - 1)])]

    mutual = program("""
!S = !nn.sequence<i64>
func.func @size(%n: i64) -> i64 {
  %more = arith.cmpi sgt, %n, %c0 : i64
  %r = ctl.case %more : i1 -> i64 {
    ctl.yield %c1 : i64
  }, {
    %less = arith.subi %n, %c1 : i64
    ctl.call @visit(%less) : (i64) -> ()
    %all = ctl.call @items(%less) : (i64) -> !S
    %length = nn.sequence_length %all : !S
    %sum = arith.addi %length, %n : i64
    ctl.yield %sum : i64
  }
  return %r : i64
}
func.func @visit(%n: i64) {
  %allowed = arith.cmpi ne, %n, %c20 : i64
  ctl.check %allowed, "reached {0}"(%n)
  %deep = arith.cmpi sgt, %n, %c2 : i64
  ctl.case %deep : i1 {
    ctl.yield
  }, {
    %less = arith.subi %n, %c2 : i64
    %ignored = ctl.call @size(%less) : (i64) -> i64
    ctl.call @visit(%less) : (i64) -> ()
    ctl.yield
  }
  return
}
func.func @items(%n: i64) -> !S {
  %none = nn.sequence_empty : !S
  %all = ctl.for %c0 to %n step %c1 carrying(%none) : !S {
  ^bb0(%i: i64, %so_far: !S):
    %size = ctl.call @size(%i) : (i64) -> i64
    %item = nn.from_scalars %size : tensor<1xi64>
    %longer = nn.sequence_insert %item into %so_far[%i] : tensor<1xi64>
    ctl.continue with %longer : !S
  }
  return %all : !S
}
func.func @main(%n: i64) -> (i64, !S, i64) {
  %a = ctl.call @size(%n) : (i64) -> i64
  %b = ctl.call @items(%n) : (i64) -> !S
  %c = ctl.call @size(%c3) : (i64) -> i64
  return %a, %b, %c : i64, !S, i64
}""")
    mutual.check([(n,) for n in (0, 1, 2, 7)], lambda n: (size(n), items(n), size(3)))
    mutual.fails((25,), "reached 20")


@pytest.mark.parametrize("second_entry", ["%c0", "%n"])
def test_one_recursion_inside_another(program, second_entry):
    """The inner one must return at the depth where it was entered, whether inlined or called."""
    nested = program(
        TRIANGLE.replace("@main", "@triangle")
        + """
func.func @main(%n: i64) -> i64 {
  %more = arith.cmpi sgt, %n, %c0 : i64
  %total = ctl.case %more : i1 -> i64 {
    %entered = arith.cmpi ne, SECOND, %c0 : i64
    %base = ctl.case %entered : i1 -> i64 {
      ctl.yield %c0 : i64
    }, {
      %t = ctl.call @triangle(%n) : (i64) -> i64
      ctl.yield %t : i64
    }
    ctl.yield %base : i64
  }, {
    %less = arith.subi %n, %c1 : i64
    %rest = ctl.call @main(%less) : (i64) -> i64
    %own = ctl.call @triangle(%n) : (i64) -> i64
    %sum = arith.addi %rest, %own : i64
    ctl.yield %sum : i64
  }
  return %total : i64
}""".replace("SECOND", second_entry)
    )
    nested.check([(-1,), (1,), (30,)], lambda n: sum(map(triangle, range(n + 1))))
