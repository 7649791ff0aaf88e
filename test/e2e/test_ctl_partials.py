"""Partials as values in .mlir programs."""

import numpy as np

from support.models import ramp

LIBRARY = """
!T = tensor<?xf32>
!S = !nn.sequence<f32>
!Unary = !ctl.partial<(!T) -> !T>
!Binary = !ctl.partial<(!T, !T) -> !T>
!Ready = !ctl.partial<() -> !T>

// gain * x + y
func.func @axpy(%gain: f32, %x: !T, %y: !T) -> !T {
  %n = nn.dim %y[0] : !T
  %r = nn.map[%n] : !T {
  ^bb0(%i: i64):
    %a = nn.extract %x[%i] : !T
    %b = nn.extract %y[%i] : !T
    %p = arith.mulf %gain, %a : f32
    %s = arith.addf %p, %b : f32
    nn.yield %s : f32
  }
  return %r : !T
}
func.func @identity(%x: !T) -> !T {
  return %x : !T
}
func.func @compose(%f: !Unary, %g: !Unary, %x: !T) -> !T {
  %y = ctl.call %f(%x) : (!Unary, !T) -> !T
  %z = ctl.call %g(%y) : (!Unary, !T) -> !T
  return %z : !T
}
"""


def test_passed_returned_and_bound_further(program):
    binder = program(f"""{LIBRARY}
func.func @make(%gain: f32) -> !Binary {{
  %p = ctl.partial @axpy(%gain) : (f32) -> !Binary
  return %p : !Binary
}}
func.func @bind(%f: !Binary, %x: !T) -> !Unary {{
  %p = ctl.partial %f(%x) : (!Binary, !T) -> !Unary
  return %p : !Unary
}}
func.func @main(%a: f32, %b: f32, %x: !T, %y: !T) -> (!T, !T, !T) {{
  %f = ctl.call @make(%a) : (f32) -> !Binary
  %g = ctl.call @make(%b) : (f32) -> !Binary
  %first = ctl.call %f(%x, %y) : (!Binary, !T, !T) -> !T
  %u = ctl.call @bind(%f, %first) : (!Binary, !T) -> !Unary
  %v = ctl.call @bind(%g, %first) : (!Binary, !T) -> !Unary
  %second = ctl.call @compose(%u, %v, %y) : (!Unary, !Unary, !T) -> !T
  %third = ctl.call @compose(%u, %u, %x) : (!Unary, !Unary, !T) -> !T
  return %first, %second, %third : !T, !T, !T
}}""")

    def formula(a, b, x, y):
        first = a * x + y
        return first, (a + b) * first + y, 2 * a * first + x

    binder.check([(2.0, -0.5, ramp(n), ramp(n, seed=1)) for n in (0, 5, 70)], formula)


def test_chosen_by_a_switch_and_called_elsewhere(program):
    chooser = program(f"""{LIBRARY}
func.func @choose(%index: i64, %gain: f32, %x: !T) -> !Unary {{
  %same = ctl.partial @identity() : () -> !Unary
  %add = ctl.partial @axpy(%gain, %x) : (f32, !T) -> !Unary
  %twice = ctl.partial @compose(%add, %add) : (!Unary, !Unary) -> !Unary
  %p = ctl.switch %index : i64 of %same, %add, %twice : !Unary
  return %p : !Unary
}}
func.func @main(%i: i64, %j: i64, %gain: f32, %x: !T) -> !T {{
  %f = ctl.call @choose(%i, %gain, %x) : (i64, f32, !T) -> !Unary
  %y = ctl.call %f(%x) : (!Unary, !T) -> !T
  %g = ctl.call @choose(%j, %gain, %y) : (i64, f32, !T) -> !Unary
  %z = ctl.call @compose(%g, %f, %x) : (!Unary, !Unary, !T) -> !T
  return %z : !T
}}""")
    chooser.check(
        [(i, j, 0.5, ramp(9)) for i in range(3) for j in range(3)],
        lambda i, j, gain, x: x + j * gain * (x + i * gain * x) + i * gain * x,
    )
    chooser.fails((1, 3, 0.5, ramp(9)), "index 3 selects none")


