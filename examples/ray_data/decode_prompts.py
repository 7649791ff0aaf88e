"""Runs the example decoder over a data set of prompts, with Ray Data on a local cluster.

Usage: decode_prompts.py PROMPTS.parquet OUTPUT_FOLDER
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

# Ray reads these when it is imported: report no usage, listen on the loopback address alone, and
# find that address without a name server.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["GRPC_DNS_RESOLVER"] = "native"

import ray

import eddyc

DECODER = Path(__file__).parents[1] / "decoder/decoder.onnxtxt"


class Decode:
    """Each actor gets the pickled model once, and needs neither the compiler nor any file."""

    def __init__(self, model: eddyc.Model) -> None:
        self.model = model

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        (text,) = self.model.run(["text"], {"prompt": row["prompt"]})
        return {**row, "text": text.tolist()}


def start_cluster(home: Path) -> None:
    # Even with usage reports off, Ray asks the clouds' metadata servers where it runs, unless it
    # finds this file in the home folder.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["HOME"] = str(home)
    # Two processors for the actors, and one to read and write.
    ray.init(address="local", num_cpus=3, include_dashboard=False)


def main(prompts: str, output_folder: str) -> None:
    model = eddyc.compile(DECODER, bind={"max_steps": 16})
    with tempfile.TemporaryDirectory() as home:
        start_cluster(Path(home))
        actors = ray.data.ActorPoolStrategy(size=2)
        rows = ray.data.read_parquet(prompts)
        rows.map(Decode, fn_constructor_args=[model], compute=actors).write_parquet(output_folder)
        ray.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
