"""`run`, its values and its errors."""

import ctypes
import pickle
import sys
import tracemalloc
from types import MappingProxyType

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

import eddyc
from bench.overhead import Foreign
from python.models import AFFINE, FEED, PRODUCT
from support.models import build, ramp
from support.values import assert_same

pytestmark = pytest.mark.xdist_group("python")

CONTAINERS = """(seq(float[?]) items, optional(float[2]) bias, optional(seq(int64[?])) more,
        string[?, 2] words)
    => (seq(float[?]) longer, optional(float[2]) same, optional(seq(int64[?])) also,
        string[2, ?] turned) {
    first = SequenceAt (items, zero)
    longer = SequenceInsert (items, first)
    same = Identity (bias)
    also = Identity (more)
    turned = Transpose (words)
}"""
WORDS = np.array([["a", ""], ["grüße", "nul\0"]], object)


@pytest.fixture(scope="module")
def containers():
    return eddyc.compile(build(CONTAINERS))


def test_outputs_by_name(affine):
    assert_same(affine.run(None, FEED), [PRODUCT, PRODUCT[1]])
    assert_same(affine.run([], MappingProxyType(FEED)), [PRODUCT, PRODUCT[1]])
    names = ["picked", "product", "picked"]
    assert_same(affine.run(output_names=names, input_feed=FEED), [PRODUCT[1], PRODUCT, PRODUCT[1]])


def test_outputs_belong_to_the_caller(affine_library):
    model = eddyc.load(affine_library)
    product, _ = model.run(None, FEED)
    for seed in range(1, 4):
        model.run(None, {**FEED, "samples": ramp(2, 3, seed=seed)})
    del model
    assert product.flags.writeable
    assert_same(product, PRODUCT)


def test_ports_are_those_of_onnxruntime(affine, containers):
    for model, source in [(affine, build(AFFINE, w=ramp(3, 4))), (containers, build(CONTAINERS))]:
        peer = onnxruntime.InferenceSession(source.SerializeToString())
        assert model.get_inputs() == [
            eddyc.Port(p.name, p.type, p.shape) for p in peer.get_inputs()
        ]
        assert [(p.name, p.type) for p in model.get_outputs()] == [
            (p.name, p.type) for p in peer.get_outputs()
        ]
    assert affine.get_outputs()[1].shape == [4]


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "disguise",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(">f4"),
        lambda x: pickle.loads(pickle.dumps(x)),
        unaligned,
        memoryview,
        np.ndarray.tolist,
        Foreign,
        lambda x: Foreign(np.asfortranarray(x)),
        lambda x: Foreign(np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)),
    ],
)
def test_any_form_of_a_tensor(affine, disguise):
    assert_same(affine.run(["product"], {**FEED, "samples": disguise(ramp(2, 3))}), [PRODUCT])


@pytest.mark.parametrize("row", [1, np.int64(1), np.array(1, np.longlong), Foreign(np.array(1))])
def test_any_form_of_a_scalar(affine, row):
    assert_same(affine.run(["picked"], {**FEED, "row": row}), [PRODUCT[1]])


def test_dense_inputs_are_not_copied(affine):
    samples = np.zeros((100_000, 3), np.float32)

    def peak(value):
        tracemalloc.start()
        affine.run(["picked"], {**FEED, "samples": value})
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert max(peak(samples), peak(Foreign(samples))) < samples.nbytes // 10
    assert peak(np.asfortranarray(samples)) >= samples.nbytes


class OnDevice(Foreign):
    """Claims that its elements are on a DLPack device."""

    def __init__(self, array, device):
        super().__init__(array)
        self.device = device

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        ctypes.c_int32.from_address(tensor + 8).value = self.device
        return capsule


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": np.zeros((2, 3))}, "input 'samples' must be float32, but is float64"),
        ({"samples": Foreign(np.zeros((2, 3)))}, "input 'samples' must be float32, but is float64"),
        ({"samples": ramp(2, 4)}, r"must have shape \[rows, 3\], but has \[2, 4\]"),
        ({"samples": [[1, 2, 3], [4]]}, "input 'samples' cannot be read as a tensor"),
        ({"samples": [["1", "2", "3"]]}, "input 'samples' must be float32, but holds str"),
        ({"samples": object()}, "input 'samples' must be float32, but is object"),
        ({"samples": OnDevice(ramp(2, 3), 2)}, "input 'samples' must be in host memory"),
        ({"samples": OnDevice(ramp(2, 3), 10)}, "neither in host nor in CUDA memory"),
        ({"row": None}, "no value is given for input 'row'"),
        ({"row": 0.5}, "input 'row' must be int64, but holds a number that this type lacks"),
        ({"row": 2**63}, "input 'row' cannot be read as a tensor"),
        ({"row": np.int32(1)}, "input 'row' must be int64, but is int32"),
        ({"smaples": 0}, r"no input 'smaples' \(did you mean 'samples'\?\); its inputs are"),
        ({0: 0}, "no input 0; its inputs are: 'samples', 'row'"),
    ],
)
def test_bad_input(affine, change, message):
    with pytest.raises(eddyc.InputError, match=message):
        affine.run(None, {**FEED, **change})
    assert_same(affine.run(["product"], FEED), [PRODUCT])


