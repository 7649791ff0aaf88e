"""`ctl.for` and `ctl.while` in .mlir programs."""

import itertools

import numpy as np

from support import native
from support.models import INT64_MAX, INT64_MIN, ramp

# Gives the number of trips and the last counter, and ends early after 5 trips.
COUNT = """
func.func @{name}(%start: i64, %limit: i64, %delta: i64) -> (i64, i64) {{
  %r:2 = ctl.for {bounds} carrying(%c0, %c7) : i64, i64 {{
  ^bb0(%i: i64, %trips: i64, %last: i64):
    %next = arith.addi %trips, %c1 : i64
    %more = arith.cmpi slt, %next, %c5 : i64
    ctl.continue if %more with %next, %i : i64, i64
  }}
  return %r#0, %r#1 : i64, i64
}}
"""
ENDS = [
    INT64_MIN,
    INT64_MIN + 1,
    INT64_MIN + 3,
    -4,
    0,
    1,
    3,
    INT64_MAX - 3,
    INT64_MAX - 1,
    INT64_MAX,
]
DELTAS = [INT64_MIN, INT64_MIN + 1, -(2**62), -3, -1, 1, 2, 2**62, INT64_MAX]


def count(start, limit, delta):
    counters = range(start, limit, delta)[:5]
    return len(counters), counters[-1] if counters else 7


def test_run_time_bounds(program):
    counter = program(COUNT.format(name="main", bounds="%start to %limit step %delta"))
    with counter.context() as context:
        for bounds in itertools.product(ENDS, ENDS, DELTAS):
            assert tuple(context.run(*bounds)) == count(*bounds), bounds
    counter.fails((0, 3, 0), r"program\.mlir:3: the step of the loop is zero")
    counter.fails((3, 3, 0), "the step of the loop is zero")


def dispatch(bounds):
    """A program whose first input selects which of the loops to run."""
    loops = [COUNT.format(name=f"loop{k}", bounds=text) for k, text in enumerate(bounds)]
    arms = ", ".join(
        f"{{ %r:2 = ctl.call @loop{k}(%a, %b, %d) : (i64, i64, i64) -> (i64, i64)"
        " ctl.yield %r#0, %r#1 : i64, i64 }"
        for k in range(len(bounds))
    )
    return f"""{"".join(loops)}
func.func @main(%which: i64, %a: i64, %b: i64, %d: i64) -> (i64, i64) {{
  %s:2 = ctl.case %which : i64 -> i64, i64 {arms}
  return %s#0, %s#1 : i64, i64
}}"""


def test_constant_deltas(program):
    counters = program(dispatch([f"%start to %limit step %c{delta}" for delta in [*DELTAS, 0]]))
    with counters.context() as context:
        for (k, delta), start, limit in itertools.product(enumerate(DELTAS), ENDS, ENDS):
            assert tuple(context.run(k, start, limit, 0)) == count(start, limit, delta)
    counters.fails((len(DELTAS), 0, 3, 1), "the step of the loop is zero")


def test_constant_bounds(program):
    ends = [INT64_MIN, 2, INT64_MAX]
    bounds = list(itertools.product(ends, ends, [INT64_MIN, -1, 1, INT64_MAX]))
    counters = program(dispatch([f"%c{a} to %c{b} step %c{d}" for a, b, d in bounds]))
    counters.check([(k, 0, 0, 0) for k in range(len(bounds))], lambda k, *_: count(*bounds[k]))


def test_zero_delta_fails_although_nothing_needs_the_loop(program):
    idle = program("""
func.func @main(%n: i64, %delta: i64) -> i64 {
  %same = ctl.for %c0 to %c3 step %delta carrying(%n) : i64 {
  ^bb0(%i: i64, %kept: i64):
    ctl.continue with %kept : i64
  }
  return %same : i64
}""")
    idle.check([(4, 1), (4, -1)], lambda n, delta: n)
    idle.fails((4, 0), "the step of the loop is zero")


