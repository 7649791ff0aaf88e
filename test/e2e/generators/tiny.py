"""A one-layer language model with random weights, in each form that exporters write it."""

import json

import numpy as np
import onnx

from support.models import build, graphs, noise

VOCABULARY, WIDTH, HEADS, CONTEXT, BINS, END = 24, 16, 2, 600, 6, 2
SHAPES = {
    "embedding": (VOCABULARY, WIDTH),
    "places": (CONTEXT, WIDTH),
    "head": (WIDTH, VOCABULARY),
    "listen": (BINS, WIDTH),
    **dict.fromkeys(["wq", "wk", "wv", "cq", "ck", "cv"], (WIDTH, WIDTH)),
}
W = {name: noise(*shape, seed=seed) / 2 for seed, (name, shape) in enumerate(SHAPES.items())}
CONSTANTS = {
    "split": np.array([0, 0, HEADS, WIDTH // HEADS]),
    "join": np.array([0, 0, WIDTH]),
    "scale": np.float32((WIDTH // HEADS) ** -0.5),
    "hidden": np.float32(-np.inf),
}
OPTIMUM_NAMES = {
    f"{time}_{part}": f"{prefix}.0.{name}"
    for time, prefix in {"past": "past_key_values", "present": "present"}.items()
    for part, name in {"k": "key", "v": "value", "ck": "encoder.key", "cv": "encoder.value"}.items()
}


def attend(q, k, v, mask=0):
    q, k, v = (x.reshape(len(x), HEADS, -1).swapaxes(0, 1) for x in (q, k, v))
    scores = q @ k.swapaxes(1, 2) * CONSTANTS["scale"] + mask
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return (weights / weights.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(-1, WIDTH)


def logits_after(tokens, source=None):
    """The model itself, in NumPy and without a cache."""
    x = W["embedding"][list(tokens)].astype(np.float64) + W["places"][: len(tokens)]
    x = x[-1:] + attend(x[-1:] @ W["wq"], x @ W["wk"], x @ W["wv"])
    if source is not None:
        encoded = np.tanh(W["embedding"][source] if source.ndim == 1 else source.T @ W["listen"])
        x = x + attend(x @ W["cq"], encoded @ W["ck"], encoded @ W["cv"])
    return (x @ W["head"])[0]


def by_heads(result, x, weight):
    return f"""{result}_flat = MatMul ({x}, {weight})
        {result}_split = Reshape ({result}_flat, split)
        {result} = Transpose <perm = [0, 2, 1, 3]> ({result}_split)"""


def attention(y, x, weight, k, v, mask=None):
    return f"""{by_heads(f"{y}_q", x, weight)}  {y}_keys = Transpose <perm = [0, 1, 3, 2]> ({k})
        {y}_dots = MatMul ({y}_q, {y}_keys)  {y}_scaled = Mul ({y}_dots, scale)
        {y}_scores = {f"Where ({mask}, {y}_scaled, hidden)" if mask else f"Identity ({y}_scaled)"}
        {y}_shares = Softmax ({y}_scores)  {y}_mixed = MatMul ({y}_shares, {v})
        {y}_rows = Transpose <perm = [0, 2, 1, 3]> ({y}_mixed)
        {y}_joined = Reshape ({y}_rows, join)
        {y} = Add ({x}, {y}_joined)"""


def decoder_nodes(has_past, crosses=False, ids="input_ids", out=""):
    """As PyTorch exports it. The names of its results start with `out`."""
    text = f"""incoming = Shape <start = 1> ({ids})  count = Squeeze (incoming)
        held = {"Shape <start = 2, end = 3> (past_k)" if has_past else "Identity (vec0)"}
        seen = Squeeze (held)  total = Add (seen, count)  positions = Range (seen, total, one)
        words = Gather (embedding, {ids})  where = Gather (places, positions)
        x = Add (words, where)
        keys = Range (zero, total, one)  column = Unsqueeze (positions, vec1)
        causal = LessOrEqual (keys, column)"""
    for part in "kv":
        joined = f"Concat <axis = 2> (past_{part}, {part})" if has_past else f"Identity ({part})"
        text += f" {by_heads(part, 'x', f'w{part}')}  {out}present_{part} = {joined}"
    text += " " + attention("y", "x", "wq", f"{out}present_k", f"{out}present_v", "causal")
    if not crosses:
        return f"{text}  {out}logits = MatMul (y, head)"
    for part in ("ck", "cv"):
        made = f"{out}present_{part}"
        text += " " + (
            f"{made} = Identity (past_{part})"
            if has_past
            else by_heads(made, "encoder_hidden_states", part)
        )
    text += " " + attention("z", "y", "cq", f"{out}present_ck", f"{out}present_cv")
    return f"{text}  {out}logits = MatMul (z, head)"


def caches(time, parts, length="T", out=""):
    lengths = {"k": length, "v": length, "ck": "E", "cv": "E"}
    return "".join(f", float[B, 2, {lengths[p]}, 8] {out}{time}_{p}" for p in parts.split())


def finished(text, names=OPTIMUM_NAMES):
    """With the weights that it uses, and with `names` in place of the short ones."""
    model = build(text)
    used = {name for graph in graphs(model.graph) for node in graph.node for name in node.input}
    model = build(text, **{name: value for name, value in (W | CONSTANTS).items() if name in used})
    model.opset_import.add(domain="com.microsoft", version=1)
    for graph in graphs(model.graph):
        for info in [*graph.input, *graph.output]:
            info.name = names.get(info.name, info.name)
        for values in [names for node in graph.node for names in (node.input, node.output)]:
            values[:] = [names.get(name, name) for name in values]
    return model


IDS, LOGITS = "int64[B, S] input_ids", f"float[B, S, {VOCABULARY}] logits"
ENCODED = "float[B, E, 16] encoder_hidden_states"


def concatenating():
    ports = f"({IDS}{caches('past', 'k v')}) => ({LOGITS}{caches('present', 'k v', 'U')})"
    return finished(f"{ports} {{ {decoder_nodes(has_past=True)} }}")


def grouped():
    """As onnxruntime-genai's builder writes it, which leaves the size of a head open."""
    inputs = f"{IDS}, int64[B, U] attention_mask, int64[B, S] position_ids{caches('past', 'k v')}"
    ports = f"({inputs}) => ({LOGITS}{caches('present', 'k v', 'U')})".replace(", 8]", ", D]")
    return finished(f"""{ports} {{
        words = Gather (embedding, input_ids)  where = Gather (places, position_ids)
        x = Add (words, where)  q = MatMul (x, wq)  k = MatMul (x, wk)  v = MatMul (x, wv)
        lengths = ReduceSum (attention_mask, vec1)  last = Sub (lengths, one)
        last32 = Cast <to = 6> (last)  shape = Shape (attention_mask)  total = Gather (shape, one)
        total32 = Cast <to = 6> (total)
        mixed, present_k, present_v = com.microsoft.GroupQueryAttention
            <num_heads = 2, kv_num_heads = 2> (q, k, v, past_k, past_v, last32, total32)
        y = Add (x, mixed)  logits = MatMul (y, head) }}""")


def merged(crosses):
    parts = "k v ck cv" if crosses else "k v"

    def arm(out, has_past):
        outputs = f"float[B, S, {VOCABULARY}] {out}logits{caches('present', parts, 'U', out)}"
        return f"{out} () => ({outputs}) {{ {decoder_nodes(has_past, crosses, out=out)} }}"

    inputs = f"{IDS}, {ENCODED}" if crosses else IDS
    results = ", ".join(f"present_{part}" for part in parts.split())
    return finished(f"""({inputs}{caches("past", parts, "past")}, bool[1] use_cache_branch)
        => ({LOGITS}{caches("present", parts, "U")}) {{ logits, {results} = If (use_cache_branch)
        <then_branch = {arm("later_", True)}, else_branch = {arm("first_", False)}> }}""")


def separate(has_past):
    inputs = caches("past", "k v ck cv") if has_past else f", {ENCODED}"
    outputs = caches("present", "k v" if has_past else "k v ck cv", "U")
    return finished(f"({IDS}{inputs}) => ({LOGITS}{outputs}) {{ {decoder_nodes(has_past, True)} }}")


def text_encoder():
    return finished("""(int64[B, E] input_ids, int64[B, E] attention_mask)
        => (float[B, E, 16] last_hidden_state)
        { words = Gather (embedding, input_ids)  last_hidden_state = Tanh (words) }""")


def audio_encoder():
    return finished(f"""(float[B, {BINS}, 9] input_features)
        => (float[B, 9, 16] last_hidden_state) {{
        frames = Transpose <perm = [0, 2, 1]> (input_features)  heard = MatMul (frames, listen)
        last_hidden_state = Tanh (heard) }}""")


WHISPER = {
    "no_timestamps_token_id": 23,
    "lang_to_id": {"<|en|>": 18, "<|de|>": 19, "<|fr|>": 20},
    "task_to_id": {"transcribe": 21, "translate": 22},
    "forced_decoder_ids": [[1, None], [2, 21]],
}
KINDS = {
    "genai": lambda: {"model": grouped()},
    "decoder": lambda: {"onnx/model": concatenating()},
    "merged decoder": lambda: {"decoder_model_merged": merged(crosses=False)},
    "no cache": lambda: {"model": finished(f"({IDS}) => ({LOGITS}) {{ {decoder_nodes(False)} }}")},
    "merged": lambda: {"encoder_model": text_encoder(), "decoder_model_merged": merged(True)},
    "separate": lambda: {
        "encoder_model": text_encoder(),
        "decoder_model": separate(has_past=False),
        "decoder_with_past_model": separate(has_past=True),
    },
    "whisper": lambda: {"encoder_model": audio_encoder(), "decoder_model_merged": merged(True)},
}


def write_folder(folder, kind, **settings):
    for name, model in KINDS[kind]().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, folder / f"{name}.onnx")
    tokens = {"eos_token_id": END, "decoder_start_token_id": 1}
    if kind == "genai":
        decoder = {"filename": "model.onnx", "head_size": WIDTH // HEADS}
        model = tokens | {"context_length": CONTEXT, "decoder": decoder}
        configs = {"genai_config": {"model": model, "search": settings}}
    else:
        configs = {
            "generation_config": tokens | (WHISPER if kind == "whisper" else {}) | settings,
            "config": {"vocab_size": VOCABULARY, "max_position_embeddings": CONTEXT},
        }
    for name, config in configs.items():
        (folder / f"{name}.json").write_text(json.dumps(config))
    return folder


def prompt(length, seed=0):
    return np.random.default_rng(seed).integers(3, VOCABULARY, length)
