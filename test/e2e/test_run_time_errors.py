"""Sound models whose input must end in an error that names the node `culprit`."""

import pytest

from support.models import build, ramp

CASES = {
    "gather_index_out_of_range": (
        """(float[N, 2] x, int64[K] rows) => (float[K, 2] y) { [culprit] y = Gather (x, rows) }""",
        (ramp(3, 2), [0, -3, 3]),
    ),
    "reshape_impossible_size": (
        """(float[N] x, int64[2] shape) => (float[R, C] y) { [culprit] y = Reshape (x, shape) }""",
        (ramp(7), [-1, 2]),
    ),
    "broadcast_mismatch": (
        """(float[N, 2] a, float[M, 2] b) => (float[K, 2] y) { [culprit] y = Add (a, b) }""",
        (ramp(3, 2), ramp(4, 2)),
    ),
    "sequence_at_out_of_range": (
        """(float[N, 2] x, int64 at) => (float[1, 2] y) {
            rows = SplitToSequence (x)
            [culprit] y = SequenceAt (rows, at)
        }""",
        (ramp(3, 2), 3),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_error_names_the_node(name, compiled):
    text, inputs = CASES[name]
    assert "culprit" in compiled(build(text)).run_error(*inputs)
