"""Random .mlir programs with recursion and partials, each with its meaning as a Python function.

Every function takes fuel first, and passes less of it on, so that recursion ends.
"""

import functools
import itertools
import random
from dataclasses import dataclass, field

import numpy as np

INT, FIXED, OPEN, ITEMS, UNARY, READY = "i64", "!F", "!O", "!S", "!Unary", "!Ready"
DATA = [INT, FIXED, OPEN, ITEMS]
TYPES = [*DATA, UNARY, READY]
ALIASES = """!Fuel = i64
!F = tensor<4xi64>
!O = tensor<?xi64>
!S = !nn.sequence<i64>
!Unary = !ctl.partial<(i64) -> !F>
!Ready = !ctl.partial<() -> !F>
func.func @leaf(%t: !F, %n: i64) -> !F {
  return %t : !F
}
"""
DEEPEST = 3
# Keeps every integer small and not negative.
MASK = 1023


class TooLong(Exception):
    """The run would take too many steps, or too much memory."""


def listed(values):
    return ", ".join(values)


@dataclass
class Block:
    """Ops as text, and as steps that update a dictionary of values."""

    source: "Source"
    scope: dict
    may_call: bool
    depth: int = 0
    lines: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    results: list = field(default_factory=list)

    def nested(self, types=(), may_call=True):
        block = Block(self.source, dict(self.scope), self.may_call and may_call, self.depth + 1)
        return block, [block.declare(kind) for kind in types]

    def declare(self, kind):
        name = f"%v{next(self.source.numbers)}"
        self.scope[name] = kind
        return name

    def typed(self, names):
        return f"{listed(names)} : {listed(self.scope[name] for name in names)}"

    def emit(self, types, text, step):
        names = [self.declare(kind) for kind in types]
        self.lines.append(f"  {listed(names)} = {text}")
        self.steps.append(lambda env: env.update(zip(names, step(env), strict=True)))
        return names

    def op(self, kind, text, operands, function):
        return self.emit([kind], text, lambda env: [function(*map(env.get, operands))])[0]

    def run(self, env, arguments=()):
        self.source.spend(len(self.steps) + 1)
        env = {**env, **dict(arguments)}
        for step in self.steps:
            step(env)
        return [env[name] for name in self.results]

    def text(self, terminator):
        return "\n".join([*self.lines, f"  {terminator} {self.typed(self.results)}"])

    def pick(self, kind):
        names = [name for name, has in self.scope.items() if has == kind]
        return self.source.random.choice(names + names[-2:] * 2) if names else self.make(kind)

    def fill(self, types):
        choose = self.source.random.choice
        compound = [self.branch, self.loop] * (self.depth < DEEPEST) + [self.call] * 2
        for _ in range(choose([0, 1, 2, 3, 4])):
            if choose([True, False]):
                self.make(choose(TYPES))
            else:
                choose(compound)(self.source.some(TYPES))
        ends_in_place = choose([True, False, False])
        self.results = choose(compound)(types) if ends_in_place else [*map(self.pick, types)]

    def constant(self, value):
        return self.op(INT, f"arith.constant {value} : i64", [], lambda: value)

    def arith(self, name, a, b, function):
        return self.op(INT, f"arith.{name} {a}, {b} : i64", [a, b], function)

    def below(self, limit):
        return self.arith("remui", self.pick(INT), limit, lambda a, b: a % b)

    def condition(self):
        a, b = self.pick(INT), self.pick(INT)
        return self.op("i1", f"arith.cmpi slt, {a}, {b} : i64", [a, b], lambda a, b: a < b)

    def selector(self):
        """A value and how many choices it has."""
        if self.source.random.random() < 0.3:
            return self.below(self.constant(3)), 3
        is_known = "i1" in self.scope.values() and self.source.random.random() < 0.3
        return self.pick("i1") if is_known else self.condition(), 2

    def size(self, t):
        return self.op(INT, f"nn.dim {t}[0] : {self.scope[t]}", [t], len)

    def make(self, kind):
        makers = {
            INT: [self.element, self.total, lambda: self.constant(self.source.random.randrange(5))],
            FIXED: [self.combine, lambda: self.update(FIXED)],
            OPEN: [self.append, lambda: self.update(OPEN), self.join],
            ITEMS: [self.insert],
            UNARY: [self.bind, lambda: self.switch(UNARY)],
            READY: [self.bind_further, lambda: self.switch(READY)],
        }[kind]
        return self.source.random.choice(makers if kind in self.scope.values() else makers[:1])()

    def element(self):
        t = self.pick(self.source.random.choice([FIXED, OPEN]))
        i = self.below(self.size(t))
        return self.op(INT, f"nn.extract {t}[{i}] : {self.scope[t]}", [t, i], lambda t, i: t[i])

    def total(self):
        total = self.arith("addi", self.pick(INT), self.pick(INT), lambda a, b: a + b)
        return self.arith("andi", total, self.constant(MASK), lambda a, b: a & b)

    def combine(self):
        a, b, n, mask = self.pick(FIXED), self.pick(FIXED), self.pick(INT), self.constant(MASK)
        text = f"""nn.map : !F {{ ^bb0(%i: i64):
    %last = arith.constant 3 : i64  %j = arith.subi %last, %i : i64
    %a = nn.extract {a}[%i] : !F  %b = nn.extract {b}[%j] : !F
    %p = arith.muli %a, {n} : i64  %s = arith.addi %p, %b : i64
    %r = arith.andi %s, {mask} : i64  nn.yield %r : i64 }}"""
        return self.op(FIXED, text, [a, b, n], lambda a, b, n: (a * n + b[::-1]) & MASK)

    def update(self, kind):
        t, n = self.pick(kind), self.pick(INT)
        i = self.below(self.size(t))
        body = f"nn.store {n} at[{i}] : i64  nn.yield"
        text = f"nn.scatter {t} over() independent 0 : {kind} {{ {body} }}"
        return self.op(kind, text, [t, i, n], lambda t, i, n: np.r_[t[:i], n, t[i + 1 :]])

    def append(self):
        a, b = self.pick(OPEN if OPEN in self.scope.values() else FIXED), self.pick(FIXED)
        size = self.arith("addi", self.size(a), self.size(b), lambda a, b: a + b)
        del self.scope[size]
        text = f"nn.concat[{size}] {a}, {b} along 0 : ({self.scope[a]}, !F) -> !O"
        return self.op(OPEN, text, [a, b], lambda a, b: self.source.concatenate([a, b]))

    def insert(self):
        if ITEMS not in self.scope.values():
            self.op(ITEMS, "nn.sequence_empty : !S", [], list)
        s, t = self.pick(ITEMS), self.pick(self.source.random.choice([FIXED, OPEN]))
        text = f"nn.sequence_insert {t} into {s}[{self.constant(0)}] : {self.scope[t]}"
        return self.op(ITEMS, text, [s, t], lambda s, t: [t, *s])

    def join(self):
        s = self.insert()
        return self.op(OPEN, f"nn.sequence_join {s} along 0 : !O", [s], self.source.concatenate)

    def apply(self, op, target, arguments, types, function):
        """Emits a `ctl.call` or a `ctl.partial`. `function` takes the target and the arguments."""
        operands = [target] * (target in self.scope) + arguments
        signature = f"({listed(self.scope[name] for name in operands)}) -> ({listed(types)})"
        text = f"ctl.{op} {target}({listed(arguments)}) : {signature}"

        def step(env):
            return function(
                env.get(target) or self.source.meanings[target], *map(env.get, arguments)
            )

        return self.emit(types, text, step)

    def partial(self, kind, target, arguments):
        return self.apply("partial", target, arguments, [kind], lambda *a: [functools.partial(*a)])[
            0
        ]

    def bind(self):
        # The functions below may need a partial themselves, so there must be a first one.
        if not self.may_call or UNARY not in self.scope.values():
            leaf = self.partial(UNARY, "@leaf", [self.pick(FIXED)])
        if not self.may_call:
            return leaf
        name = self.source.random.choice(["@f0", "@f1"])
        bound = self.source.signatures[name][0][:-1]
        return self.partial(UNARY, name, ["%less", *map(self.pick, bound)])

    def bind_further(self):
        return self.partial(READY, self.pick(UNARY), [self.pick(INT)])

    def switch(self, kind):
        selector, count = self.selector()
        choices = [self.pick(kind) for _ in range(count)]
        text = f"ctl.switch {self.typed([selector])} of {listed(choices)} : {kind}"
        return self.op(kind, text, [selector, *choices], lambda k, *choices: choices[int(k)])

    def call(self, types):
        """Gives values of these types, straight from the call if its results match."""
        choose = self.source.random.choice
        if self.may_call and choose([True, True, False]):
            names = list(self.source.signatures)
            target = choose(names + [n for n in names if self.source.signatures[n][1] == types] * 3)
            parameters, results = self.source.signatures[target]
            arguments = ["%less", *map(self.pick, parameters)]
        else:
            target, results = self.pick(choose([UNARY, READY])), [FIXED]
            arguments = [self.pick(INT)] * (self.scope[target] == UNARY)
        names = self.apply("call", target, arguments, results, lambda f, *a: f(*a))
        return names if results == types else [*map(self.pick, types)]

    def branch(self, types, selector=None):
        chosen, count = (selector, 2) if selector else self.selector()
        arms = [self.nested(may_call=not selector or k == 1)[0] for k in range(count)]
        for arm in arms:
            arm.fill(types)
        regions = listed(f"{{\n{arm.text('ctl.yield')} }}" for arm in arms)
        text = f"ctl.case {self.typed([chosen])} -> {listed(types)} {regions}"
        return self.emit(types, text, lambda env: arms[int(env[chosen])].run(env))

    def loop(self, types):
        start, limit = self.below(self.constant(4)), self.below(self.constant(4))
        delta = self.source.random.choice([1, 1, 2, -1])
        step, inits = self.constant(delta), [*map(self.pick, types)]
        del self.scope[step]
        body, parameters = self.nested([INT, *types])
        body.fill(types)
        more = body.condition() if self.source.random.random() < 0.3 else None
        header = listed(f"{name}: {body.scope[name]}" for name in parameters)
        ending = f"ctl.continue {f'if {more} ' if more else ''}with"
        text = f"""ctl.for {start} to {limit} step {step} carrying({listed(inits)})
    : {listed(types)} {{ ^bb0({header}):\n{body.text(ending)} }}"""
        body.results = [*body.results, more] if more else body.results

        def run(env):
            carried = [env[name] for name in inits]
            for i in range(env[start], env[limit], delta):
                carried = body.run(env, zip(parameters, [i, *carried], strict=True))
                if more and not carried.pop():
                    break
            return carried

        return self.emit(types, text, run)


