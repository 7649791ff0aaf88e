"""Values between the nodes of an fp16 or bf16 model are floats, and weights stay narrow."""

import ml_dtypes
import numpy as np
import pytest

from support.eddyc import text_after
from support.models import build, noise

# Their squares pass 65,504, the largest fp16.
LARGE = (300 + 10 * noise(4, 40)).astype(np.float16)
# A result that is rounded once is within half a step of the truth.
HALF_STEP = 2**-11 * 1.01

# Each makes `moved`, with the elements of `square` in their places, from `square` and `x`.
ROUTES = {
    "direct": "moved = Identity (square)",
    "views": "t = Transpose (square) r = Reshape (t, turned) moved = Transpose (r)",
    "gather": "moved = Gather (square, rows)",
    "concat": "both = Concat <axis = 0> (square, x) moved = Slice (both, vec0, four)",
    "scatter": "at = Unsqueeze (rows, vec1) moved = ScatterND (x, at, square)",
    "pad": "wider = Pad (square, below) moved = Slice (wider, vec0, four)",
    "where": "moved = Where (flag, square, x)",
    "same_type": "moved = Cast <to = 10> (square)",
    "product": "moved = MatMul (square, eye)",
    "branch": """moved = If (flag) <
        then_branch = t () => (float16[N, 40] a) { a = Abs (square) },
        else_branch = e () => (float16[N, 40] b) { b = Identity (x) }>""",
}


def test_a_value_between_nodes_may_pass_the_range(compiled):
    lines = [
        f"{route.replace('moved', f'moved_{name}')} {name} = Sqrt (moved_{name})"
        for name, route in ROUTES.items()
    ]
    outputs = ", ".join(f"float16[N, 40] {name}" for name in ROUTES)
    model = build(
        f"(float16[N, 40] x, bool flag) => ({outputs}) {{ square = Mul (x, x) {' '.join(lines)} }}",
        turned=[40, -1],
        rows=np.arange(4),
        four=[4],
        below=[0, 0, 1, 0],
        eye=np.eye(40, dtype=np.float16),
    )
    compiled(model).check([(LARGE, True)], lambda x, _: [x] * len(ROUTES), rtol=0, atol=0)


def test_a_single_number_may_pass_the_range(check):
    text = "(float16[N] x) => (float16[1] y) { s = ReduceSumSquare (x) y = Sqrt (s) }"
    check(build(text), [([300, 400],)], lambda _: ([500],), rtol=0)


@pytest.mark.parametrize("calls", [1, 20], ids=["inlined", "called"])
def test_a_function_takes_and_gives_unrounded_values(compiled, calls):
    chain = " ".join(f"v{k + 1} = local.Same (v{k})" for k in range(calls))
    steps = " ".join(f"a{k + 1} = Neg (a{k})" for k in range(16))
    library = compiled(
        build(f"""(float16[N, 40] x) => (float16[N, 40] y) {{
            v0 = Mul (x, x) {chain} y = Sqrt (v{calls})
        }}
        <domain: "local", opset_import: ["" : 18]>
        Same (a0) => (a16) {{ {steps} }}""")
    )
    assert ("ctl.call" in text_after("import", library)) == (calls > 1)
    library.check([(LARGE,)], lambda x: (x,), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "code", "dtype"), [("float16", 10, np.float16), ("bfloat16", 16, ml_dtypes.bfloat16)]
)
def test_only_a_cast_and_an_output_round(check, name, code, dtype):
    text = f"""({name}[N] x, float[N] f) => ({name}[N] out, float[N] kept, float[N] asked) {{
        out = Mul (x, x)
        kept = Cast <to = 1> (out)
        narrow = Cast <to = {code}> (f)
        asked = Cast <to = 1> (narrow)
    }}"""

    def formula(x, f):
        square = np.square(x.astype(np.float32))
        return square.astype(dtype), square, f.astype(dtype)

    check(build(text), [(noise(50), noise(50))], formula, rtol=0, atol=0)


def test_bits_and_text_are_those_of_the_rounded_value(check):
    text = """(float16[N] x) => (uint16[N] bits, float[N] read) {
        square = Mul (x, x)
        bits = BitCast <to = 4> (square)
        words = Cast <to = 8> (square)
        read = Cast <to = 1> (words)
    }"""
    model = build(text, opset=26, ir=13)
    check(model, [(noise(50),)], lambda x: ((x * x).view(np.uint16), x * x), rtol=1e-7, atol=0)


def test_an_operator_that_is_a_function_is_rounded_once(check):
    text = """(float16[N] x, float16[N] gain) => (float16[N] elu, float16[N] selu, float16[N] rms) {
        elu = Elu (x)
        selu = Selu (x)
        rms = RMSNormalization (x, gain)
    }"""
    inputs = (noise(200) * np.logspace(-2, 3, 200), noise(200, seed=1))

    def formula(x, gain):
        x = x.astype(np.float64)
        below = np.expm1(np.minimum(x, 0))
        selu = 1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * below)
        return np.where(x > 0, x, below), selu, x / np.sqrt(np.mean(x * x) + 1e-5) * gain

    # The expected values are rounded too, so a few may fall on the other side of a tie.
    check(build(text, 23, 11), [inputs], formula, rtol=2 * HALF_STEP, atol=1e-7)


def test_a_loop_rounds_what_it_carries_as_onnxruntime_does(check):
    text = """(float16[N] x, int64 n) => (float16[N] y, float16[T, N] all) {
        start = Mul (x, x)
        y, all = Loop (n, yes, start) <body = b (int64 i, bool go, float16[N] a)
            => (bool again, float16[N] sum, float16[N] seen) {
            again = Identity (go)
            sum = Add (a, x)
            seen = Sub (sum, a)
        }>
    }"""

    def formula(x, n):
        total, seen = x * x, []
        for _ in range(n):
            seen.append(x)
            total = total + x
        return total, np.stack(seen)

    check(build(text), [(np.arange(1, 9) / 8, 3000)], formula, rtol=0, atol=0)


def test_weights_and_a_growing_cache_stay_narrow(compiled):
    text = """(int64[N] ids, float16[P, 256] past)
        => (float16[N, 1024] y, float16[Q, 256] present) {
        embedded = Gather (table, ids)
        key = Mul (embedded, embedded)
        grown = Concat <axis = 0> (past, key)
        present = Identity (grown)
        mean = ReduceMean (grown, vec0)
        mixed = Add (embedded, mean)
        y = Gemm <transB = 1> (mixed, weight)
    }"""
    table, weight = (noise(1024, 256, seed=k).astype(np.float16) / 8 for k in (1, 2))
    library = compiled(build(text, table=table, weight=weight))
    library.check([([3, 1000], noise(5, 256))], rtol=2e-3, atol=1e-3)
    assert library.path.stat().st_size < 1.25 * (table.nbytes + weight.nbytes)
    (concat,) = (line for line in text_after("import", library).splitlines() if "nn.concat" in line)
    assert "f32" not in concat
