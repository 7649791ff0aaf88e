from operators.harness import noise
from support.models import build


def weights(gates, name):
    shapes = {"w": (2, gates * 9, 5), "r": (2, gates * 9, 9), "b": (2, gates * 18)}
    return {name + part: noise(*shape, seed=gates) / 3 for part, shape in shapes.items()}


def test_gru_and_rnn(nodes):
    both = 'hidden_size = 9, direction = "bidirectional"'
    lines = [
        f"y0, h0 = GRU <{both}, clip = 0.8> (x, gw, gr, gb, lengths, start)",
        f"y1, h1 = GRU <{both}, linear_before_reset = 1> (x, gw, gr, gb)",
        f'y2, h2 = RNN <{both}, activations = ["Relu", "Tanh"]> (x, rw, rr, rb, lengths, start)',
    ]
    inputs = "float[T, N, 5] x, int32[N] lengths, float[2, N, 9] start"
    model = nodes(inputs, lines, **weights(3, "g"), **weights(1, "r"))
    cases = [(1, [1]), (8, [8, 3, 1, 5, 8, 2, 7])]
    model.check([(noise(t, len(n), 5), n, noise(2, len(n), 9)) for t, n in cases])


def test_an_empty_sequence_ends_in_zeros(check):
    text = """(float[3, 1, 5] x, int32[1] lengths, float[2, 1, 9] start) => (float[2, 1, 9] h) {
        "", h = GRU <direction = "bidirectional"> (x, w, r, b, lengths, start)
    }"""
    start = noise(2, 1, 9)
    check(build(text, **weights(3, "")), [(noise(3, 1, 5), [0], start)], lambda *_: [0 * start])
