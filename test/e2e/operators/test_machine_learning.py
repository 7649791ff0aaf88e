"""ai.onnx.ml, with attributes laid out as the converters of scikit-learn and XGBoost write them."""

import numpy as np
import pytest
from onnx import helper, numpy_helper, parser

from operators.harness import integers, spiked
from support.eddyc import compile_model, eddyc_error
from support.models import fed_inputs, noise
from support.native import Context, RunError
from support.reference import onnxruntime_formula
from support.values import assert_same, typed

FEATURES = 5
BATCHES = [1, 7, 300]
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
ANIMALS = ["cat", "dog", "émeu"]


def node(operator, *inputs, **attributes):
    outputs = ["", ""] if "Classifier" in operator else [""]
    return helper.make_node(operator, inputs or ["x"], outputs, domain="ai.onnx.ml", **attributes)


def model_of(inputs, nodes, opset=3):
    imports = f'["" : 21, "ai.onnx.ml" : {opset}]'
    model = parser.parse_model(f"<ir_version: 10, opset_import: {imports}> g ({inputs}) => () {{}}")
    for k, one in enumerate(nodes):
        one.output[:] = [f"{one.op_type}_{k}_{j}" for j in range(len(one.output))]
        model.graph.node.append(one)
        model.graph.output.extend(map(helper.make_empty_tensor_value_info, one.output))
    return model


@pytest.fixture
def compare(tmp_path):
    def against_onnxruntime(model, data_sets, **tolerances):
        formula = onnxruntime_formula(model)
        with Context(compile_model(model, tmp_path).path, threads=2) as context:
            for data_set in data_sets:
                inputs = typed(data_set, fed_inputs(model))
                outputs = context.run(*inputs), formula(*inputs), model.graph.output
                for got, want, info in zip(*outputs, strict=True):
                    assert_same(got, want, where=info.name, **tolerances)
            emptied = context.run(*(x[:0] for x in inputs))
            assert all(y.size == 0 for y in emptied)

    return against_onnxruntime


def floats(count, seed=0):
    return noise(count, seed=seed).tolist()


def grid(count, seed=0):
    """Values that often equal the thresholds, and are sometimes missing or infinite."""
    return np.round(spiked(FEATURES * count + 1, seed=seed)[1:].reshape(FEATURES, count).T * 2) / 2


def forest(prefix, targets_of, trees=11, positive=False):
    """Attributes of the older operators. `targets_of(tree)` lists what its leaves vote for."""
    chance = np.random.default_rng(0)
    nodes, votes = [], []

    def grow(tree, ids, depth):
        own = next(ids)
        row = [tree, own, 0, "LEAF", 0.0, 0, 0, 0]
        nodes.append(row)
        if depth == 0 or chance.random() < 0.15:
            for target in targets_of(tree):
                votes.append(
                    [tree, own, target, chance.random() / trees if positive else chance.normal()]
                )
            return own
        row[2:5] = (
            int(chance.integers(FEATURES)),
            str(chance.choice(MODES)),
            chance.integers(-2, 3) / 2,
        )
        row[5:] = int(chance.integers(2)), grow(tree, ids, depth - 1), grow(tree, ids, depth - 1)
        return own

    for tree in range(trees):
        grow(tree, iter(range(1000)), 6)
    names = (
        "treeids nodeids featureids modes values missing_value_tracks_true truenodeids falsenodeids"
    )
    columns = [f"nodes_{name}" for name in names.split()]
    columns += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    return dict(zip(columns, [*zip(*nodes, strict=True), *zip(*votes, strict=True)], strict=True))


