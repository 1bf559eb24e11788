"""The rules by which rows are dropped, and when dropping them is an error instead."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpfin.bars.calendar import to_moment
from hpfin.bars.ledger import Ledger
from hpfin.bars.panel import FIELDS
from hpfin.bars.roles import SCALERS
from hpfin.errors import InputError, listed
from hpfin_kernels.threads import thread_map


def drop_keyless(ledger: Ledger) -> None:
    if min(ledger.date_ids.min(initial=0), ledger.symbol_ids.min(initial=0)) >= 0:
        return
    ledger.drop((ledger.date_ids < 0) & np.isnan(ledger.values["close"]), "blank or a note")
    for role in ("date", "symbol"):
        missing = (ledger.date_ids if role == "date" else ledger.symbol_ids) < 0
        if missing.sum() > min(len(ledger) / 2, 5 + len(ledger) / 10):
            raise InputError(
                f"{ledger.name}: column {ledger.labels.get(role, role)!r} is empty on many rows. "
                f"Give every row its {role}, or name another column, as in columns='{role}=NAME'."
            )
        ledger.drop(missing, f"no {role}")


def select(ledger: Ledger, symbols: str | Iterable[str] | None, start: object, end: object) -> None:
    if symbols is not None:
        names = list(map(str, listed("symbols", symbols)))
        if unknown := [name for name in names if name not in ledger.symbols]:
            raise InputError(
                f"{ledger.name}: there is no symbol {unknown[0]!r}. Its symbols begin "
                f"{', '.join(map(repr, ledger.symbols[:5]))}."
            )
        ledger.drop(~ledger.symbols.isin(names)[ledger.symbol_ids], "not selected")
    calendar = ledger.calendar
    if start is not None:
        ledger.drop(
            (calendar < to_moment("start", start, calendar, end=False))[ledger.date_ids],
            "not selected",
        )
    if end is not None:
        ledger.drop(
            (calendar > to_moment("end", end, calendar, end=True))[ledger.date_ids], "not selected"
        )
    if not len(ledger) and ledger.dropped["not selected"]:
        raise InputError(
            f"{ledger.name}: no bars are selected. Its dates run from {calendar[0].date()} to "
            f"{calendar[-1].date()}; widen start and end."
        )


def drop_other_series(ledger: Ledger) -> None:
    """A restricted series counts on the days that a share has no ordinary one."""
    if (series := ledger.values.pop("series", None)) is not None:
        keys = ledger.symbol_ids.astype(np.int64) * len(ledger.calendar) + ledger.date_ids
        best = pd.Series(series).groupby(keys).transform("max").to_numpy()
        ledger.drop((series == 0) | (series < best), "another series")


def drop_blank_twins(ledger: Ledger) -> None:
    """A row without a close is no bar, so it cannot conflict with one. CRSP's may hold a return."""
    if not {"return", "delisting_return"} & ledger.values.keys():
        _drop_bad_prices(ledger, ["close"])


def drop_unpriced(ledger: Ledger, given: Mapping[str, NDArray[np.float64]]) -> None:
    """``given`` has the columns as they were before adjusting."""
    before = len(ledger)
    _drop_bad_prices(ledger, [field for field in FIELDS if field in ledger.values])
    if len(ledger) > before / 2:
        return
    usable = {role: int(np.count_nonzero(values > 0)) for role, values in given.items()}
    if not usable["close"]:
        raise InputError(
            f"{ledger.name}: no row has a date and a positive price in column "
            f"{ledger.labels['close']!r}. Name another, as in columns='close=NAME'."
        )
    if len(ledger) < min(before, usable["close"]) / 2:
        costly = [role for role in usable if role in (*FIELDS, *SCALERS)]
        role = min(costly, key=usable.__getitem__)
        kept = ",".join(field for field in FIELDS if usable.get(field, 0) > usable[role])
        raise InputError(
            f"{ledger.name}: column {ledger.labels[role]!r} is empty or not positive on "
            f"{before - usable[role]:,} of {before:,} rows, which would all be dropped. "
            f"Read without it, with {f'fields={kept!r}' if role in FIELDS else 'adjust=False'}."
        )


def _drop_bad_prices(ledger: Ledger, fields: list[str]) -> None:
    sound = list(thread_map(_all_are_prices, [ledger.values[field] for field in fields]))
    for field, is_sound in zip(fields, sound, strict=True):
        if not is_sound:
            ledger.drop(~np.isfinite(ledger.values[field]), "missing price")
            ledger.drop(ledger.values[field] <= 0, "non-positive price")


def _all_are_prices(values: NDArray[np.float64]) -> bool:
    return bool(values.min(initial=1) > 0 and values.max(initial=1) < np.inf)
