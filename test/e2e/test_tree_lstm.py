"""The recursive example."""

import runpy

import pytest

from support import native
from support.eddyc import ROOT, eddyc

MODEL = ROOT / "examples/tree_lstm/tree_lstm.mlir"
REFERENCE = runpy.run_path(str(MODEL.with_name("tree_reference.py")))


@pytest.fixture
def tree_lstm(program):
    return program(MODEL.read_text())


def test_model_matches_its_data_set(tmp_path):
    REFERENCE["write_data_set"](tmp_path)
    eddyc("verify", MODEL, "--data", tmp_path)


def test_trees_of_many_sizes(tree_lstm):
    trees = [REFERENCE["random_inputs"](nodes, seed=nodes) for nodes in (0, 1, 2, 7, 300)]
    tree_lstm.check(trees, REFERENCE["encode"])


def test_bad_trees(tree_lstm):
    children, features, *others = REFERENCE["random_inputs"](3)
    tree_lstm.fails((children, features[:2], *others), "there are 3 nodes, but features for 2")
    children[2, 1] = 3
    tree_lstm.fails((children, features, *others), "node 3 is not among the 3 of the tree")
    children[2, 1] = 0
    tree_lstm.fails((children, features, *others), "nested", native.DEPTH_LIMIT, depth_limit=999)
