"""The module that comes with a .wasm file, in node."""

import json

import pytest

from generators import tiny
from generators.reference import Reference
from generators.test_states import RUNNING_SUM
from support import targets
from support.models import build
from test_maps import PIPELINE
from test_maps import build as build_with_maps

PRELUDE = """
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { EddyError, load } from "./model.mjs";
const floats = (dims, ...data) => ({ type: "float32", dims, data: Float32Array.from(data) });
const longs = (dims, ...data) => ({ type: "int64", dims, data: BigInt64Array.from(data, BigInt) });
const numbers = (tensor) => Array.from(tensor.data, Number);
const model = await load();
"""
PICK = """(float[n] x, int64[k] "at;`${1}`") => (float[k] __proto__, float[n] minus) {
    [pick] __proto__ = Gather (x, "at;`${1}`")  minus = Neg (x) }"""


@pytest.fixture
def script(tmp_path):
    """`script(model, text, flag...)` gives what the text prints."""

    def run(model, text, *flags):
        targets.WASM.compile(model, tmp_path, *flags)
        (tmp_path / "main.mjs").write_text(PRELUDE + text + "\nconsole.log('ended');")
        printed = targets.WASM.output_of(tmp_path / "main.mjs")
        assert printed.endswith("ended\n")
        return printed.removesuffix("ended\n")

    return run


def test_runs_and_refusals(script):
    text = """
    const [, at] = model.inputNames;
    assert.equal(at, "at;`${1}`");
    assert.deepEqual(model.inputMetadata[0].shape, ["n"]);
    const good = { x: floats([3], 1, 2, 3), [at]: longs([2], 2, 0) };
    const first = await model.run(good);
    assert.deepEqual(Object.keys(first), ["__proto__", "minus"]);
    assert.deepEqual(Object.keys(await model.run(good, ["minus"])), ["minus"]);

    const refused = [
      [{ [at]: longs([1], 3) }, 3, /Gather 'pick'.*3/],
      [{ x: undefined }, 2, /'x' is missing/],
      [{ y: good.x }, 2, /takes no 'y'/],
      [{ x: [1, 2] }, 2, /must be a tensor/],
      [{ x: floats([4], 1) }, 2, /1 elements, but its dims call for 4/],
      [{ x: floats([-1]) }, 2, /impossible shape/],
      [{ x: floats([1, 1], 1) }, 2, /'x'/],
      [{ x: longs([1], 1) }, 2, /float32/],
      [{ x: { ...good.x, data: new Float64Array(3) } }, 2, /Float32Array/],
    ];
    // A failure that left the stack or the heap as it found them can be repeated for ever.
    for (let round = 0; round < 3000; ++round)
      for (const [change, status, message] of refused)
        assert.throws(() => model.runSync({ ...good, ...change }), { status, message });

    const many = 1 << 22;
    const large = { type: "float32", dims: [many], data: new Float32Array(many).fill(5) };
    assert.equal((await model.run({ ...good, x: large })).minus.data[many - 1], -5);
    assert.deepEqual(Object.values(first).map(numbers), [[3, 1], [-1, -2, -3]]);

    const bounded = await load({ wasm: readFileSync("model.wasm"), memoryLimit: 1 << 20 });
    await assert.rejects(bounded.run({ ...good, x: large }), { status: 5 });
    await assert.rejects(load({ threads: 2 }), /no option 'threads'/);
    assert.throws(() => model.reset(), /needs a model with states/);
    await model.release();
    await model.release();
    await assert.rejects(model.run(good), /released/);
    """
    assert script(build(PICK), text) == ""


def test_state(script):
    text = """
    const x = floats([1, 3], 1, 2, 3);
    const step = (one, at = 0) => numbers(one.runSync({ x, at: longs([1], at) }).y);
    assert.deepEqual([step(model), step(model)], [[1], [2]]);
    assert.throws(() => step(model, 7), EddyError);
    const [saved, twin] = [model.readState(), model.fork()];
    assert.deepEqual([numbers(saved.sum), numbers(saved.steps)], [[2, 4, 6], [2]]);
    assert.deepEqual([step(model), step(model), step(twin)], [[3], [4], [3]]);
    model.writeState(saved);
    assert.deepEqual(step(model, 2), [9]);
    model.reset();
    assert.deepEqual(step(model), [1]);
    await model.release();
    assert.deepEqual(step(twin), [4]);
    """
    assert script(build(RUNNING_SUM), text, "--state=next=sum", "--state=more=steps") == ""


def test_a_generator(script, tmp_path):
    text = """
    const length = longs([], 12);
    const inputs = { input_ids: longs([2], 3, 4), min_new_tokens: length, max_new_tokens: length };
    const generate = (onToken) => numbers(Object.values(model.runSync(inputs, { onToken }))[0]);
    const seen = [];
    const all = generate((token) => void seen.push(token));
    let count = 0;
    const few = generate(() => ++count < 5);
    assert.throws(() => generate(() => { throw new RangeError("mine"); }), RangeError);
    assert.throws(() => generate(() => model.reset()), /in the middle of a run/);
    console.log(JSON.stringify([seen, all.slice(-12), few.slice(-5), generate().slice(-12)]));
    """
    want = Reference([3, 4], min_new_tokens=12, max_new_tokens=12).tokens()
    (tmp_path / "folder").mkdir()
    printed = script(tiny.write_folder(tmp_path / "folder", "genai"), text)
    assert json.loads(printed) == [want, want, want[:5], want]


def test_maps(script):
    text = """
    const earlier = [new Map([[9n, 1], [-2n, 0.5]])];
    const outputs = await model.run({ features: new Map([["b", 3], ["größe", 1]]), earlier });
    assert.deepEqual(outputs, { scores: [new Map([[4n, 3], [7n, 0]])], earlier });
    """
    assert script(build_with_maps(PIPELINE), text) == ""
