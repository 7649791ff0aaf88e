import pytest

from operators.harness import specification
from support.models import build, noise


@pytest.mark.parametrize(
    ("operator", "states"),
    [
        ("Adagrad<decay_factor=0.1, norm_coefficient=0.01>", ["h"]),
        ("Adam<norm_coefficient=0.01, norm_coefficient_post=0.02>", ["v", "h"]),
        ('Momentum<alpha=0.9, beta=0.5, norm_coefficient=0.01, mode="nesterov">', ["v"]),
    ],
)
def test_the_first_and_later_steps(check, operator, states):
    inputs, outputs = ["x", "g", *states], [f"new_{name}" for name in ["x", *states]]

    def declared(names):
        return ", ".join(f"double[n] {name}" for name in names)

    model = build(
        f"""(double r, int64 t, {declared(inputs)}) => ({declared(outputs)}) {{
            {", ".join(outputs)} = ai.onnx.preview.training.{operator}(r, t, {", ".join(inputs)})
        }}"""
    )
    model.opset_import.add(domain="ai.onnx.preview.training", version=1)
    data_sets = [
        (0.1, step, *(noise(size, seed=k) ** (1 + (name == "h")) for k, name in enumerate(inputs)))
        for step, size in [(0, 17), (3, 65), (1, 0)]
    ]
    check(model, data_sets, specification(model))
