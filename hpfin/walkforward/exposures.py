"""What labels and scores are made neutral to on each date."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hpfin.bars import Bars, trailing_volatility
from hpfin.errors import InputError
from hpfin.walkforward.own_features import Floats, Joined, Positions
from hpfin_kernels.residuals import neutralized

VOLATILITY = "volatility"
_MOST_COLUMNS = 500


@dataclass(frozen=True)
class Exposures:
    tables: list[Joined]
    volatility: bool

    @classmethod
    def of(cls, bars: Bars, given: Any) -> "Exposures | None":
        """From ``"volatility"``, a table, or a list of those."""
        items = [] if given is None else given if isinstance(given, list | tuple) else [given]
        tables = [own for own in items if not (isinstance(own, str) and own.lower() == VOLATILITY)]
        joined = Joined.each_of("neutralize", tables, bars, np.inf)
        return cls(joined, len(tables) < len(items)) if items else None

    @property
    def columns(self) -> list[str]:
        names = [str(name) for own in self.tables for name in own.table.columns]
        return [VOLATILITY] * self.volatility + names

    def describe(self) -> str:
        """Since a code that was taken for a quantity would neutralise next to nothing."""
        kinds = [VOLATILITY] * self.volatility
        for name, values in (column for own in self.tables for column in own.table.items()):
            kind = f"{values.nunique():,} categories" if values.dtype == "category" else "a number"
            kinds.append(f"{name} ({kind})")
        return f"Neutral to {', '.join(kinds[:10])}{', ...' * (len(kinds) > 10)}."

    def on(self, bars: Bars, chosen: Positions, bounds: Positions) -> "Neutralizer":
        """For the ``chosen`` bars, which are in dates at ``bounds``."""
        columns = [own for table in self.tables for own in table.values(chosen).values()]
        if self.volatility:
            columns.append(trailing_volatility(bars)[chosen])
        numeric = [own for own in columns if own.dtype.kind == "f"]
        groups = sorted((own for own in columns if own.dtype.kind != "f"), key=lambda g: -g.max())
        codes = np.array(groups) if groups else np.zeros((1, len(chosen)), dtype=np.int32)
        sizes = codes.max(axis=1).astype(np.int64) + 1
        if (width := len(numeric) + sizes[1:].sum()) > _MOST_COLUMNS:
            raise InputError(
                f"neutralize has {width:,} exposures beside its largest set of categories, and the "
                f"limit is {_MOST_COLUMNS}. Is a column of names among them?"
            )
        return Neutralizer(np.array(numeric).reshape(-1, len(chosen)), codes, sizes, bounds)


@dataclass(frozen=True)
class Neutralizer:
    numeric: Floats
    groups: NDArray[np.int32]
    sizes: Positions
    bounds: Positions

    def __call__(self, values: Floats) -> Floats:
        """For the values of the last rows, from the start of some date."""
        start = int(self.bounds[-1]) - len(values)
        padded = np.concatenate((np.zeros(start), values))
        bounds = self.bounds[self.bounds >= start]
        return np.asarray(
            neutralized(padded, self.numeric, self.groups, self.sizes, bounds)[start:]
        )
