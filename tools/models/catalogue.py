"""Which models there are, where each comes from, and what counts as a right result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.data import Array, WrongOutputError, check_outputs

# Takes the outputs and the expected ones. Says how well they agree, or raises WrongOutputError.
Comparison = Callable[[Sequence[Array], Sequence[Array]], str]

HALF_COSINE = 0.9999


def compare_closely(got: Sequence[Array], want: Sequence[Array]) -> str:
    check_outputs(got, want)
    worst = max(float(np.abs(a - b).max()) for a, b in zip(got, want, strict=True))
    return f"within {worst:.0e}"


def compare_tokens(got: Sequence[Array], want: Sequence[Array]) -> str:
    check_outputs(got, want)
    return f"same {want[0].size} tokens"


def compare_detections(got: Sequence[Array], want: Sequence[Array]) -> str:
    """A corner is a difference of hundreds of pixels, so its error is not relative to itself."""
    check_outputs(got[:1], want[:1], rtol=0, atol=0.05)
    check_outputs(got[1:], want[1:])
    return f"same {len(want[0])} boxes"


def compare_embeddings(got: Sequence[Array], want: Sequence[Array], least: float) -> str:
    """Where a model rounds its activations, a last bit can become a whole step."""
    if got[0].shape != want[0].shape:
        raise WrongOutputError(f"the embeddings have shape {got[0].shape}, not {want[0].shape}")
    a, b = (x / np.linalg.norm(x, axis=-1, keepdims=True) for x in (got[0], want[0]))
    worst = float((a * b).sum(-1).min())
    if not worst >= least:
        raise WrongOutputError(f"a token's embedding has a cosine of only {worst:.4f}")
    return f"cosine {worst:.4f}"


def compare_logits(got: Sequence[Array], want: Sequence[Array]) -> str:
    agreement = compare_embeddings(got, want, HALF_COSINE)
    tokens = [logits[0].argmax(-1) for logits in (got, want)]
    return f"{compare_tokens(tokens[:1], tokens[1:])}, {agreement}"


def compare_lengths(got: Sequence[Array], want: Sequence[Array]) -> str:
    """For a sound that follows the sign of rounding errors. A long test compares it in pieces."""
    longer = got[0].size / want[0].size - 1
    if not (abs(longer) <= 0.05 and np.isfinite(got[0]).all()):
        raise WrongOutputError(f"the sound is not finite, or its length is off by {longer:+.0%}")
    return f"length {longer:+.0%}"


compare_rounded = partial(compare_embeddings, least=0.99)


@dataclass(frozen=True)
class Model:
    # A module of `models.sources` and a function in it. Only writing a model imports its framework.
    source: str
    writer: str = "write"
    compare: Comparison = compare_closely
    # Is compiled with `--weights`, in bounded memory, and is also checked without that option.
    is_large: bool = False


MODELS = {
    "minilm": Model("hub", "write_minilm"),
    "minilm_quantised": Model("hub", "write_minilm_quantised", compare_rounded),
    "minilm_fused": Model("quantised", "write_fused"),
    "minilm_fused_int8": Model("quantised", "write_fused_bytes", compare_rounded),
    "minilm_q4": Model("quantised", "write_four_bits"),
    "resnet50_qdq": Model("quantised", "write_resnet", compare_rounded),
    "resnet50_qoperator": Model("quantised", "write_resnet_operators", compare_rounded),
    "kokoro_quantised": Model("quantised", "write_kokoro", compare_lengths),
    "smollm2_int4": Model("quantised", "write_step", compare_rounded),
    "smollm2_int8": Model("quantised", "write_byte_step", compare_rounded),
    "piper": Model("hub", "write_piper"),
    "distilgpt2": Model("generation", "write_distilgpt2", compare_tokens),
    "whisper_tiny": Model("generation", "write_whisper", compare_tokens),
    "smollm2_fp16": Model("half", "write_smollm2", compare_logits),
    "distilgpt2_fp16": Model("half", "write_distilgpt2", compare_logits),
    "t5_encoder_fp16": Model(
        "half", "write_t5_encoder", partial(compare_embeddings, least=HALF_COSINE)
    ),
    "faster_rcnn": Model("detection", compare=compare_detections),
    "keras_tagger": Model("tagger"),
    "large": Model("large", is_large=True),
}