def test_bad_call(affine):
    with pytest.raises(ValueError, match="no value is given for input 'row'"):
        affine.run(None, {"samples": ramp(2, 3)})
    with pytest.raises(eddyc.InputError, match=r"no output 'Product' \(did you mean 'product'"):
        affine.run(["Product"], FEED)
    with pytest.raises(TypeError, match="must be a list"):
        affine.run("product", FEED)
    with pytest.raises(TypeError, match="run_options"):
        affine.run(None, FEED, onnxruntime.RunOptions())


def test_failed_node(affine):
    with pytest.raises(eddyc.RunError, match="Gather") as caught:
        affine.run(None, {**FEED, "row": 2})
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.status) == (str(caught.value), eddyc.Status.NODE_FAILED)
    assert_same(affine.run(["product"], FEED), [PRODUCT])


def test_runs_keep_no_reference_to_an_input(affine):
    samples = ramp(2, 3)
    before = sys.getrefcount(samples)
    for value in (samples, Foreign(samples)):
        affine.run(None, {"samples": value, "row": 0})
        with pytest.raises(eddyc.RunError):
            affine.run(None, {"samples": value, "row": 9})
    del value
    assert sys.getrefcount(samples) == before


def test_sequences_optionals_and_strings(containers):
    items, counts = [ramp(2), ramp(0), ramp(5)], [np.arange(3)]
    feed = {"items": items, "words": WORDS}
    assert_same(containers.run(None, feed), [items + items[:1], None, None, WORDS.T])
    feed |= {"bias": ramp(2), "more": counts}
    assert_same(containers.run(["same", "also"], feed), [ramp(2), counts])
    assert containers.run(["same", "also"], feed | {"bias": None, "more": ()}) == [None, []]
    with pytest.raises(eddyc.InputError, match="'items' must be a sequence, but is a tensor"):
        containers.run(None, feed | {"items": ramp(2)})


def test_any_form_of_strings(containers):
    def turned(words):
        return containers.run(["turned"], {"items": [ramp(1)], "words": words})[0].tolist()

    assert turned(np.array([["a", "ß"]])) == turned([[b"a", "ß"]]) == [["a"], ["ß"]]
    assert turned(WORDS.T) == WORDS.tolist()
    assert turned(np.empty((0, 2), object)) == [[], []]
    assert turned([[b"\xff", "\udcfe"]]) == [["\udcff"], ["\udcfe"]]
    assert WORDS[0, 0] == "a"
    with pytest.raises(eddyc.InputError, match="'words' must be string, but holds int"):
        turned([["a", 1]])


def test_every_element_type():
    left_out = {"UNDEFINED", "STRING", "COMPLEX64", "COMPLEX128"}
    types = {name: code for name, code in TensorProto.DataType.items() if name not in left_out}
    graph = helper.make_graph(
        [helper.make_node("Transpose", [name], [f"{name}.T"]) for name in types],
        "turn",
        [helper.make_tensor_value_info(name, code, [3, 3]) for name, code in types.items()],
        [helper.make_tensor_value_info(f"{n}.T", code, [3, 3]) for n, code in types.items()],
    )
    model = eddyc.compile(helper.make_model(graph))
    assert [port.type for port in model.get_inputs()] == [f"tensor({n.lower()})" for n in types]
    numbers = np.array([[1, -2, 0], [-1, 1, 4], [3, 2, -1]])
    feed = {n: numbers.astype(helper.tensor_dtype_to_np_dtype(code)) for n, code in types.items()}
    assert feed["INT4"].dtype == ml_dtypes.int4
    plain = {name: Foreign(array) for name, array in feed.items() if array.dtype.isbuiltin == 1}
    for given in (feed, feed | plain):
        for got, array in zip(model.run(None, given), feed.values(), strict=True):
            assert (got.dtype, got.tobytes()) == (array.dtype, array.T.tobytes())
