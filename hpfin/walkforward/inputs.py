"""A walk-forward's data, read and checked: bars, features, labels and exposures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from hpfin.bars import Bars, Grid, read_bars, restrict
from hpfin.bars.joins import unmatched_note
from hpfin.errors import InputError, flag
from hpfin.io import Source
from hpfin.walkforward.exposures import Exposures
from hpfin.walkforward.labels import OwnLabel
from hpfin.walkforward.own_features import OwnFeatures

OWN = "own"
"""Stands in stored settings for a table of the user's."""


@dataclass(frozen=True)
class Inputs:
    bars: Bars
    grid: Grid | None
    features: OwnFeatures | None
    label: OwnLabel | str
    exposures: Exposures | None
    arguments: dict[str, Any]
    """By the names that ``walk_forward`` takes, as far as JSON can hold them."""

    @classmethod
    def of(cls, source: "Bars | Source", given: Mapping[str, Any]) -> "Inputs":
        """Check the arguments of ``walk_forward``."""
        gridded, universe = flag("grid", given["grid"]), given["universe"]
        shape = given["lags"], given["shifts"]
        grid = None if given["fields"] is None else Grid.of(given["fields"], *shape)
        if not isinstance(source, Bars):
            fields = (grid.fields if grid else None) if gridded else "close"
            source, universe = read_bars(source, fields=fields, universe=universe), None
        bars = restrict(source, universe, given["min_price"], given["min_dollar_volume"])
        grid = grid or Grid.of(bars.fields, *shape)
        features = OwnFeatures.of(bars, given)
        label = OwnLabel.of(bars, given["label"], given["label_known"])
        exposures = Exposures.of(bars, given["neutralize"])
        arguments = {
            "fields": list(grid.fields),
            "lags": list(grid.lags),
            "shifts": list(grid.shifts),
            "grid": gridded,
            "features": features and features.columns,
            "winsorize": features.winsorize if features else 0.0,
            "normalize": features and features.normalize,
            "max_age": None if given["max_age"] is None else int(given["max_age"]),
            "label": label if isinstance(label, str) else OWN,
            "label_known": None if given["label_known"] is None else int(given["label_known"]),
            "neutralize": exposures and exposures.columns,
        }
        arguments = {name: value for name, value in arguments.items() if value is not None}
        inputs = cls(bars, grid if gridded else None, features, label, exposures, arguments)
        if features and not (columns := inputs.columns).is_unique:
            twice = columns[columns.duplicated()][0]
            raise InputError(
                f"Two features are called {twice!r}. Rename one, or give a dict of tables."
            )
        return inputs

    def with_features_in_order(self, names: list[str]) -> "Inputs":
        assert self.features
        homes = {name: own for own in self.features.tables for name in own.table.columns}
        tables = [replace(homes[name], table=homes[name].table[[name]]) for name in names]
        features = replace(self.features, tables=tables)
        return replace(self, features=features, arguments=self.arguments | {"features": names})

    def conditions(self) -> dict[str, Any]:
        """What a stored model must apply again, or ask for."""
        origin = self.bars.origin
        return {
            **{name: origin.get(name) for name in ("min_price", "min_dollar_volume")},
            "had_universe": "universe_symbols_without_bars" in origin
            or "member" in origin.get("columns", ()),
            "neutral_to_volatility": bool(self.exposures and self.exposures.volatility),
        }

    def notes(self) -> list[str]:
        """How the user's tables were taken."""
        tables = [own for part in (self.features, self.exposures) if part for own in part.tables]
        notes = [
            n
            for own in tables
            for n in unmatched_note(repr(own.table.columns[0]), own.rows, self.bars)
        ]
        return list(dict.fromkeys(notes)) + ([self.exposures.describe()] if self.exposures else [])

    @property
    def depth(self) -> int:
        return self.grid.depth if self.grid else 0

    @property
    def own_columns(self) -> list[str]:
        return self.features.columns if self.features else []

    @property
    def columns(self) -> "pd.Index[str]":
        """The grid's, and then the user's."""
        if self.grid and not self.features:
            return self.grid.columns
        grid = list(self.grid.columns) if self.grid else []
        return pd.Index([*grid, *self.own_columns], name="column")

    @property
    def basis_width(self) -> int:
        return (len(self.grid.terms) if self.grid else 0) + len(self.own_columns)
