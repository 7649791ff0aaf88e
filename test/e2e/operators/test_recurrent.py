from operators.harness import noise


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
