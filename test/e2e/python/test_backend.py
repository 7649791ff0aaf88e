"""`eddyc.backend`. test_onnx_node_tests.py covers the operators; this covers the interface."""

import unittest

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.backend.test import BackendTest

import eddyc
import eddyc.backend
from python.models import AFFINE, FEED, PRODUCT
from support.models import build, ramp
from support.values import assert_same

pytestmark = pytest.mark.xdist_group("python")


def test_onnx_runner():
    tolerances = {"test_add_bcast": {"rtol": 1e-6, "atol": 0}}
    suite = BackendTest(eddyc.backend, test_kwargs=tolerances).tests()
    # One for each way in which the runner passes values.
    for name in ("add_bcast", "identity_opt", "sequence_insert_at_front", "string_concat"):
        try:
            getattr(suite, f"test_{name}_cpu")()
        except unittest.SkipTest as reason:
            pytest.fail(f"{name} is skipped: {reason}")


def test_prepared_model():
    prepared = eddyc.backend.prepare(build(AFFINE, w=ramp(3, 4)), "CPU:0", bind={"row": 1})
    for inputs in (
        FEED["samples"],
        [FEED["samples"]],
        {"samples": FEED["samples"]},
        [*FEED.values()],
    ):
        outputs = prepared.run(inputs)
        assert_same([outputs[0], outputs["picked"]], [PRODUCT, PRODUCT[1]])
    with pytest.raises(eddyc.InputError, match="has 1 inputs, but was given 3"):
        prepared.run([*FEED.values(), 0])
    with pytest.raises(eddyc.InputError, match="'row' was bound to another value"):
        prepared.run([FEED["samples"], 0])


def test_run_node():
    clip = helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert_same(eddyc.backend.run_node(clip, [ramp(5), np.float32(0)]).y, np.minimum(ramp(5), 0))
    squeeze = helper.make_node("Squeeze", ["x"], ["y"], axes=[0])
    assert_same(eddyc.backend.run_node(squeeze, [ramp(1, 1)], opset_version=11).y, ramp(1))
    join = helper.make_node("ConcatFromSequence", ["items"], ["y"], axis=0)
    assert_same(eddyc.backend.run_node(join, [[ramp(1), ramp(2)]]).y, np.r_[ramp(1), ramp(2)])


def test_devices():
    assert eddyc.backend.supports_device("CPU")
    assert not eddyc.backend.is_compatible(onnx.ModelProto(), "TPU")
    with pytest.raises(eddyc.CompileError, match="TPU"):
        eddyc.backend.prepare(onnx.ModelProto(), "TPU")
