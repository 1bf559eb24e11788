"""Fitted regressors as plain arrays, so that they can be stored without pickle."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpfin.errors import InputError

Floats = NDArray[np.float64]

_FORESTS = ("RandomForestRegressor", "ExtraTreesRegressor", "DecisionTreeRegressor")


@dataclass(frozen=True, eq=False)
class Predictor:
    kind: str
    """``linear``: coefficients and intercept. ``forest``: the mean of trees, whose nodes are in
    one table. ``xgboost``: the bytes of its own JSON. ``network``: each layer's weights
    and biases."""
    arrays: dict[str, NDArray[Any]]

    def predict(self, inputs: Floats) -> Floats:
        kinds = {"linear": _linear, "forest": _forest, "xgboost": _boosted, "network": _network}
        return np.asarray(kinds[self.kind](inputs, **self.arrays), dtype=np.float64)  # type: ignore[operator]


def linear_predictor(coefficients: Any, intercept: Any) -> Predictor:
    arrays = {"coefficients": coefficients, "intercept": intercept}
    return Predictor("linear", {k: np.array(v, np.float64).ravel() for k, v in arrays.items()})


def as_arrays(model: Any, sample: Floats) -> Predictor | None:
    """None unless the model has such a form, and that gives its own predictions of the sample."""
    name = type(model).__name__
    if name == "XGBRegressor":
        text = model.get_booster().save_raw("json")
        found = Predictor("xgboost", {"json": np.frombuffer(text, np.uint8)})
    elif type(model).__module__ == "hpfin.models.mlp":
        parts = {"weights": model.coefs_, "biases": model.intercepts_}
        layers = {f"{k}_{n}": own for k, part in parts.items() for n, own in enumerate(part)}
        found = Predictor("network", layers)
    elif name in _FORESTS:
        found = _of_trees([tree.tree_ for tree in getattr(model, "estimators_", [model])])
    elif np.size(getattr(model, "coef_", ())) == sample.shape[1]:
        found = linear_predictor(model.coef_, getattr(model, "intercept_", 0.0))
    else:
        return None
    theirs = np.ravel(model.predict(sample))
    agree = np.abs(found.predict(sample) - theirs).max() <= 1e-12 * np.abs(theirs).max()
    return found if agree else None


def network_outputs(rows: Any, weights: Sequence[Any], biases: Sequence[Any]) -> Any:
    """Of a network of ReLUs, on NumPy or CuPy arrays."""
    for number, (layer, offsets) in enumerate(zip(weights, biases, strict=True)):
        rows = (rows.clip(0, None) if number else rows) @ layer + offsets
    return rows


def _network(inputs: Floats, **layers: Floats) -> Any:
    depth = range(len(layers) // 2)
    parts = ([layers[f"{name}_{number}"] for number in depth] for name in ("weights", "biases"))
    return network_outputs(inputs, *parts)[:, 0]


def _of_trees(trees: list[Any]) -> Predictor:
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, feature, threshold, value = (
        np.concatenate([getattr(tree, name).ravel() for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold", "value")
    )
    # A leaf leads to itself.
    children = np.where(left < 0, np.arange(len(left)), [left, right] + roots.repeat(sizes))  # noqa: RUF005
    arrays = {"roots": roots, "children": children, "feature": feature.clip(0)}
    return Predictor("forest", arrays | {"threshold": threshold, "value": value})


def _linear(inputs: Floats, coefficients: Floats, intercept: Floats) -> Floats:
    return np.asarray((inputs * coefficients).sum(axis=1) + intercept)


def _forest(
    inputs: Floats, roots: Any, children: Any, feature: Any, threshold: Floats, value: Floats
) -> Floats:
    # scikit-learn's trees see float32.
    narrow, rows = inputs.astype(np.float32), np.arange(len(inputs))
    nodes, before = roots[:, None].repeat(len(inputs), axis=1), -1
    # Children come after their parents, so this ends even for a damaged file.
    while (nodes > before).any():
        right = narrow[rows, feature[nodes]] > threshold[nodes]
        nodes, before = np.maximum(children[right.astype(np.intp), nodes], nodes), nodes
    return np.asarray(value[nodes].sum(axis=0) / len(roots))


def _boosted(inputs: Floats, json: NDArray[np.uint8]) -> Any:
    if find_spec("xgboost") is None:
        raise InputError('This model needs an extra: pip install ".[trees]".')
    booster = import_module("xgboost").Booster(model_file=bytearray(json.tobytes()))
    return booster.inplace_predict(inputs)