def test_swapped_and_replaced_in_a_loop(program):
    carrier = program(f"""{LIBRARY}
func.func @main(%trips: i64, %gain: f32, %x: !T) -> !T {{
  %same = ctl.partial @identity() : () -> !Unary
  %r:3 = ctl.for %c0 to %trips step %c1 carrying(%same, %same, %x) : !Unary, !Unary, !T {{
  ^bb0(%i: i64, %f: !Unary, %g: !Unary, %v: !T):
    %w = ctl.call %f(%x) : (!Unary, !T) -> !T
    %h = ctl.partial @axpy(%gain, %w) : (f32, !T) -> !Unary
    ctl.continue with %g, %h, %w : !Unary, !Unary, !T
  }}
  return %r#2 : !T
}}""")

    def formula(trips, gain, x):
        return x * np.float32(sum(gain**k for k in range(max(1, (trips + 1) // 2))))

    # A record or a tensor that a trip failed to release would pass the limit.
    carrier.check([(n, 0.5, ramp(40)) for n in (0, 1, 3, 6, 20_000)], formula, memory_limit=2**18)


def test_a_long_chain_is_built_called_and_freed(program):
    chain = program(f"""{LIBRARY}
func.func @main(%links: i64, %gain: f32, %x: !T) -> !T {{
  %same = ctl.partial @identity() : () -> !Unary
  %add = ctl.partial @axpy(%gain, %x) : (f32, !T) -> !Unary
  %all = ctl.for %c0 to %links step %c1 carrying(%same) : !Unary {{
  ^bb0(%i: i64, %f: !Unary):
    %g = ctl.partial @compose(%f, %add) : (!Unary, !Unary) -> !Unary
    ctl.continue with %g : !Unary
  }}
  %y = ctl.call %all(%x) : (!Unary, !T) -> !T
  return %y : !T
}}""")
    chain.check([(n, 1.0, ramp(3)) for n in (0, 1, 5_000)], lambda n, gain, x: x * (n + 1))


def test_bound_values_do_not_see_later_updates(program):
    holder = program(f"""{LIBRARY}
func.func @join(%flag: i1, %items: !S, %byte: i8, %extra: !T) -> !T {{
  %at = arith.extsi %byte : i8 to i64
  %all = ctl.case %flag : i1 -> !S {{
    ctl.yield %items : !S
  }}, {{
    %more = nn.sequence_insert %extra into %items[%at] : !T
    ctl.yield %more : !S
  }}
  %y = nn.sequence_join %all along 0 : !T
  return %y : !T
}}
func.func @main(%trips: i64, %start: !S, %x: !T) -> (!T, !T, !S) {{
  %first = ctl.partial @identity(%x) : (!T) -> !Ready
  %r:3 = ctl.for %c0 to %trips step %c1 carrying(%first, %start, %x) : !Ready, !S, !T {{
  ^bb0(%i: i64, %old: !Ready, %items: !S, %v: !T):
    %odd = arith.trunci %i : i64 to i1
    %byte = arith.trunci %i : i64 to i8
    %snapshot = ctl.partial @join(%odd, %items, %byte, %v) : (i1, !S, i8, !T) -> !Ready
    %w = nn.scatter %v over() independent 0 : !T {{
      %f = arith.sitofp %i : i64 to f32
      nn.store %f at[%c0] : f32
      nn.yield
    }}
    %longer = nn.sequence_insert %w into %items[%c0] : !T
    ctl.continue with %snapshot, %longer, %w : !Ready, !S, !T
  }}
  %a = ctl.call %r#0() : (!Ready) -> !T
  %b = ctl.call %r#0() : (!Ready) -> !T
  return %a, %b, %r#1 : !T, !T, !S
}}""")

    def formula(trips, items, v):
        seen = v
        for i in range(trips):
            seen = np.concatenate(items[:i] + [v] * (i % 2) + items[i:])
            v = np.concatenate([np.float32([i]), v[1:]])
            items = [v, *items]
        return seen, seen, items

    holder.check([(n, [ramp(2), ramp(4)], ramp(3, seed=2)) for n in range(5)], formula)


def test_continuations_are_tail_calls(program):
    summer = program("""
!Next = !ctl.partial<(i64) -> i64>
func.func @done(%v: i64) -> i64 {
  return %v : i64
}
func.func @add(%then: !Next, %n: i64, %v: i64) -> i64 {
  %sum = arith.addi %n, %v : i64
  %r = ctl.call %then(%sum) : (!Next, i64) -> i64
  return %r : i64
}
func.func @sum(%n: i64, %then: !Next) -> i64 {
  %more = arith.cmpi sgt, %n, %c0 : i64
  %less = arith.subi %n, %c1 : i64
  %later = ctl.partial @add(%then, %n) : (!Next, i64) -> !Next
  %finish = ctl.partial %then(%c0) : (!Next, i64) -> !ctl.partial<() -> i64>
  %recurse = ctl.partial @sum(%less, %later) : (i64, !Next) -> !ctl.partial<() -> i64>
  %p = ctl.switch %more : i1 of %finish, %recurse : !ctl.partial<() -> i64>
  %r = ctl.call %p() : (!ctl.partial<() -> i64>) -> i64
  return %r : i64
}
func.func @main(%n: i64) -> i64 {
  %done = ctl.partial @done() : () -> !Next
  %r = ctl.call @sum(%n, %done) : (i64, !Next) -> i64
  return %r : i64
}""")
    summer.check([(0,), (1,), (3_000,)], lambda n: n * (n + 1) // 2, depth_limit=1)


def test_a_partial_that_nothing_makes(program):
    hollow = program("""
!P = !ctl.partial<() -> i64>
func.func @make() -> !P {
  ctl.fail "cannot make one"
}
func.func @main(%enter: i1) -> i64 {
  %y = ctl.case %enter : i1 -> i64 {
    ctl.yield %c4 : i64
  }, {
    %p = ctl.call @make() : () -> !P
    %r = ctl.call %p() : (!P) -> i64
    ctl.yield %r : i64
  }
  return %y : i64
}""")
    hollow.check([(False,)], lambda enter: 4)
    hollow.fails((True,), "cannot make one")
