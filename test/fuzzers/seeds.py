"""What the fuzzers start from. Those with several parsers take the letter of one first."""

import ast
import contextlib
import io
import json
import struct
import wave
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

from fuzz.cases import generate
from operators.microsoft import blocked, codes, fused, scales
from operators.test_fused_attention import grouped
from support.eddyc import ROOT, eddyc
from support.mlir import with_constants
from support.models import build, noise

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
RANDOM_MODELS = 30


def texts_in_tests(word):
    for path in sorted((ROOT / "test/e2e").rglob("test_*.py")):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and word in str(node.value):
                yield str(node.value)


def models_in_tests():
    for text in texts_in_tests("=>"):
        # Some are only a piece of a model.
        with contextlib.suppress(parser.ParseError):
            yield build(text)


def with_integers_bound(model, data):
    """ONNX's tests feed axes and shapes, which exporters write as constants."""
    for number, port in enumerate(model.graph.input):
        if port.type.tensor_type.elem_type == onnx.TensorProto.INT64:
            model.graph.initializer.append(onnx.load_tensor(data / f"input_{number}.pb"))
    return model


def fused_models():
    """onnxruntime's operators, whose tests put their models together from pieces."""
    for bits, zero_points in (2, None), (4, "packed"), (8, "float"):
        yield blocked(32, 5, bits, 16, zero_points, bias=True, level=4)
    yield grouped(", do_rotary = 1", "packed, , ", ", cos, sin, , , sinks")
    ports = "float[2, 3, 8] x, uint8[2, 3, 8] a, float[6, 2] logits, int64[3] rows, string[2] texts"
    weights = {"w": codes(2, 8, 4), "s": scales(2, 8), "one": np.float32(1), "z": np.uint8(3)}
    weights |= {"gates": codes(1, 8, 32), "ones": scales(1), "zs": codes(1), "f": noise(8, 24)}
    for line in (
        "QMoE <k = 1> (x, logits, w, s, , w, s)",
        "MatMulBnb4 <K = 8, N = 16, block_size = 128, quant_type = 1> (x, w, ones)",
        "GatherBlockQuantized <block_size = 16, quantize_axis = 2> (w, rows, s)",
        "DynamicQuantizeLSTM (x, gates, gates, , , , , , ones, zs, ones, zs)",
        "QLinearConcat <axis = 1> (one, z, a, one, z, a, one, z)",
        "QLinearAveragePool <kernel_shape = [2]> (a, one, z, one, z)",
        "Attention <num_heads = 2> (x, f)",
        "MultiHeadAttention <num_heads = 2> (x, x, x)",
        'Tokenizer <mark = 1, mincharnum = 1, pad_value = "", separators = [" "]> (texts)',
    ):
        yield fused(ports, [line], {"y0": onnx.TensorProto.UNDEFINED}, **weights)


def importer():
    models = [*models_in_tests(), *fused_models()]
    models += [generate(seed).model for seed in range(RANDOM_MODELS)]
    for number, path in enumerate(sorted(NODE_TESTS.glob("*/model.onnx"))):
        model, data = onnx.load(path), path.with_name("test_data_set_0")
        if "expanded" not in path.parent.name:
            models.append(with_integers_bound(model, data) if number % 3 else model)
    return [model.SerializeToString() for model in models]


def arrays():
    for dtype in "<f4", ">f8", "f2", "?", ">i2", "u8", "<U3", "S2":
        for shape in (), (0, 2), (2, 3):
            yield np.asfortranarray(np.ones(shape, dtype))


def data():
    for version, array in enumerate(arrays()):
        file = io.BytesIO()
        np.lib.format.write_array(file, array, (1 + version % 3, 0))
        yield b"n" + file.getvalue()
    for path in sorted(NODE_TESTS.glob("*/test_data_set_0/input_0.pb")):
        if path.stat().st_size < 100:
            yield b"t" + path.read_bytes()
    items = [np.ones(2, np.float32), np.ones((), np.float32)]
    yield b"s" + numpy_helper.from_list(items).SerializeToString()
    yield b"S" + numpy_helper.from_optional(items).SerializeToString()
    yield b"T" + numpy_helper.from_optional(items[0]).SerializeToString()
    scalars = numpy_helper.from_list(items[1:])
    yield b"m" + onnx.MapProto(key_type=8, string_keys=[b"a"], values=scalars).SerializeToString()
    yield b"M" + numpy_helper.from_list([{1: items[1], 2: items[1]}]).SerializeToString()
    for save in np.savez, np.savez_compressed:
        file = io.BytesIO()
        save(file, *items)
        yield b"z" + file.getvalue()
    yield b"w" + struct.pack("<8s4Q24x16s", b"EDDYWGTS", 1, 16, 1, 2, b"sixteen letters!")
    plan = json.loads(eddyc("inspect", ROOT / "test/compatibility/collatz.mlir", "--format=json"))
    for function in plan["functions"]:
        yield b"d" + json.dumps(plan | {"functions": [function]}, separators=",:").encode()
    for width in 1, 2, 3, 4:
        file = io.BytesIO()
        with wave.open(file, "wb") as audio:
            audio.setparams((2, width, 16000, 0, "NONE", ""))
            audio.writeframes(bytes(24))
        yield b"a" + file.getvalue()


def text():
    seeds = [
        "r(?i)[^a-c\\d]+|é{2,3}\\b\nxyz",
        "r(?P<n>\\Qa.\\E)*?[[:alpha:]\\x{e9}]$\na.é",
        *("f-1.5e-7 ", "fINF", "f0x1p3", "i-9223372036854775808", "i18446744073709551615", "i2.5"),
        *("s,\na,b,,ɐ", "s\n i  b "),
        *(f"o{element:c}2x?\n2\n1,0, 1,1" for element in (1, 3, 8, 9, 13, 17, 22)),
        "cf:in0,int64[in0.1,?,3,in1],bool[]",
        *("eijk,kl->il", "e...ii, ij"),
        *("t" + onnx.printer.to_text(model) for model in list(models_in_tests())[::10]),
        *("m" + with_constants(program) for program in texts_in_tests("func.func @main")),
    ]
    return [seed.encode() for seed in seeds]
