"""The log-difference grid, and the small basis that spans it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, product
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.panel import FIELDS, Bars
from hpfin.errors import InputError, listed, one_of, whole_number

LAGS = (1, 2, 3, 4, 5, 10, 15, 20, 25)
SHIFTS = (0, 1, 2, 3, 4, 5, 10, 15, 20, 25)

MAX_COLUMNS = 50_000
MAX_BASIS = 1_200


@dataclass(frozen=True)
class Grid:
    """The columns ``logdiff_{f1}_{f2}{lag}_shift{shift}``, nested in that order.

    Over a symbol's own consecutive bars, a column at t is log f1[t - shift] minus
    log f2[t - shift - lag]. Every column is a signed sum of a few *terms*, so the grid is
    ``basis @ mixing``: 1440 columns from 139 terms, by default.
    """

    fields: tuple[str, ...]
    lags: tuple[int, ...]
    shifts: tuple[int, ...]

    @classmethod
    def of(
        cls, fields: str | Iterable[str], lags: int | Iterable[int], shifts: int | Iterable[int]
    ) -> "Grid":
        """Check a user's settings. Equal grids share their cached tables."""
        why = " (less would look ahead)"
        grid = cls(
            tuple(one_of("each of fields", name, FIELDS) for name in listed("fields", fields)),
            tuple(whole_number("each of lags", lag, 0, why) for lag in listed("lags", lags)),
            tuple(whole_number("each of shifts", by, 0, why) for by in listed("shifts", shifts)),
        )
        return grid._checked()

    @lru_cache(maxsize=2)  # noqa: B019 - keeping the instance is the purpose
    def _checked(self) -> Self:
        for name, values in (("fields", self.fields), ("lags", self.lags), ("shifts", self.shifts)):
            if len(set(values)) < len(values):
                raise InputError(f"{name} has a value twice: {list(values)}. Give each once.")
        if self.width > MAX_COLUMNS:
            raise InputError(
                f"The grid would have {self.width:,} columns, and the limit is {MAX_COLUMNS:,}. "
                "Use fewer fields, lags or shifts."
            )
        if not 0 < len(self._terms) <= MAX_BASIS:
            raise InputError(
                f"The grid would have {len(self._terms):,} independent columns, and needs from 1 "
                f"to {MAX_BASIS:,}. Use {'fewer' if self._terms else 'other'} lags or shifts."
            )
        return self

    def check_bars(self, bars: Bars, purpose: str = "one row") -> None:
        """Refuse bars that lack a field, or are too short for any row."""
        if absent := [name for name in self.fields if name not in bars.prices]:
            raise InputError(
                f"The bars have no {' or '.join(absent)} column. Choose fields from "
                f"{', '.join(bars.fields)}, or read a file that has it."
            )
        if (longest := int(np.diff(bars.offsets).max())) <= self.depth:
            raise InputError(
                f"Too few dates for {purpose}: features need {self.depth + 1:,} bars of a symbol, "
                f"and the longest has {longest:,}. Give a longer history, or lower lags or shifts."
            )

    @property
    def width(self) -> int:
        return len(self.fields) ** 2 * len(self.lags) * len(self.shifts)

    @property
    def depth(self) -> int:
        """How far back the columns reach: a symbol's first ``depth`` bars give no row."""
        return max(self.lags) + max(self.shifts)

    @property
    def series(self) -> tuple[str, ...]:
        """The fields in the order of the increments: the anchor, close if possible, is first."""
        return tuple(sorted(self.fields, key=lambda name: name != "close"))

    @cached_property
    def columns(self) -> "pd.Index[str]":
        names = [f"logdiff_{f1}_{f2}{lag}_shift{shift}" for f1, f2, lag, shift in self._nested()]
        return pd.Index(names, name="column")

    @cached_property
    def reach(self) -> NDArray[np.int32]:
        """2 x columns: where a column's two prices lie in bars x fields, from the bar's first."""
        size, place = len(self.fields), self.fields.index
        ends = [
            (place(f1) - size * shift, place(f2) - size * (shift + lag))
            for f1, f2, lag, shift in self._nested()
        ]
        return np.array(ends, dtype=np.int32).T

    def _nested(self) -> Iterable[tuple[str, str, int, int]]:
        return product(self.fields, self.fields, self.lags, self.shifts)

    @cached_property
    def _chains(self) -> list[list[int]]:
        """The offsets that columns use, in groups that columns connect."""
        group_of: dict[int, set[int]] = {}
        for lag, shift in product(self.lags, self.shifts):
            near, far = (group_of.setdefault(end, {end}) for end in (shift, shift + lag))
            if near is not far:
                near |= far
                group_of.update(dict.fromkeys(far, near))
        return sorted(sorted(group) for group in {id(g): g for g in group_of.values()}.values())

    @cached_property
    def _terms(self) -> list[tuple[int, int, int]]:
        # Steps link only connected offsets, which makes the terms exactly span the columns.
        steps = [(0, near, far) for chain in self._chains for near, far in pairwise(chain)]
        offsets = sorted(offset for chain in self._chains for offset in chain)
        return steps + [(row, at, at + 1) for row in range(1, len(self.fields)) for at in offsets]

    @cached_property
    def terms(self) -> NDArray[np.int64]:
        """Rows ``(series, first, stop)``: the sum of its increments first to stop - 1 bars back."""
        return np.array(self._terms, dtype=np.int64)

    @cached_property
    def taps(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The increments in use, as rows ``(series, lag)``, and terms x taps: 1 where it adds."""
        used = {(row, lag) for row, first, stop in self._terms for lag in range(first, stop)}
        taps = np.array(sorted(used), dtype=np.int64)
        row, first, stop = self.terms.T[:, :, None]
        return taps, 1.0 * ((taps[:, 0] == row) & (first <= taps[:, 1]) & (taps[:, 1] < stop))

    @cached_property
    def mixing(self) -> NDArray[np.float64]:
        """Terms x columns, of full row rank, with entries -1, 0 and 1."""
        place = {term: position for position, term in enumerate(self._terms)}
        # Each log price, less the anchor's at the newest offset of its chain, in terms.
        level = {}
        for chain in self._chains:
            anchor = np.zeros(len(place))
            for position, offset in enumerate(chain):
                if position:
                    anchor[place[0, chain[position - 1], offset]] = -1.0
                for row, name in enumerate(self.series):
                    level[name, offset] = anchor.copy()
                    if row:
                        level[name, offset][place[row, offset, offset + 1]] = 1.0
        mixing = np.stack(
            [level[f1, shift] - level[f2, shift + lag] for f1, f2, lag, shift in self._nested()],
            axis=1,
        )
        mixing.flags.writeable = False
        return mixing
