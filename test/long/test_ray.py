"""The example for Ray Data, in a network of its own that has only the loopback interface."""

import itertools
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from support.eddyc import ROOT, TIME_LIMIT_S

# With processes of its own too, none of the cluster outlives the test.
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]
ALONE = [*UNSHARE, "sh", "-c", 'ip link set lo up && "$@"', "sh"]


def test_decode_prompts(tmp_path, decode):
    prompts = [list(p) for length in (1, 2, 3) for p in itertools.product(range(6), repeat=length)]
    pq.write_table(pa.table({"prompt": prompts}), tmp_path / "prompts.parquet")
    example = ROOT / "examples/ray_data/decode_prompts.py"
    subprocess.run(
        [*ALONE, sys.executable, example, tmp_path / "prompts.parquet", tmp_path / "texts"],
        env={**os.environ, "PYTHONPATH": str(ROOT / "build/python")},
        check=True,
        timeout=TIME_LIMIT_S,
    )
    rows = pq.read_table(tmp_path / "texts").to_pylist()
    assert sorted((row["prompt"], row["text"]) for row in rows) == [
        (prompt, decode(prompt)) for prompt in sorted(prompts)
    ]
