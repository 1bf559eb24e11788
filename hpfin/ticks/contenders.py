"""The models that the study compares. Nothing about them is chosen on test days."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpfin.catalogue import estimator, place
from hpfin.device import Device, choose_device
from hpfin.errors import InputError

BASELINE = "majority"
MODELS = ("logistic", "elastic_net", "random_forest", "boosted_trees", "mlp")
"""For the duration, the baseline is the training mean, and ``logistic`` is least squares."""

Rows = NDArray[np.float32]
Predict = Callable[[Rows], NDArray[Any]]

_HELD_OUT = 0.2
_ALPHAS = (0.1, 0.05, 0.025, 0.0125, 0.006, 0.003)
# Just enough of a ridge to make the fit unique: bid and ask often move as one.
_SLIGHT = 1e-4
_MOST_ROWS_A_TREE = 10_000
_OWN: dict[str, dict[str, Any]] = {
    "random_forest": {"min_samples_leaf": 20},
    "boosted_trees": {"max_bin": 32},
    "mlp": {"l1": 3e-3},
}


@dataclass(frozen=True)
class Lesson:
    """One target on a fold's training rows, which are in time order."""

    values: NDArray[np.float64]
    """1 for up and 0 for down; or log(1 + duration)."""
    classify: bool
    times: NDArray[np.int64]
    ends: NDArray[np.int64]

    @property
    def guess(self) -> float:
        return float(self.values.mean() >= 0.5) if self.classify else float(self.values.mean())

    def hold_out(self) -> tuple[int, int]:
        """Where the rows that fit end, and where those that judge start. Labels do not overlap."""
        start = len(self.values) - int(len(self.values) * _HELD_OUT)
        reaching = np.flatnonzero(self.ends[:start] > self.times[start])
        return max(int(reaching.min(initial=start)), start // 2), start


def fit(
    model: str, rows: Rows, lesson: Lesson, params: Mapping[str, Any], seed: int, device: Device
) -> Predict:
    """On one core, so that the bits do not depend on how many there are."""
    stop, start = lesson.hold_out()
    if model == BASELINE or not np.ptp(lesson.values[:stop]):
        return lambda tested: np.full(len(tested), lesson.guess)
    made = _unfitted(model, lesson.classify, seed, device)
    if model == "elastic_net":
        size = 1.0 if lesson.classify else 2 * float(lesson.values.std())
        split = np.arange(stop), np.arange(start, len(rows))
        made.set_params(alpha=size * np.array(_ALPHAS), cv=[split])
    elif model == "random_forest" and params.get("bootstrap", True):
        # Neighbouring origins share their outcome, so a third of them tells a tree nearly as much.
        made.set_params(max_samples=min(len(rows) // 3, _MOST_ROWS_A_TREE))
    elif model == "mlp":
        made.set_params(validation_fraction=_HELD_OUT, gap=start - stop)
    try:
        made.set_params(**params).fit(rows, lesson.values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{model} could not be fitted: {error}") from error
    place(made, "cpu", 1)
    predict: Predict = made.predict
    return predict


def load_libraries(models: Sequence[str]) -> None:
    """Before fits start on several threads, one of which could meet a module half imported."""
    for model in ("logistic", *models):
        _unfitted(model, True, 0, choose_device("cpu"))
    if "mlp" in models:
        import_module("hpfin.models.network")


def check_params(given: object, models: Sequence[str]) -> dict[str, dict[str, Any]]:
    """From ``{"mlp__hidden": (32,)}``, as a scikit-learn pipeline names them."""
    if not isinstance(given, Mapping | None):
        raise InputError(f"model_params must map names such as mlp__l1 to values, not {given!r}.")
    found: dict[str, dict[str, Any]] = {}
    for key, value in (given or {}).items():
        model, _, name = str(key).partition("__")
        if model not in models:
            raise InputError(
                f"model_params has {key!r}. Start it with one of {', '.join(models)} and two "
                "underscores, as in random_forest__max_depth."
            )
        known = [
            _unfitted(model, job, 0, choose_device("cpu")).get_params() for job in (True, False)
        ]
        if not all(name in own for own in known):
            shared = ", ".join(own for own in known[0] if own in known[1])
            raise InputError(f"model_params has {key!r}. For {model}, choose from {shared}.")
        found.setdefault(model, {})[name] = value
    return found


def _unfitted(model: str, classify: bool, seed: int, device: Device) -> Any:
    if model in _OWN:
        made = estimator(model, _OWN[model], 1, seed, device, classify=classify)
    else:
        made = getattr(
            import_module("hpfin.models"), "LogisticElasticNet" if classify else "ElasticNet"
        )(tol=1e-4)
        if model == "logistic":
            made.set_params(alpha=_SLIGHT, l1_ratio=0.0)
    place(made, device.name, 1)
    return made
