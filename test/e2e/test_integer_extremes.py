"""Divisions that a processor would trap on, and sizes that would overflow."""

import numpy as np
import pytest

from support.eddyc import compile_model, eddyc
from support.models import build

TYPES = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
OPERATORS = {"q": "Div", "m": "Mod", "r": "Mod <fmod = 1>"}
# Scalars stay in registers, and this many elements fill vectors and leave a rest.
LENGTH = 67


def extremes(name):
    """The quotient that a signed type cannot hold, or an unsigned type's largest operands."""
    limits = np.iinfo(name)
    return (limits.min, -1) if limits.min else (limits.max, limits.max)


@pytest.fixture(scope="module")
def divisions(tmp_path_factory):
    """Every operator and type, with a scalar, a tensor and a constant as the divisor."""
    inputs, outputs, nodes = [], [], []
    for name in TYPES:
        inputs += [f"{name} a_{name}", f"{name} b_{name}"]
        inputs += [f"{name}[N] u_{name}", f"{name}[N] v_{name}"]
        for letter, operator in OPERATORS.items():
            for left, right in "ab", "uv", "uk", "jk":
                result = f"{letter}{left}{right}_{name}"
                outputs.append(f"{name}{'[N]' * (left == 'u')} {result}")
                nodes.append(f"{result} = {operator} ({left}_{name}, {right}_{name})")
    constants = {
        f"{letter}_{name}": np.array(value, name)
        for name in TYPES
        for letter, value in zip("jk", extremes(name), strict=True)
    }
    text = f"({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {' '.join(nodes)} }}"
    return compile_model(build(text, **constants), tmp_path_factory.mktemp("divisions"))


def operands():
    return [
        np.full(shape, value, name)
        for name in TYPES
        for shape in ((), LENGTH)
        for value in extremes(name)
    ]


def test_the_lowest_value_over_minus_one_wraps(divisions):
    expected = [
        np.full(shape, result, name)
        for name in TYPES
        for result in (np.iinfo(name).min or 1, 0, 0)
        for shape in ((), LENGTH, LENGTH, ())
    ]
    divisions.check([operands()], lambda *_: expected)


@pytest.mark.parametrize("divisor", range(1, 4 * len(TYPES), 2))
def test_a_zero_divisor_is_an_error(divisions, divisor):
    inputs = operands()
    inputs[divisor].flat[-1] = 0
    assert f"_{TYPES[divisor // 4]}'): integer division by 0" in divisions.run_error(*inputs)


def empty(*shape):
    return np.empty(shape, np.uint8)


@pytest.fixture(scope="module")
def sizes(tmp_path_factory):
    """Empty tensors can have any sizes, and `which` picks what is made of them."""
    arms = [
        "[flatten] made = Flatten <axis = 2> (sum)",
        """lead = Shape <end = 2> (sum)  count = ReduceProd (lead)
            target = Concat <axis = 0> (count, vec0)
            [reshape] made = Reshape <allowzero = 1> (sum, target)""",
        "[concat] made = Concat <axis = 0> (a, a, a)",
        """items = SequenceConstruct (a, a, a)
            [join] made = ConcatFromSequence <axis = 0> (items)""",
    ]
    text = f"y{len(arms)} = Shape (sum)"
    for n, nodes in reversed(list(enumerate(arms))):
        text = f"""n{n} = Constant <value_int = {n}> ()  c{n} = Equal (which, n{n})
            y{n} = If (c{n}) <then_branch = t () => (t) {{ {nodes}  t = Shape (made) }},
                              else_branch = e () => (y{n + 1}) {{ {text} }}>"""
    model = build(f"""(int64 which, uint8[A, 1, Z] a, uint8[1, B, Z] b) => (int64[R] y0) {{
        sum = Add (a, b)
        {text}
    }}""")
    return compile_model(model, tmp_path_factory.mktemp("sizes"))


def test_vast_empty_tensors_keep_their_sizes(sizes):
    a, b = 2**24, 2**20
    shapes = [[a * b, 0], [a * b, 0], [3 * a, 1, 0], [3 * a, 1, 0], [a, b, 0]]
    data = [(which, empty(a, 1, 0), empty(1, b, 0)) for which in range(len(shapes))]
    sizes.check(data, lambda which, *_: [shapes[which]])


@pytest.mark.parametrize(
    ("which", "node"), list(enumerate(["flatten", "reshape", "concat", "join"]))
)
def test_sizes_that_overflow_are_errors(sizes, which, node):
    assert f"'{node}'" in sizes.run_error(which, empty(2**47, 1, 0), empty(1, 2**17, 0))


def test_an_input_past_the_limit_is_refused(sizes):
    assert "input 'a'" in sizes.run_error(0, empty(2**48 + 1, 1, 0), empty(1, 1, 0))


def test_kernels_skip_vast_empty_tensors(compiled):
    model = build("""(float[A, B, Z] x) => (float[A, Z, B] y, float total) {
        squashed = Tanh (x)
        y = Transpose <perm = [0, 2, 1]> (squashed)
        total = ReduceSum <keepdims = 0> (y)
    }""")
    library = compiled(model)
    data = library.write_inputs([np.empty((2**24, 2**24, 0), np.float32)])
    assert "total: float32[] {0}" in eddyc("run", library.path, "--data", data)
