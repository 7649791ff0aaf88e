"""Generated code under the sanitizers, which see faults that are planted and find no others."""

import re

import numpy as np
import pytest

from fuzz.cases import generate
from support import sanitizers
from support.eddyc import attempt, eddyc
from support.models import build, noise

# A program in .mlir may index as it likes. This one reads each kind of memory, shifted by `at`.
PLACES = ["input", "pool", "arena", "weights"]
SIZE = 24
SHIFTED_READS = f"""
!Open = tensor<?xf32>
!Fixed = tensor<{SIZE}xf32>
func.func @main(%input: !Open, %at: tensor<4xi64>) -> !Open {{
  %n = nn.dim %input[0] : !Open
  %weights = arith.constant dense<{[float(k) for k in range(SIZE)]}> : !Fixed
  %pool = nn.reduce[%n] max over(%n) : !Open {{ FILL }}
  %arena = nn.reduce add over(%n) : !Fixed {{ FILL }}
  %y = nn.map[%n] : !Open {{
  ^bb0(%i: i64):
    %sum0 = arith.constant 0.0 : f32
    READS
    nn.yield %sum4 : f32
  }}
  return %y : !Open
}}""".replace(
    "FILL",
    """^bb0(%i: i64, %r: i64):
    %a = nn.extract %input[%i] : !Open
    %b = nn.extract %input[%r] : !Open
    %c = arith.subf %a, %b : f32
    nn.yield %c : f32""",
).replace(
    "READS",
    "".join(
        f"""%k{k} = arith.constant {k} : i64
        %shift{k} = nn.extract %at[%k{k}] : tensor<4xi64>
        %j{k} = arith.addi %i, %shift{k} : i64
        %e{k} = nn.extract %{place}[%j{k}] : {"!Open" if k < 2 else "!Fixed"}
        %sum{k + 1} = arith.addf %sum{k}, %e{k} : f32
        """
        for k, place in enumerate(PLACES)
    ),
)

pytestmark = pytest.mark.xdist_group("sanitized")


@pytest.fixture(scope="module")
def read_shifted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted")
    variables = sanitizers.environment("address")
    (folder / "reads.mlir").write_text(SHIFTED_READS)
    np.save(folder / "x.npy", noise(SIZE))
    eddyc("compile", "reads.mlir", "-o", "reads.so", cwd=folder, env=variables)

    def run(shifts):
        np.save(folder / "at.npy", np.array([shifts.get(place, 0) for place in PLACES]))
        inputs = "--input", "input_0=x.npy", "--input", "input_1=at.npy"
        unsymbolized = variables | {"ASAN_SYMBOLIZER_PATH": ""}
        return attempt("run", "reads.so", *inputs, cwd=folder, env=unsymbolized)

    return run


def test_reads_in_range_pass(read_shifted):
    done = read_shifted({})
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("place", "shift"), [*((place, 1) for place in PLACES), ("arena", -1), ("weights", -1)]
)
def test_a_read_one_element_out_of_range_is_reported(read_shifted, place, shift):
    done = read_shifted({place: shift})
    assert done.returncode == sanitizers.REPORTED
    assert re.search(r"READ of size .*\n +#0 .*/reads\.so", done.stderr), done.stderr


@pytest.fixture
def address_sanitizer(monkeypatch):
    monkeypatch.setenv("EDDYC_SANITIZE", sanitizers.environment("address")["EDDYC_SANITIZE"])


@pytest.mark.parametrize("seed", range(3))
def test_random_model(address_sanitizer, seed, tmp_path):
    generate(seed).check(tmp_path)


def test_windows_products_and_routines(address_sanitizer, check):
    text = """(float[1, 5, h, w] x) => (float[1, 7, a, b] pooled, float[1, 7, a, 1] best) {
        features = Conv<pads = [1, 1, 1, 1]>(x, filters)
        pooled = MaxPool<kernel_shape = [2, 2]>(features)
        turned = Transpose<perm = [0, 1, 3, 2]>(pooled)
        scores = MatMul(pooled, turned)
        shares = Softmax(scores)
        best, where = TopK(shares, vec1)
    }"""
    model = build(text, filters=noise(7, 5, 3, 3) / 8)
    check(model, [(noise(1, 5, 2, 2),), (noise(1, 5, 11, 14),)])
