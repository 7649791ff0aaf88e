"""onnxruntime's BeamSearch, WhisperBeamSearch, GreedySearch and Sampling."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

import eddyc
from generators import tiny
from support.models import noise
from support.values import assert_same

PAD = 0
NAMES = {
    f"{time}_{part}": f"{time}_{name}_0"
    for time in ("past", "present")
    for part, name in {
        "k": "key_self",
        "v": "value_self",
        "ck": "key_cross",
        "cv": "value_cross",
    }.items()
}
PROMPTS = np.int32([[5, 6, 7, 8], [PAD, PAD, 9, 3], [PAD, 11, 4, 4], [20, 3, 15, 6]])
MASKS = {
    "vocab_mask": np.int32(np.arange(tiny.VOCABULARY) % 5 != 0),
    "prefix_vocab_mask": np.int32(noise(4, tiny.VOCABULARY) > -0.3),
}
BEAM_INPUTS = """input_ids max_length min_length num_beams num_return_sequences length_penalty
    repetition_penalty vocab_mask prefix_vocab_mask attention_mask decoder_input_ids"""
GREEDY_INPUTS = """input_ids max_length min_length repetition_penalty vocab_mask prefix_vocab_mask
    attention_mask presence_mask seed"""


def gpt():
    graph = tiny.finished(f"""(int32[B, S] input_ids, int32[B, S] position_ids,
        int32[B, U] attention_mask, float[2, B, 2, T, 8] past_0)
        => ({tiny.LOGITS}, float[2, B, 2, U, 8] present_0) {{
        words = Gather (embedding, input_ids)  where = Gather (places, position_ids)
        x = Add (words, where)  wqkv = Concat <axis = 1> (wq, wk, wv)
        bias = ReduceMean <keepdims = 0> (wqkv, vec0)
        mixed, present_0 = com.microsoft.Attention <num_heads = 2, unidirectional = 1>
            (x, wqkv, bias, attention_mask, past_0)
        y = Add (x, mixed)  logits = MatMul (y, head) }}""").graph
    return {"decoder": graph}


def encoder_and_decoder(listens):
    source = f"float[B, {tiny.BINS}, E]" if listens else "int32[B, E]"
    mask = "" if listens else ", int32[B, E] encoder_attention_mask"
    words = (
        "frames = Transpose <perm = [0, 2, 1]> (encoder_input_ids)  read = MatMul (frames, listen)"
        if listens
        else """all = Gather (embedding, encoder_input_ids)
            real = Cast <to = 1> (encoder_attention_mask)
            upright = Unsqueeze (real, vec2)  read = Mul (all, upright)"""
    )
    encoder = f"""({source} encoder_input_ids{mask}, int32[B, S] decoder_input_ids)
        => ({tiny.LOGITS}, {tiny.ENCODED}{tiny.caches("present", "k v ck cv")}) {{ {words}
        encoder_hidden_states = Tanh (read)
        {tiny.decoder_nodes(False, True, "decoder_input_ids")} }}"""
    decoder = f"""(int32[B, 1] input_ids{mask}{tiny.caches("past", "k v ck cv")})
        => ({tiny.LOGITS}{tiny.caches("present", "k v", "U")})
        {{ {tiny.decoder_nodes(True, True)} }}"""
    return {
        "encoder": tiny.finished(encoder, NAMES).graph,
        "decoder": tiny.finished(decoder, NAMES).graph,
        "model_type": 1 + listens,
        "decoder_start_token_id": 1,
    }


def search(operator, feed, **attributes):
    has_beams = "Beam" in operator
    inputs = [n if n in feed else "" for n in (BEAM_INPUTS if has_beams else GREEDY_INPUTS).split()]
    while not inputs[-1]:
        inputs.pop()
    outputs = {"sequences": TensorProto.INT32} | (
        {"scores": TensorProto.FLOAT} if has_beams else {}
    )
    attributes |= {"eos_token_id": tiny.END, "pad_token_id": PAD}
    node = helper.make_node(operator, inputs, outputs, domain="com.microsoft", **attributes)
    graph = helper.make_graph(
        [node],
        "search",
        [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(value.dtype), [None] * value.ndim
            )
            for name, value in feed.items()
        ],
        [helper.make_tensor_value_info(name, element, None) for name, element in outputs.items()],
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def numbers(**values):
    return {
        name: np.array([value], np.float32 if isinstance(value, float) else np.int32)
        for name, value in values.items()
    }


def compare(operator, feeds, **attributes):
    """onnxruntime gets one row at a time: in a batch, a row's end depends on the others' scores."""
    model = search(operator, feeds[0], **attributes)
    ours, theirs = eddyc.compile(model), onnxruntime.InferenceSession(model.SerializeToString())
    for feed in feeds:
        rows = [
            theirs.run(None, {name: x[[row]] if x.ndim > 1 else x for name, x in feed.items()})
            for row in range(len(feed["input_ids"]))
        ]
        want = [np.concatenate(output) for output in zip(*rows, strict=True)]
        if operator == "GreedySearch":
            # After the first pad, onnxruntime leaves what was in its memory.
            new = want[0][:, PROMPTS.shape[1] :]
            new[np.cumsum(new == PAD, axis=1) > 0] = PAD
        assert_same(ours.run(None, feed), want)


def beam_feeds(inputs):
    names = "max_length min_length num_beams num_return_sequences length_penalty repetition_penalty"
    choices = [(20, 0, 3, 2, 1.0, 1.0), (9, 0, 4, 4, 2.0, 1.0), (30, 8, 2, 1, 0.3, 1.4)]
    return [inputs | numbers(**dict(zip(names.split(), row, strict=True))) for row in choices]


def test_greedy_search():
    feeds = [
        {"input_ids": PROMPTS}
        | MASKS
        | numbers(max_length=most, min_length=least, repetition_penalty=p)
        for most, least, p in [(12, 12, 1.0), (25, 7, 1.3)]
    ]
    compare("GreedySearch", feeds, **gpt(), no_repeat_ngram_size=3)


@pytest.mark.parametrize("early_stopping", [0, 1])
def test_beam_search(early_stopping):
    inputs = {"input_ids": PROMPTS} | (MASKS if early_stopping else {})
    compare("BeamSearch", beam_feeds(inputs), **gpt(), early_stopping=early_stopping)


def test_beam_search_with_an_encoder():
    compare("BeamSearch", beam_feeds({"input_ids": PROMPTS}), **encoder_and_decoder(listens=False))


def test_whisper_beam_search():
    inputs = {
        "input_ids": noise(2, tiny.BINS, 9),
        "decoder_input_ids": np.int32([[1, 18], [1, 19]]),
    }
    compare("WhisperBeamSearch", beam_feeds(inputs), **encoder_and_decoder(listens=True))


def sampled(engine, seed=3, **attributes):
    feed = {"input_ids": np.tile(PROMPTS[:1], (4000, 1)), **numbers(max_length=5, min_length=5)}
    feed |= {"presence_mask": np.tile(MASKS["vocab_mask"], (4000, 1)), **numbers(seed=seed)}
    model = search("Sampling", feed, **gpt(), temperature=3.0, **attributes)
    tokens = engine.InferenceSession(model.SerializeToString()).run(None, feed)[0][:, -1]
    return np.bincount(tokens, minlength=tiny.VOCABULARY)


def test_sampling():
    got, want = (sampled(engine, top_p=0.8) for engine in (eddyc, onnxruntime))
    assert np.array_equal(got > 0, want > 0)
    assert np.all(np.abs(got - want) <= 4 * np.sqrt(got + want))
    assert np.array_equal(got, sampled(eddyc, top_p=0.8))
    assert not np.array_equal(got, sampled(eddyc, top_p=0.8, seed=4))


def test_the_presence_penalty_that_onnxruntime_drops():
    share = sampled(onnxruntime, top_p=1.0)[MASKS["vocab_mask"] == 1].sum() / 4000
    got = sampled(eddyc, top_p=1.0, presence_penalty=2.0)[MASKS["vocab_mask"] == 1].sum() / 4000
    assert got == pytest.approx(share / (share + (1 - share) * np.exp(2)), abs=0.05)