class Source:
    """`text` is a program, and `run` gives its outputs for `inputs()`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()
        self.meanings = {"@leaf": lambda t, n: [t]}
        self.signatures = {
            f"@f{k}": ([FIXED, *self.some(TYPES), INT], [FIXED] if k < 2 else self.some(TYPES))
            for k in range(self.random.randint(2, 4))
        }
        functions = {**self.signatures, "@main": (DATA, DATA)}
        self.text = ALIASES + "".join(
            self.define(name, *types) for name, types in functions.items()
        )

    def some(self, types):
        return self.random.choices(types, k=self.random.randint(1, 3))

    def define(self, name, parameters, results):
        body = Block(self, {"%less": "!Fuel"}, may_call=True)
        names = [body.declare(kind) for kind in parameters]
        body.lines += ["  %less = arith.subi %fuel, %c1 : i64"]
        body.steps.append(lambda env: env.update({"%less": env["%fuel"] - 1}))
        more = body.op("i1", "arith.cmpi sgt, %fuel, %c0 : i64", ["%fuel"], lambda fuel: fuel > 0)
        body.results = body.branch(results, more)
        self.meanings[name] = lambda *a: body.run({}, zip(["%fuel", *names], a, strict=True))
        header = listed(f"{name}: {body.scope[name]}" for name in names)
        lines = body.text("return")
        return f"func.func {name}(%fuel: i64, {header}) -> ({listed(results)}) {{\n{lines}\n}}\n"

    def spend(self, steps):
        self.budget -= steps
        if self.budget < 0:
            raise TooLong

    def concatenate(self, tensors):
        self.spend(sum(map(len, tensors)) // 64)
        return np.concatenate(tensors)

    def inputs(self):
        def tensor(size):
            return np.array([self.random.randrange(9) for _ in range(size)])

        choose = self.random.randint
        return (
            choose(1, 3),
            choose(0, 5),
            tensor(4),
            tensor(choose(1, 9)),
            [tensor(2)] * choose(0, 2),
        )

    def run(self, *inputs):
        self.budget = 100_000
        return tuple(self.meanings["@main"](*inputs))
