"""Loops of the kinds that the benchmark has, at sizes that suit an emulator."""

import numpy as np
import onnx

from bench import silero
from support.models import build, noise


def lstm_loop():
    """Its states go into a sequence, and its input projections are batched in an outer loop."""
    return build(
        """(float[T, 1, 8] x, float[1, 16] h0, float[1, 16] c0) => (float[T, 1, 16] y) {
        shape = Shape(x)
        steps = Gather(shape, zero)
        none = SequenceEmpty<dtype = 1>()
        h, c, all = Loop(steps, yes, h0, c0, none) <body = step
            (int64 t, bool go, h1, c1, some) => (go, h2, c2, more) {
          row = Gather(x, t)
          a = MatMul(row, w)
          b = MatMul(h1, u)
          gates = Add(a, b)
          i, f, g, o = Split<axis = 1, num_outputs = 4>(gates)
          si = Sigmoid(i)
          sf = Sigmoid(f)
          tg = Tanh(g)
          so = Sigmoid(o)
          kept = Mul(sf, c1)
          new = Mul(si, tg)
          c2 = Add(kept, new)
          tc = Tanh(c2)
          h2 = Mul(so, tc)
          more = SequenceInsert(some, h2)
        }>
        y = ConcatFromSequence<axis = 0, new_axis = 1>(all)
        }""",
        w=noise(8, 64, seed=1) / 4,
        u=noise(16, 64, seed=2) / 4,
    )


def lstm_inputs(steps):
    return noise(steps, 1, 8), noise(1, 16, seed=3), noise(1, 16, seed=4)


def greedy_decoder():
    """It attends, picks a token, appends it, and ends at a limit that it tests on the device."""
    return build(
        """(float[S, 16] memory, int64[1] start, float limit) => (int64[N] text) {
        last, spent, text = Loop(forever, yes, start, zero_f, start) <body = step
            (int64 t, bool go, token, before, past) => (more, best, after, longer) {
          [embed] query = Gather(table, token)
          keys = Transpose(memory)
          scores = MatMul(query, keys)
          weights = Softmax(scores)
          context = MatMul(weights, memory)
          mixed = Add(context, query)
          logits = MatMul(mixed, out)
          best = ArgMax<axis = 1, keepdims = 0>(logits)
          longer = Concat<axis = 0>(past, best)
          total = ReduceSum<keepdims = 0>(weights)
          after = Add(before, total)
          more = Less(after, limit)
        }>
        }""",
        table=noise(40, 16, seed=1),
        out=noise(16, 40, seed=2),
    )


def decoder_inputs(steps, start=3):
    return noise(5, 16), np.array([start]), np.array(steps - 0.5, np.float32)


def doubling():
    """Doubles its input's length on each trip."""
    return build(
        """(float[N] x, int64 trips) => (float total, int64 length) {
        y = Loop(trips, yes, x) <body = step (t, go, part) => (go, whole) {
          whole = Concat<axis = 0>(part, part)
        }>
        start = Slice(y, vec_neg2, vec_max)
        total = ReduceSum<keepdims = 0>(start)
        length = Size(y)
        }"""
    )


def silero_vad():
    return onnx.load(silero.model_path())