@pytest.mark.parametrize("kind", ["float", "double"])
def test_tree_regressors_and_classifiers(compare, kind):
    def classifier(targets_of, positive=False, **attributes):
        return node(
            "TreeEnsembleClassifier", **forest("class", targets_of, positive=positive), **attributes
        )

    several = forest("target", lambda tree: [tree % 2, 2]) | {"n_targets": 4}
    nodes = [
        node(
            "TreeEnsembleRegressor",
            **forest("target", lambda _: [0]),
            n_targets=1,
            base_values=[0.5],
        ),
        node("TreeEnsembleRegressor", **several, aggregate_function="AVERAGE"),
        node(
            "TreeEnsembleRegressor",
            **several,
            aggregate_function="MIN",
            base_values=[*floats(3), 0.0],
        ),
        node(
            "TreeEnsembleRegressor",
            **several,
            aggregate_function="MAX",
            post_transform="SOFTMAX_ZERO",
        ),
        # Random forests, and then boosted trees.
        classifier(lambda _: [0], True, classlabels_int64s=[3, 8]),
        classifier(lambda _: [0, 1, 2], True, classlabels_strings=ANIMALS),
        classifier(
            lambda _: [0],
            classlabels_strings=ANIMALS[:2],
            post_transform="LOGISTIC",
            base_values=[0.25],
        ),
        classifier(
            lambda tree: [tree % 3],
            classlabels_int64s=[0, 1, 2],
            post_transform="SOFTMAX",
            base_values=floats(3),
        ),
    ]
    compare(model_of(f"{kind}[n, {FEATURES}] x", nodes), [(grid(n),) for n in BATCHES])


def ensemble(**changes):
    sets = [-1, 2, 5, -2, 3, 0, np.nan, 1, np.nan]
    attributes = {
        "n_targets": 2,
        "tree_roots": [0, 3],
        "nodes_featureids": [0, 1, 2, 4],
        "nodes_modes": numpy_helper.from_array(np.uint8([6, 1, 6, 3])),
        "nodes_splits": numpy_helper.from_array(np.float32([0, 0.5, 0, -0.5])),
        "membership_values": numpy_helper.from_array(np.float32(sets)),
        "nodes_missing_value_tracks_true": [0, 1, 0, 1],
        "nodes_truenodeids": [1, 0, 2, 4],
        "nodes_trueleafs": [0, 1, 1, 1],
        "nodes_falsenodeids": [2, 1, 3, 5],
        "nodes_falseleafs": [0, 1, 1, 1],
        "leaf_targetids": [0, 1, 0, 1, 0, 1],
        "leaf_weights": numpy_helper.from_array(noise(6)),
    }
    return model_of("float[n, f] x", [node("TreeEnsemble", **attributes | changes)], 5)


def test_sets_of_members(compare, compiled):
    # onnxruntime drops a feature's fraction before it looks in a set, and takes 2 for SOFTMAX.
    compare(ensemble(), [(grid(n) * 2,) for n in BATCHES])
    (outside,) = onnxruntime_formula(ensemble())([[9, 0, 9, 0, 0]])
    logistic = compiled(ensemble(post_transform=2))
    assert_same(logistic.run([[0.5, 0, 1.5, 0, 0]]), [1 / (1 + np.exp(-outside))])
    assert "read feature 4, but there are only 4" in logistic.run_error(noise(2, 4))


def test_linear_models_and_support_vectors(compare):
    def machine(classes, kernel, **attributes):
        pairs = classes * (classes - 1) // 2
        return node(
            "SVMClassifier",
            **vectors(3 * classes, kernel),
            vectors_per_class=[2, 4, 3, 3][:classes],
            coefficients=floats(3 * classes * (classes - 1), 1),
            rho=floats(pairs, 2),
            classlabels_ints=range(5, 5 + classes),
            **{name: floats(pairs, seed) for name, seed in attributes.items()},
        )

    def vectors(count, kernel):
        return {
            "support_vectors": floats(count * FEATURES),
            "kernel_type": kernel,
            "kernel_params": [0.2, 0.5, 3.0],
        }

    linear = {"coefficients": floats(3 * FEATURES), "intercepts": floats(3, 1)}
    nodes = [
        node("LinearRegressor", **linear, targets=3),
        node(
            "LinearRegressor",
            coefficients=[0.02] * FEATURES,
            intercepts=[0.75],
            post_transform="PROBIT",
        ),
        node("LinearClassifier", **linear, classlabels_strings=ANIMALS, post_transform="SOFTMAX"),
        node("LinearClassifier", **linear, classlabels_ints=[4, 2, 9], post_transform="LOGISTIC"),
        node("SVMRegressor", **vectors(9, "RBF"), n_supports=9, coefficients=floats(9), rho=[0.5]),
        node(
            "SVMRegressor",
            coefficients=floats(FEATURES),
            kernel_params=[0.0] * 3,
            rho=[0.5],
            one_class=1,
        ),
        machine(2, "LINEAR"),
        machine(3, "POLY"),
        machine(2, "SIGMOID", prob_a=3, prob_b=4),
        machine(4, "RBF", prob_a=3, prob_b=4),
    ]
    model = model_of(f"float[n, {FEATURES}] x", nodes)
    compare(model, [(noise(n, FEATURES),) for n in BATCHES], atol=1e-4)


