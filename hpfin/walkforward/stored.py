"""A walk-forward's latest model, and its file: arrays and JSON, never pickle."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from hpfin.errors import InputError
from hpfin.io.runs import write_new
from hpfin.models.predictors import Predictor
from hpfin.version import __version__
from hpfin.walkforward.regressors import Reduction

FORMAT_VERSION = 1
FILE_NAME = "model.safetensors"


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
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "hpfin": __version__,
            "predictor": self.predictor.kind,
            **{name: json.dumps(value, default=str) for name, value in described.items()},
        }
        write_new(
            Path(path), save({k: np.ascontiguousarray(v) for k, v in arrays.items()}, metadata)
        )

    @classmethod
    def load(cls, source: "str | os.PathLike[str]") -> "Model":
        """From a file, or the run folder that holds one."""
        path = Path(source).expanduser()
        if path.is_dir():
            path /= FILE_NAME
        if not path.is_file():
            raise InputError(
                f"{source}: there is no stored model. Name a folder that hpfin walkforward wrote, "
                f"with a {FILE_NAME}; for one without, repeat its run with --config."
            )
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata()
                if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                    raise InputError(f"{path} has the newer format {version}. Upgrade hpfin.")
                parts: dict[str, dict[str, Any]] = {
                    "reduction": {"projection": None},
                    "predictor": {},
                }
                for key in file.keys():  # noqa: SIM118 - it is no dict
                    part, name = key.split(".")
                    parts[part][name] = file.get_tensor(key)
            return cls(
                json.loads(metadata["settings"]),
                json.loads(metadata["training"]),
                Reduction(**parts["reduction"]),
                Predictor(metadata["predictor"], parts["predictor"]),
            )
        except InputError:
            raise
        except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged, or no model of hpfin's ({error}).") from None
