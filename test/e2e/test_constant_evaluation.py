"""Weights that a model computes from other weights are computed once, by the compiler."""

import json

import numpy as np

from support.eddyc import eddyc
from support.models import build, noise

X = noise(5, 40, seed=9)
COMPUTED = build(
    """(float[N, 40] x) => (float[N, 33] a, float[N, 33] b, float[N, 33] c, float[N, 33] d) {
      widened = Cast <to = 1> (half)
      a = MatMul (x, widened)

      levels = Cast <to = 1> (bytes)
      centred = Sub (levels, two_f)
      scaled = Mul (centred, scales)
      b = MatMul (x, scaled)

      squares = Mul (v, v)
      total = ReduceSum <keepdims = 0> (squares)
      norm = Sqrt (total)
      unit = Div (v, norm)
      turned = Transpose (unit)
      c = MatMul (x, turned)

      update = MatMul (down, up)
      positive = Greater (update, zero_f)
      merged = Where (positive, update, widened)
      d = MatMul (x, merged)
    }""",
    half=noise(40, 33).astype(np.float16),
    bytes=np.arange(40 * 33).reshape(40, 33).astype(np.int8),
    scales=noise(33, seed=1) / 100,
    v=noise(33, 40, seed=2),
    down=noise(40, 4, seed=3),
    up=noise(4, 33, seed=4),
)


def kernel_count(library):
    return json.loads(eddyc("inspect", library.path, "--format", "json"))["kernel_count"]


def test_only_the_products_remain(compiled):
    library = compiled(COMPUTED)
    library.check([(X,), (X[:0],)])
    assert kernel_count(library) == 1


def test_weights_of_other_types_need_no_kernel(compiled):
    model = build(
        """() => (float[40, 33] a, float[40, 33] b, float16[40, 33] c, bool[40, 33] d) {
          a = DequantizeLinear (bytes, scales, zeros)
          b = DequantizeLinear <axis = 0, block_size = 16> (bytes, block_scales)
          both = Concat <axis = 0> (a, b)
          flat = Reshape (both, pairs)
          peaks = ReduceMax <keepdims = 0> (flat, vec2)
          c = Cast <to = 10> (peaks)
          d = Less (a, b)
        }""",
        opset=21,
        ir=10,
        bytes=np.arange(40 * 33).reshape(40, 33).astype(np.int8),
        scales=noise(33),
        zeros=np.arange(33, dtype=np.int8),
        block_scales=noise(3, 33, seed=1),
        pairs=np.array([40, 33, 2]),
    )
    library = compiled(model)
    library.check([()])
    assert kernel_count(library) == 0


def test_the_values_do_not_depend_on_the_target(tmp_path):
    model = tmp_path / "model.onnx"
    model.write_bytes(COMPUTED.SerializeToString())
    texts = {
        eddyc("compile", model, "--emit", "loops", *flags)
        for flags in ([], ["--target", "aarch64-linux-gnu"], ["--target", "x86_64-linux-gnu"])
    }
    assert len(texts) == 1


def test_a_fault_in_an_arm_waits_for_that_arm(compiled):
    library = compiled(
        build(
            """(bool c) => (int64[100] y) {
              y = If (c) <
                then_branch = t () => (int64[100] q) { q = Div (top, bottom) },
                else_branch = e () => (int64[100] s) { s = Sub (top, bottom) }>
            }""",
            top=np.arange(100) * 3,
            bottom=np.arange(100),
        )
    )
    library.check([(False,)], lambda c: (np.arange(100) * 2,))
    assert "division by 0" in library.run_error(True)