def test_invariant_remainder_stays_behind_its_guards(program):
    total = program("""
func.func @main(%trips: i64, %go: i1, %a: i64, %b: i64) -> i64 {
  %sum = ctl.for %c0 to %trips step %c1 if %go carrying(%c0) : i64 {
  ^bb0(%i: i64, %total: i64):
    %valid = arith.cmpi sgt, %b, %i : i64
    ctl.check %valid, "divisor {0} in trip {1}"(%b, %i)
    %rest = arith.remsi %a, %b : i64
    %floor = arith.floordivsi %a, %b : i64
    %both = arith.addi %rest, %floor : i64
    %next = arith.addi %total, %both : i64
    ctl.continue with %next : i64
  }
  return %sum : i64
}""")
    total.check([(0, True, 9, 0), (3, False, 9, 0)], lambda *_: 0)
    total.check([(3, True, 9, 4)], lambda *_: 9)
    total.fails((3, True, 9, 0), "divisor 0 in trip 0")
    total.fails((3, True, 9, 2), "divisor 2 in trip 2")


def test_nested_loops_rotate_and_update_tensors(program):
    def formula(x, y, n):
        a, b = x.copy(), y.copy()
        for i in range(n, 0, -1):
            for j in range(0, i, 2):
                a[j % len(a)] += b[0]
                a, b = b, a
        return a, b, x

    rotate = program("""
!T = tensor<?xf32>
func.func @main(%x: !T, %y: !T, %n: i64) -> (!T, !T, !T) {
  %r:2 = ctl.for %n to %c0 step %c-1 carrying(%x, %y) : !T, !T {
  ^bb0(%i: i64, %p: !T, %q: !T):
    %s:2 = ctl.for %c0 to %i step %c2 carrying(%p, %q) : !T, !T {
    ^bb0(%j: i64, %a: !T, %b: !T):
      %size = nn.dim %a[0] : !T
      %at = arith.remsi %j, %size : i64
      %changed = nn.scatter %a over() independent 0 : !T {
        %old = nn.load[%at] : f32
        %add = nn.extract %b[%c0] : !T
        %new = arith.addf %old, %add : f32
        nn.store %new at[%at] : f32
        nn.yield
      }
      ctl.continue with %b, %changed : !T, !T
    }
    ctl.continue with %s#0, %s#1 : !T, !T
  }
  return %r#0, %r#1, %x : !T, !T, !T
}""")
    rotate.check([(ramp(3), ramp(5, seed=1), n) for n in (0, 1, 2, 6)], formula)


def test_while_grows_a_sequence(program):
    def collatz(n):
        return [] if n == 1 else [np.array([n]), *collatz(3 * n + 1 if n % 2 else n // 2)]

    walk = program("""
!S = !nn.sequence<i64>
func.func @main(%start: i64) -> !S {
  %none = nn.sequence_empty : !S
  %r:2 = ctl.while carrying(%start, %none) : i64, !S {
  ^bb0(%n: i64, %seen: !S):
    %more = arith.cmpi ne, %n, %c1 : i64
    ctl.yield %more : i1
  } do {
  ^bb0(%n: i64, %seen: !S):
    %item = nn.from_scalars %n : tensor<1xi64>
    %end = nn.sequence_length %seen : !S
    %longer = nn.sequence_insert %item into %seen[%end] : tensor<1xi64>
    %odd = arith.trunci %n : i64 to i1
    %next = ctl.case %odd : i1 -> i64 {
      %half = arith.divsi %n, %c2 : i64
      ctl.yield %half : i64
    }, {
      %triple = arith.muli %n, %c3 : i64
      %up = arith.addi %triple, %c1 : i64
      ctl.yield %up : i64
    }
    ctl.yield %next, %longer : i64, !S
  }
  return %r#1 : !S
}""")
    walk.check([(1,), (6,), (27,)], collatz)
    walk.fails((0,), r"program\.mlir:5", native.ITERATION_LIMIT, iteration_limit=100)


def test_regions_that_always_fail(program):
    failing = program("""
func.func @main(%n: i64, %enter: i1) -> i64 {
  %a = ctl.for %c0 to %n step %c1 carrying(%n) : i64 {
  ^bb0(%i: i64, %v: i64):
    ctl.fail "body {0} {{}"(%v)
  }
  %b = ctl.case %enter : i1 -> i64 {
    ctl.yield %a : i64
  }, {
    %w = ctl.while carrying(%a) : i64 {
    ^bb0(%v: i64):
      ctl.fail "condition"
    } do {
    ^bb0(%v: i64):
      %u = arith.addi %v, %c1 : i64
      ctl.yield %u : i64
    }
    ctl.yield %w : i64
  }
  return %b : i64
}""")
    failing.check([(-2, False)], lambda n, enter: n)
    failing.fails((2, False), r"program\.mlir:5: body 2 \{\}$")
    failing.fails((0, True), r"program\.mlir:12: condition$")
