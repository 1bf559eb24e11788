"""A walk-forward's latest model, and its file: arrays and JSON, never pickle."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from hpfin.io.model_files import open_model, write_model
from hpfin.models.predictors import Predictor
from hpfin.walkforward.regressors import Reduction

_COMMAND = "walkforward"


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Everything that ``hpfin.score`` needs beside the data."""

    settings: dict[str, Any]
    """By the names that ``walk_forward`` takes. Tables stand as the names of their columns."""
    training: dict[str, Any]
    """``start`` and ``end`` dates, ``rows``, and the date by which its labels were ``known``."""
    reduction: Reduction
    predictor: Predictor
    regressor: Any = field(default=None)
    """The user's own, for refits. It is not stored."""

    def __repr__(self) -> str:
        return "Model({model}, trained on {rows:,} rows from {start} to {end})".format_map(
            self.settings | self.training
        )

    def save(self, path: "str | os.PathLike[str]") -> None:
        """To a new file, which appears whole or not at all."""
        arrays = {f"reduction.{k}": v for k, v in vars(self.reduction).items() if v is not None}
        arrays |= {f"predictor.{name}": array for name, array in self.predictor.arrays.items()}
        described = {"settings": self.settings, "training": self.training}
        metadata = {name: json.dumps(value, default=str) for name, value in described.items()}
        write_model(path, _COMMAND, arrays, metadata | {"predictor": self.predictor.kind})

    @classmethod
    def load(cls, source: "str | os.PathLike[str]") -> "Model":
        """From a file, or the run folder that holds one."""
        with open_model(source, _COMMAND) as (arrays, metadata):
            parts: dict[str, dict[str, Any]] = {"reduction": {"projection": None}, "predictor": {}}
            for key, array in arrays.items():
                part, name = key.split(".")
                parts[part][name] = array
            return cls(
                json.loads(metadata["settings"]),
                json.loads(metadata["training"]),
                Reduction(**parts["reduction"]),
                Predictor(metadata["predictor"], parts["predictor"]),
            )
