"""The models that every study knows by name."""

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from hpfin.device import Device
from hpfin.errors import InputError, one_of
from hpfin.models import MODELS
from hpfin_kernels.threads import thread_count

LINEAR = MODELS
NAMES = (*LINEAR, "random_forest", "boosted_trees", "mlp")
"""The linear ones are fitted from moments, and ``estimator`` makes the others."""

# Returns are nearly all noise, so trees are shallow and their leaves large.
_FOREST = {"n_estimators": 100, "max_depth": 8, "min_samples_leaf": 50, "max_features": "sqrt"}
_BOOSTED = {"n_estimators": 200, "max_depth": 4, "learning_rate": 0.03, "min_child_weight": 50}
_BOOSTED |= {"subsample": 0.5, "colsample_bytree": 0.5}
_MOST_ROWS_A_TREE = 100_000
_EXTRAS = {"boosted_trees": ("xgboost", "trees"), "mlp": ("torch", "torch")}


def check_model(model: object, params: Mapping[str, Any]) -> Any:
    """A name from ``NAMES`` in lower case, or the user's own regressor."""
    if not isinstance(model, str):
        methods = ("fit", "predict", "get_params")
        if isinstance(model, type) or not all(hasattr(model, name) for name in methods):
            raise InputError(
                f"model must be one of {', '.join(NAMES)}, or a scikit-learn regressor such as "
                f"HuberRegressor(), not {model!r}."
            )
        if import_module("sklearn.base").is_classifier(model):
            raise InputError(f"model must be a regressor, and {type(model).__name__} classifies.")
    elif (model := one_of("model", model, NAMES)) in LINEAR:
        if params:
            raise InputError(f"model={model} takes alpha and l1_ratio, and no model_params.")
        return model
    elif advice := missing_extra(model):
        raise InputError(f"model={advice}")
    known = _unfitted(model, 1, classify=False).get_params()
    if unknown := sorted(params.keys() - known.keys()):
        raise InputError(f"model_params has {unknown[0]!r}. Choose from {', '.join(known)}.")
    return model


def missing_extra(name: str) -> str | None:
    """What to install, if the model needs a library that is not there."""
    module, extra = _EXTRAS.get(name, ("hpfin", ""))
    return None if find_spec(module) else f'{name} needs an extra: pip install ".[{extra}]".'


def estimator(
    model: Any,
    params: Mapping[str, Any],
    rows: int,
    seed: int,
    device: Device,
    *,
    classify: bool = False,
) -> Any:
    """A new scikit-learn estimator for so many rows. What is random and has no seed gets one."""
    made = _unfitted(model, rows if params.get("bootstrap", True) else 1, classify=classify)
    if isinstance(model, str):
        place(made, device.name, thread_count())
    unseeded = (k for k, value in made.get_params().items() if value is None or model == "mlp")
    seeds = {name: seed for name in unseeded if name.endswith("random_state")}
    return made.set_params(**(seeds | dict(params)))


def place(made: Any, device: str, threads: int) -> None:
    """Set where one of the catalogue's estimators works, as far as it has such settings."""
    known, wanted = made.get_params(), {"n_jobs": threads, "device": device}
    made.set_params(**{name: value for name, value in wanted.items() if name in known})


def _unfitted(model: Any, rows: int, *, classify: bool) -> Any:
    job = "Classifier" if classify else "Regressor"
    if model == "random_forest":
        sample = _MOST_ROWS_A_TREE if rows > _MOST_ROWS_A_TREE else None
        forest = getattr(import_module("sklearn.ensemble"), f"RandomForest{job}")
        return forest(max_samples=sample, **_FOREST)
    if model == "boosted_trees":
        return getattr(import_module("xgboost"), f"XGB{job}")(**_BOOSTED)
    if model == "mlp":
        return getattr(import_module("hpfin.models"), f"MLP{job}")()
    return import_module("sklearn.base").clone(model)