def test_numeric_features(compare):
    nodes = [
        node("Binarizer", "y", threshold=0.5),
        node("Scaler", offset=floats(FEATURES), scale=floats(FEATURES, 1)),
        node("Scaler", "k", offset=[1.0], scale=[0.5]),
        node("Imputer", imputed_value_floats=floats(FEATURES), replaced_value_float=np.nan),
        node("Imputer", "k", imputed_value_int64s=[7], replaced_value_int64=1),
        *(node("Normalizer", "y", norm=norm) for norm in ("MAX", "L1", "L2")),
        node("FeatureVectorizer", "x", "y", inputdimensions=[3, FEATURES + 2]),
        node("ArrayFeatureExtractor", "x", "at"),
    ]
    model = model_of(f"float[n, {FEATURES}] x, float[n, {FEATURES}] y, int64[n, 2] k", nodes)
    model.graph.initializer.append(numpy_helper.from_array(np.int64([4, 0, 0]), "at"))
    data_sets = [(grid(n), noise(n, FEATURES) * (n > 1), integers(0, 4, n, 2)) for n in BATCHES]
    compare(model, data_sets)


def test_categories(compare):
    keys = np.random.default_rng(0).permutation(1000)[:333] - 500
    names = [f"key {key}" for key in keys]
    nodes = [
        node("LabelEncoder", "k", keys_int64s=keys, values_strings=names),
        node("LabelEncoder", "s", keys_strings=names, values_floats=floats(333), default_float=9.0),
        node("LabelEncoder", keys_floats=[0.5, np.nan, 0.0, -np.inf], values_int64s=[1, 2, 3, 4]),
        node("CategoryMapper", "s", cats_strings=names, cats_int64s=keys, default_int64=-7),
        node("CategoryMapper", "k", cats_strings=names, cats_int64s=keys, default_string="none"),
        node("OneHotEncoder", "s", cats_strings=names[:17]),
        node("OneHotEncoder", "k", cats_int64s=keys[:1]),
    ]
    model = model_of(f"float[n, {FEATURES}] x, int64[m] k, string[m] s", nodes, 4)
    every = np.arange(-502, 502)
    compare(model, [(grid(9), k, [f"key {key}" for key in k]) for k in (keys[:1], every)])


def test_an_element_of_no_category(tmp_path):
    model = model_of("int64[n] x", [node("OneHotEncoder", cats_int64s=[1, 2], zeros=0)])
    with (
        Context(compile_model(model, tmp_path).path) as context,
        pytest.raises(RunError, match=r"an element is in none of the categories$"),
    ):
        context.run(np.array([1, 3], np.int64))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (ensemble(nodes_truenodeids=[0, 0, 2, 4]), "cycle"),
        (ensemble(nodes_falsenodeids=[2, 1, 3, 6]), "no leaf 6"),
        (ensemble(tree_roots=[-1]), "no node -1"),
        (ensemble(n_targets=1), "votes for target 1 of 1"),
        (ensemble(nodes_featureids=[0, -1, 2, 4]), "feature -1"),
        (ensemble(nodes_trueleafs=[0]), "'nodes_trueleafs' has 1 values, but 4"),
        (model_of("float[n, 2] x", [node("LinearRegressor", coefficients=[1.0])]), "2 features"),
        (
            model_of("int64[n] x", [node("LabelEncoder", keys_floats=[1.0], values_floats=[1.0])]),
            "keys are float",
        ),
        (model_of("float[n, 2] x", [node("ZipMap", classlabels_int64s=[1])]), "has 2 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(tmp_path, model, words):
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert words in eddyc_error("inspect", tmp_path / "model.onnx")
