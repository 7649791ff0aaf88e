"""Text generation, with the decoding loop inside the graph."""

import torch
from torch import Tensor, nn

from bench.workloads.layers import GruCell, layer_norm, linear, mlp
from bench.workloads.workload import Case, Workload


class Seq2SeqGreedy(nn.Module):
    """A GRU decoder with attention. Token 0 ends the sentence and token 1 starts it."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(4000, 128)
        self.query = linear(256, 256, bias=False)
        self.cell = GruCell(128 + 256, 256)
        self.head = linear(256, 4000, gain=2.0)
        # Random weights never stop by themselves, so the end token grows likelier with length.
        self.end_bonus = nn.Parameter(3.0 * (torch.arange(4000) == 0))

    def forward(self, memory: Tensor, max_length: Tensor) -> tuple[Tensor, Tensor]:
        h = torch.tanh(memory.mean(0, keepdim=True))
        token = torch.ones(1, dtype=torch.long)
        tokens = torch.zeros(0, dtype=torch.long)
        step = 0
        done = False
        while step < int(max_length) and not done:
            attention = torch.softmax(self.query(h) @ memory.t() / 4.0, -1)
            h = self.cell(torch.cat([self.embed(token), attention @ memory], 1), h)
            token = (self.head(h) + self.end_bonus * (step / memory.size(0))).argmax(-1)
            tokens = torch.cat([tokens, token])
            done = bool(token == 0)
            step += 1
        return tokens, h


def seq2seq_greedy() -> Workload:
    return Workload(
        Seq2SeqGreedy(),
        inputs={"memory": {0: "source"}, "max_length": {}},
        outputs={"tokens": {0: "target"}, "h_last": {}},
        cases=(
            Case(
                lambda: (torch.randn(32, 256), torch.tensor(64)),
                lambda out: 30 <= len(out[0]) <= 40,
            ),
            Case(
                lambda: (torch.randn(11, 256), torch.tensor(5)),
                lambda out: bool(out[0][-1] != 0),
            ),
        ),
    )


class DecoderBlock(nn.Module):
    """A pre-norm transformer block: width 256, four heads, with a key-value cache."""

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = layer_norm(256)
        self.qkv = linear(256, 3 * 256)
        self.project = linear(256, 256)
        self.mlp_norm = layer_norm(256)
        self.mlp = mlp(256, 1024)

    def forward(
        self, x: Tensor, keys: Tensor, values: Tensor, future: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        length = x.size(1)
        q, k, v = self.qkv(self.attention_norm(x)).chunk(3, 2)
        q = q.view(1, length, 4, 64).transpose(1, 2)
        keys = torch.cat([keys, k.view(1, length, 4, 64).transpose(1, 2)], 2)
        values = torch.cat([values, v.view(1, length, 4, 64).transpose(1, 2)], 2)
        scores = (q @ keys.transpose(2, 3) / 8.0).masked_fill(future, -1e9)
        context = (torch.softmax(scores, 3) @ values).transpose(1, 2).reshape(1, length, 256)
        x = x + self.project(context)
        return x + self.mlp(self.mlp_norm(x)), keys, values


class GptDecode(nn.Module):
    """Greedy decoding. The first iteration reads the whole prompt, later ones one token."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(2000, 256)
        self.position = nn.Embedding(128, 256)
        self.block0, self.block1, self.block2 = DecoderBlock(), DecoderBlock(), DecoderBlock()
        self.norm = layer_norm(256)
        self.head = linear(256, 2000, bias=False)

    def forward(self, prompt: Tensor, new_tokens: Tensor) -> tuple[Tensor, Tensor]:
        empty = torch.zeros(1, 4, 0, 64, dtype=self.head.weight.dtype)
        k0, v0, k1, v1, k2, v2 = empty, empty, empty, empty, empty, empty
        logits = torch.zeros(1, 2000)
        tokens, fresh = prompt, prompt
        # Not k0.size(2): the exporter labels the cache with its first, empty shape,
        # and onnxruntime then folds that size to zero for every iteration.
        cached = 0
        for _ in range(int(new_tokens)):
            positions = torch.arange(cached, tokens.size(1))
            cached = tokens.size(1)
            future = torch.arange(tokens.size(1)).unsqueeze(0) > positions.unsqueeze(1)
            x = self.embed(fresh) + self.position(positions)
            x, k0, v0 = self.block0(x, k0, v0, future)
            x, k1, v1 = self.block1(x, k1, v1, future)
            x, k2, v2 = self.block2(x, k2, v2, future)
            logits = self.head(self.norm(x[:, -1]))
            fresh = logits.argmax(-1, keepdim=True)
            tokens = torch.cat([tokens, fresh], 1)
        return tokens, logits


def gpt_decode() -> Workload:
    def case(prompt: int, new_tokens: int) -> Case:
        return Case(lambda: (torch.randint(2000, (1, prompt)), torch.tensor(new_tokens)))

    return Workload(
        GptDecode(),
        inputs={"prompt": {1: "prompt_length"}, "new_tokens": {}},
        outputs={"tokens": {1: "total_length"}, "last_logits": {}},
        cases=(case(8, 48), case(3, 5)),
    )


class BeamSearch(nn.Module):
    """Four beams over a GRU language model, then a walk back along the parent links."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(1000, 128)
        self.cell = GruCell(128, 256)
        self.head = linear(256, 1000, gain=6.0)

    def forward(self, context: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
        steps = int(length)
        h = context.expand(4, 256)
        token = torch.zeros(4, dtype=torch.long)
        scores = torch.tensor([0.0, -1e9, -1e9, -1e9])
        tokens: list[Tensor] = []
        parents: list[Tensor] = []
        for _ in range(steps):
            h = self.cell(self.embed(token), h)
            totals = scores.unsqueeze(1) + torch.log_softmax(self.head(h), 1)
            scores, flat = totals.view(-1).topk(4)
            parent = torch.div(flat, 1000, rounding_mode="floor")
            token = flat % 1000
            h = h.index_select(0, parent)
            tokens.append(token)
            parents.append(parent)
        beam = torch.arange(4)
        backwards: list[Tensor] = []
        for back in range(steps):
            backwards.append(tokens[steps - 1 - back].gather(0, beam))
            beam = parents[steps - 1 - back].gather(0, beam)
        return torch.stack(backwards, 1).flip(1), scores / steps


def beam_search() -> Workload:
    def case(length: int) -> Case:
        return Case(lambda: (torch.tanh(torch.randn(1, 256)), torch.tensor(length)))

    return Workload(
        BeamSearch(),
        inputs={"context": {}, "length": {}},
        outputs={"beams": {1: "steps"}, "mean_scores": {}},
        cases=(case(32), case(3)),
        required_ops={"Loop", "TopK", "SequenceInsert", "SequenceAt"},
        margin=1e-4,
    )
