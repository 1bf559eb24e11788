"""A walk-forward's settings, once checked."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from hpfin.catalogue import LINEAR, check_model
from hpfin.errors import InputError, flag, whole_number
from hpfin.models import Penalty
from hpfin.validation import Schedule


@dataclass(frozen=True)
class Recipe:
    """How a fold's training rows become a model."""

    components: int | None
    model: Any
    """A name in the catalogue, or a scikit-learn regressor."""
    penalty: Penalty
    params: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Recipe":
        """Check the arguments of ``walk_forward``."""
        params, components = given["model_params"] or {}, given["components"]
        if not isinstance(params, Mapping):
            raise InputError(f"model_params must map names to values, not {params!r}.")
        model = check_model(given["model"], params)
        name = model if model in LINEAR else "lasso"
        penalty = Penalty.of(name, given["alpha"], given["l1_ratio"])
        if penalty.alpha is None and model not in LINEAR:
            raise InputError("alpha='auto' is for lasso, ridge and elastic_net.")
        if components is not None:
            components = whole_number("components", components, 1, ", or None for the columns")
        return cls(components, model, penalty, dict(params), whole_number("seed", given["seed"], 0))

    @property
    def is_linear(self) -> bool:
        """Whether moments alone give the model."""
        return self.model in LINEAR

    @property
    def name(self) -> str:
        return self.model if isinstance(self.model, str) else " ".join(repr(self.model).split())

    def as_arguments(self) -> dict[str, Any]:
        return {
            "components": self.components,
            "model": self.name,
            "alpha": "auto" if self.penalty.alpha is None else self.penalty.alpha,
            "l1_ratio": self.penalty.l1_ratio,
            "model_params": dict(self.params) or None,
            "seed": self.seed,
        }


@dataclass(frozen=True)
class Settings:
    """Everything that shapes a run but its features and labels."""

    horizon: int
    schedule: Schedule
    standardize: bool
    recipe: Recipe

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        """Check the arguments of ``walk_forward``."""
        horizon = whole_number("horizon", given["horizon"], 1)
        dates = (given[name] for name in ("min_train", "step", "purge", "window"))
        standardize = flag("standardize", given["standardize"])
        schedule = Schedule.of(horizon, *dates, sparse=not flag("grid", given["grid"]))
        return cls(horizon, schedule, standardize, Recipe.of(given))

    def as_arguments(self) -> dict[str, Any]:
        """By the names that ``walk_forward`` takes."""
        own = {"horizon": self.horizon, "standardize": self.standardize}
        return asdict(self.schedule) | own | self.recipe.as_arguments()
