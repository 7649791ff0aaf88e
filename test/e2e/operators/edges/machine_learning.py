"""ai.onnx.ml."""

import numpy as np

from operators.edges.batch import Batch
from operators.edges.data import each, edges, finite, pairs

ROWS = [(np.stack(pairs(edges("float"), np.float32([0.5, -0.0])), 1),), (finite(0, 2),)]
STUMP = """nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2], nodes_featureids = [0, 0, 0],
    nodes_modes = ["BRANCH_{test}", "LEAF", "LEAF"], nodes_values = [0.0, 0.0, 0.0],
    nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0],
    nodes_missing_value_tracks_true = [{missing}, 0, 0], {kind}_treeids = [0, 0],
    {kind}_nodeids = [1, 2], {kind}_weights = [0.25, 2.0]"""
VECTORS = """kernel_type = "RBF", kernel_params = [0.5, 0.0, 3.0], rho = [0.25],
    support_vectors = [1.0, 0.0, -1.0, 2.0], coefficients = [1.0, -2.0]"""

BATCHES = {
    "features and models": Batch(
        "float[n, 2] x",
        ROWS,
        close=[
            "ai.onnx.ml.ArrayFeatureExtractor (x, $[1, 1, 0])",
            "ai.onnx.ml.Imputer <imputed_value_floats = [7.0], replaced_value_float = 0.0> (x)",
            'ai.onnx.ml.Normalizer <norm = "L1"> (x)',
            "ai.onnx.ml.Scaler <offset = [1.0, 0.0], scale = [0.0, -2.0]> (x)",
            "ai.onnx.ml.LabelEncoder <keys_floats = [0.0, 0.5], values_int64s = [1, 2]> (x)",
            "ai.onnx.ml.LinearRegressor <coefficients = [0.5, 0.0], intercepts = [1.0]> (x)",
            "label, y = ai.onnx.ml.LinearClassifier <coefficients = [0.5, 1.0], "
            "intercepts = [-0.5], classlabels_ints = [3, 4]> (x)",
            *each(
                f"ai.onnx.ml.TreeEnsembleRegressor <{STUMP}, target_ids = [0, 0], "
                "n_targets = 1> (x)",
                kind="target",
                test="LEQ GT NEQ",
                missing=[0, 1],
            ),
            *each(
                f"label, y = ai.onnx.ml.TreeEnsembleClassifier <{STUMP}, class_ids = [0, 2], "
                "classlabels_int64s = [5, 6, 7]> (x)",
                kind="class",
                test="LT",
                missing=[1],
            ),
        ],
    ),
    # onnxruntime aborts on an empty input.
    "joined features": Batch(
        "float[n, 2] x",
        ROWS[:1],
        exact=["ai.onnx.ml.FeatureVectorizer <inputdimensions = [1, 3]> (x, x)"],
    ),
    "support vectors": Batch(
        "float[n, 2] x",
        [(finite(17, 2),), ([[0, 0], [-1, -2]],), (finite(0, 2),)],
        close=[
            "ai.onnx.ml.Binarizer (x)",
            *each('ai.onnx.ml.Normalizer <norm = "{norm}"> (x)', norm="MAX L2"),
            f"ai.onnx.ml.SVMRegressor <{VECTORS}, n_supports = 2> (x)",
            f"label, y = ai.onnx.ml.SVMClassifier <{VECTORS}, vectors_per_class = [1, 1], "
            "classlabels_ints = [3, 4]> (x)",
        ],
    ),
    "categories": Batch(
        "int64[n] x",
        [(edges("int64"),), ([],)],
        exact=[
            'ai.onnx.ml.CategoryMapper <cats_int64s = [-1, 0], cats_strings = ["", "b"]> (x)',
            "ai.onnx.ml.OneHotEncoder <cats_int64s = [9223372036854775807, 0]> (x)",
        ],
    ),
    "trees of opset 5": Batch(
        "float[n, 2] x",
        ROWS,
        close=[
            """ai.onnx.ml.TreeEnsemble <n_targets = 1, tree_roots = [0], nodes_featureids = [0],
            nodes_modes = uint8[1] {2}, nodes_splits = float[1] {0.0}, nodes_truenodeids = [0],
            nodes_trueleafs = [1], nodes_falsenodeids = [1], nodes_falseleafs = [1],
            leaf_targetids = [0, 0], leaf_weights = float[2] {0.25, 2.0}> (x)"""
        ],
        ml_opset=5,
    ),
}
