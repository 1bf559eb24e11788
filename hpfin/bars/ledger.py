"""Records of all tables in one order, with a count of every row that is dropped."""

from collections import Counter
from typing import TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.calendar import merge_dates
from hpfin.bars.records import Records
from hpfin.bars.roles import SCALERS
from hpfin.errors import InputError
from hpfin.io.dates import spell
from hpfin.io.tables import split_row
from hpfin_kernels.layout import gather, group_slots, scatter

Scalar = TypeVar("Scalar", bound=np.generic)

# What a role means for the tables that lack it.
_ABSENT = {"adj_factor": 1.0, "adj_divisor": 1.0, "series": 1.0}


class Ledger:
    """Parallel arrays that are filtered and sorted together. An id of -1 is missing."""

    def __init__(self, parts: list[Records]) -> None:
        self.calendar, date_maps = merge_dates(parts)
        # macOS stores an accent apart from its letter.
        names = [[normalize("NFC", name) for name in part.symbols.values] for part in parts]
        self.symbols = pd.Index(
            sorted({name for own in names for name in own} - {""}), name="symbol"
        )
        symbol_maps = [self.symbols.get_indexer(pd.Index(own)).astype(np.int32) for own in names]
        self.date_ids = _joined(
            [_recoded(ids, part.dates.codes) for ids, part in zip(date_maps, parts, strict=True)]
        )
        self.symbol_ids = _joined(
            [
                _recoded(ids, part.symbols.codes)
                for ids, part in zip(symbol_maps, parts, strict=True)
            ]
        )
        _refuse_mixed_adjustment(parts)
        self.labels = {role: label for part in parts for role, label in part.labels.items()}
        roles = dict.fromkeys(role for part in parts for role in part.values)
        self.values = {role: _joined([_values(part, role) for part in parts]) for role in roles}
        self.name = (
            parts[0].name.removesuffix(" and others") + " and others"
            if parts[1:]
            else parts[0].name
        )
        self.rows_read, self.dropped = len(self), Counter[str]()
        self._locators = [(len(part.dates.codes), part.locate) for part in parts]
        self._origins: NDArray[np.int64] | None = None
        for part in parts:
            part.values.clear()  # else the unsorted arrays would outlive their sorted copies

    def __len__(self) -> int:
        return len(self.date_ids)

    def drop(self, rows: NDArray[np.bool_], reason: str) -> None:
        if count := int(np.count_nonzero(rows)):
            self.dropped[reason] += count
            self._take(np.flatnonzero(~rows))

    def sort(self) -> None:
        """By symbol and date, with one row of each pair. Rows that disagree are an error."""
        same_symbol = self.symbol_ids[1:] == self.symbol_ids[:-1]
        grouped = (self.symbol_ids[1:] >= self.symbol_ids[:-1]).all()
        if grouped and not (same_symbol & (self.date_ids[1:] <= self.date_ids[:-1])).any():
            return
        by_date = (self.date_ids[1:] >= self.date_ids[:-1]).all()
        order = np.arange(len(self))
        passes = ((self.date_ids, len(self.calendar)), (self.symbol_ids, len(self.symbols)))
        for number, (keys, groups) in enumerate(passes[int(by_date) :]):
            order = scatter(order, group_slots(gather(keys, order) if number else keys, groups)[0])
        self._take(order)

        repeats = np.zeros(len(self), dtype=np.bool_)
        repeats[1:] = (self.symbol_ids[1:] == self.symbol_ids[:-1]) & (
            self.date_ids[1:] == self.date_ids[:-1]
        )
        rows = np.flatnonzero(repeats)
        for role, values in self.values.items():
            agree = np.isclose(values[rows], values[rows - 1], rtol=1e-13, atol=0, equal_nan=True)
            for row in rows[~agree][:1]:
                raise self._conflict(row, role)
        self.drop(repeats, "identical duplicate")

    def offsets(self) -> NDArray[np.int64]:
        """Once sorted, where each symbol's rows start."""
        return self.symbol_ids.searchsorted(np.arange(len(self.symbols) + 1, dtype=np.int32))

    def locate(self, row: int) -> str:
        record = int(row if self._origins is None else self._origins[row])
        part, record = split_row([size for size, _ in self._locators], record)
        return self._locators[part][1](record)

    def _take(self, rows: NDArray[np.int64]) -> None:
        self.date_ids, self.symbol_ids = gather(self.date_ids, rows), gather(self.symbol_ids, rows)
        for role in self.values:
            self.values[role] = gather(self.values[role], rows)
        self._origins = rows if self._origins is None else gather(self._origins, rows)

    def _conflict(self, row: int, role: str) -> InputError:
        moment = self.calendar[self.date_ids[row]]
        first, second = (
            f"{self.values[role][at]:.15g} at {self.locate(at)}" for at in (row - 1, row)
        )
        remedy = "Delete one of the rows."
        if "symbol" not in self.labels:
            remedy = "Delete one, or name the symbol column, as in columns='symbol=NAME'."
        return InputError(
            f"{self.symbols[self.symbol_ids[row]]!r} has two different bars on "
            f"{spell(moment)}: {role} is {first}, but {second}. {remedy}"
        )


def _refuse_mixed_adjustment(parts: list[Records]) -> None:
    """Adjusted and plain prices of one symbol would meet in a false jump."""
    seen: dict[str, tuple[set[str], str]] = {}
    for part in parts:
        means = part.values.keys() & {"return", *SCALERS}
        for symbol in filter(None, part.symbols.values):
            other_means, other = seen.setdefault(symbol, (means, part.name))
            if other_means != means:
                raise InputError(
                    f"{part.name}: {symbol!r} is also in {other}, but their means of adjusting "
                    "prices differ. Export both alike, or set adjust=False."
                )


def _values(part: Records, role: str) -> NDArray[np.float64]:
    if role in part.values:
        return part.values[role]
    if role in ("open", "high", "low"):
        raise InputError(
            f"{part.name}: there is no {role} column, though other files have one. Read only what "
            f"all have, as in fields='close'."
        )
    if role == "adj_close":
        return part.values["close"]
    return np.full(len(part.dates.codes), _ABSENT.get(role, np.nan))


def _joined(arrays: list[NDArray[Scalar]]) -> NDArray[Scalar]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _recoded(ids: NDArray[np.int32], codes: NDArray[np.int32]) -> NDArray[np.int32]:
    """``ids[codes]``. A sorted file's codes are right as they stand, but for the one for blanks."""
    kept = int(codes.max(initial=-1)) + 1
    return codes if np.array_equal(ids[:kept], np.arange(kept)) else gather(ids, codes)
