"""Files that the compiler must refuse, with a message that names the cause."""

import io
import pickle
import zipfile

import pytest

from support.eddyc import eddyc_error
from support.models import build, ramp, set_external


def unary(nodes, functions="", **options):
    return build(f"(float[4] x) => (float[4] y) {{ {nodes} }} {functions}", **options)


def weighted():
    """A sound model with one initializer, and that initializer."""
    model = unary("y = Mul (x, layer_gain)", layer_gain=ramp(4))
    return model, model.graph.initializer[0]


def external(location):
    model, tensor = weighted()
    set_external(tensor, location=location, offset=0, length=16)
    return model


def cut_short():
    model, tensor = weighted()
    whole = model.SerializeToString()
    return whole[: whole.index(tensor.raw_data) + 7]


def short_initializer():
    model, tensor = weighted()
    tensor.raw_data = tensor.raw_data[:12]
    return model


def lfs_pointer():
    lines = [
        "version https://git-lfs.github.com/spec/v1",
        "oid sha256:" + "5a" * 32,
        "size 2327524",
    ]
    return "".join(line + "\n" for line in lines).encode()


def checkpoint():
    """A zip archive laid out like the file that torch.save writes."""
    members = {
        "archive/data.pkl": pickle.dumps({"epoch": 3}, protocol=2),
        "archive/byteorder": b"little",
        "archive/data/0": ramp(4).tobytes(),
        "archive/version": b"3\n",
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def foreign_domain():
    model = unary("y = com.example.vendor.Relu (x)")
    model.opset_import.add(domain="com.example.vendor", version=1)
    return model


def files():
    """Maps a name to a file's content and to words of which the message needs one."""
    return {
        "zero_length": (b"", ["empty", "0 bytes", "no graph"]),
        "cut_short": (cut_short(), ["truncated", "unexpected end", "incomplete", "corrupt"]),
        "pointer_text": (lfs_pointer(), ["lfs"]),
        "renamed_archive": (checkpoint(), ["zip", "pytorch", "checkpoint"]),
        "nodes_feed_each_other": (
            unary("""[ring_add] ring_sum = Add (x, ring_back)
                     [ring_neg] ring_back = Neg (ring_sum)
                     y = Relu (ring_sum)"""),
            ["cycle", "cyclic", "ring_add", "ring_neg", "ring_sum", "ring_back"],
        ),
        "undefined_value": (unary("y = Add (x, never_made)"), ["never_made"]),
        "unknown_op": (unary("y = Frobnicate (x)"), ["frobnicate"]),
        "unknown_domain": (foreign_domain(), ["com.example.vendor"]),
        "future_opset": (unary("y = Relu (x)", opset=999), ["999"]),
        "if_output_counts_differ": (
            build("""(bool c, float[4] x) => (float[4] y) {
                [lopsided_if] y = If (c) <
                    then_branch = left () => (float[4] a) { a = Neg (x) },
                    else_branch = right () => (float[4] b, float[4] extra) {
                        b = Abs (x)
                        extra = Relu (x)
                    }>
            }"""),
            ["lopsided_if"],
        ),
        "if_element_types_differ": (
            build("""(bool c, float[4] x) => (float[4] y) {
                [mixed_if] y = If (c) <
                    then_branch = left () => (float[4] a) { a = Neg (x) },
                    else_branch = right () => (int64[4] b) { b = Cast <to = 7> (x) }>
            }"""),
            ["mixed_if"],
        ),
        "loop_body_arity": (
            unary("""[narrow_loop] y, z = Loop (three, yes, x, x) <
                body = step (int64 i, bool go, float[4] v) => (bool more, float[4] w) {
                    more = Identity (go)
                    w = Neg (v)
                }>"""),
            ["narrow_loop"],
        ),
        "external_data_missing": (external("absent_weights.bin"), ["absent_weights.bin"]),
        "external_data_in_parent": (
            external("../neighbour_weights.bin"),
            ["../neighbour_weights.bin", "outside"],
        ),
        "initializer_too_short": (short_initializer(), ["layer_gain"]),
        "function_calls_itself": (
            unary(
                "y = local.Ouroboros (x)",
                """<domain: "local", opset_import: ["" : 18, "local" : 1]>
                Ouroboros (v) => (w) {
                    t = Neg (v)
                    w = local.Ouroboros (t)
                }""",
            ),
            ["ouroboros", "recursi"],
        ),
    }


@pytest.mark.parametrize("name", files())
def test_refusal(name, tmp_path):
    content, words = files()[name]
    (tmp_path / "neighbour_weights.bin").write_bytes(ramp(4).tobytes())
    folder = tmp_path / "model"
    folder.mkdir()
    model = folder / "model.onnx"
    model.write_bytes(content if isinstance(content, bytes) else content.SerializeToString())

    message = eddyc_error("compile", model, "-o", folder / "model.so")

    # The path holds the test's name, so it must not count as an explanation.
    explanation = message.replace(str(tmp_path), "").lower()
    assert any(word in explanation for word in words), message
    assert list(folder.iterdir()) == [model]


def test_a_message_has_the_file_the_path_and_both_sides(tmp_path):
    model = unary(
        """[outer] y = Loop (three, yes, x) <body = step (i, go, v) => (go, w) {
            [call] w = local.Pick (go, v)
        }>""",
        """<domain: "local", opset_import: ["" : 18]>
        Pick (c, v) => (w) {
            [choice] w = If (c) <then_branch = t () => (t) { [culprit] t = Add (v, c) },
                                 else_branch = e () => (e) { e = Neg (v) }>
        }""",
    )
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    assert eddyc_error("inspect", path) == (
        f"eddyc: error: {path}: Add 'culprit' in the then_branch of If 'choice' in Pick 'call' in "
        "the body of Loop 'outer': its input B cannot be tensor(bool); it takes "
        "tensor(bfloat16|double|float|float16|int16|int32|int64|int8|uint16|uint32|uint64|uint8)\n"
    )


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Neg (x, x)", "its number of inputs is 2, but in opset 18 it must be 1"),
        ("y = Gemm (x)", "its number of inputs is 1, but in opset 18 it must be at least 2"),
        ('y = Add ("", x)', "its input A is not optional"),
        ("y = Gelu (x)", "Gelu (not in opset 18), first used by"),
        ("y = Softmax <axis = 0, axis = -1> (x)", "it has the attribute 'axis' twice"),
        (
            "s = ReduceSum <keepdims = 0> (x)  a = Cast <to = 7> (s)  y = CumSum (s, a)",
            "the axes [?] are too many for rank 0",
        ),
    ],
)
def test_malformed_node(tmp_path, nodes, message):
    (tmp_path / "model.onnx").write_bytes(unary(nodes).SerializeToString())
    assert message in eddyc_error("inspect", tmp_path / "model.onnx")
