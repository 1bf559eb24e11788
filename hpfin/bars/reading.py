"""``read_bars``: a vendor's export, as it is, to clean ``Bars``."""

import os
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hpfin.bars.adjustment import adjust_prices
from hpfin.bars.calendar import to_moment
from hpfin.bars.layouts import find_layout
from hpfin.bars.ledger import Ledger
from hpfin.bars.panel import FIELDS, Bars
from hpfin.bars.records import to_records
from hpfin.bars.roles import Request
from hpfin.bars.spellings import merge_spellings
from hpfin.bars.universe import is_column, restrict
from hpfin.errors import InputError, listed
from hpfin.io import ReadOptions, Source, read_tables
from hpfin_kernels.layout import count_keys, gather


def read_bars(
    source: Source,
    *,
    symbols: str | Iterable[str] | None = None,
    start: object = None,
    end: object = None,
    fields: str | Iterable[str] | None = None,
    adjust: bool = True,
    universe: "Source | None" = None,
    min_price: float | None = None,
    min_dollar_volume: float | None = None,
    columns: str | Mapping[str, str | int | None] | None = None,
    date_format: str | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    timezone: str | None = None,
) -> Bars:
    """Read price bars in any usual shape. Columns are recognised by their names.

    A row with a missing or non-positive price is dropped and counted in ``Bars.check``; prices are
    never filled. Identical rows count once, and rows that disagree are an ``InputError``.

    Parameters
    ----------
    source
        A file, folder or glob; a pandas, Polars or Arrow table; a list of those; or a mapping
        from symbols to tables.
    symbols, start, end
        Keep only these symbols, and these dates, both ends included.
    fields
        Read only these of open, high and low beside the close, so that gaps in the others cost
        no rows.
    adjust
        Use the file's adjusted close, adjustment factor or CRSP returns, if it has any.
    universe, min_price, min_dollar_volume
        Who is ranked, trained on and scored on each date; see ``restrict``. Here ``universe``
        may also name a true/false column of the source.
    columns
        Headers, or positions from 0, for roles that are not recognised or are recognised wrongly:
        ``{"close": "Settle", "volume": None}`` or ``"close=Settle,volume="``.
    date_format
        A ``strptime`` format; ``"s"``, ``"ms"``, ``"us"`` or ``"ns"`` for epochs; or ``"excel"``.
    decimal, separator, encoding
        For text files that do not show theirs.
    timezone
        The exchange's zone, in which to read epochs and other stamps that have a zone.
    """
    options = ReadOptions(date_format, decimal, separator, encoding, timezone)
    member, universe = (str(universe), None) if is_column(universe) else (None, universe)
    request = Request.of(columns, fields, adjust, member)
    tables, empty_files = read_tables(source, partial(find_layout, request), options)
    parts = [to_records(table) for table in tables]
    ledger = Ledger(parts)

    _drop_keyless(ledger)
    respelled = merge_spellings(ledger)
    _select(ledger, symbols, start, end)
    if "series" in ledger.values:
        ledger.drop(ledger.values.pop("series") == 0, "series other than EQ")
    _drop_blank_twins(ledger)
    ledger.sort()
    given = dict(ledger.values)
    adjusted_by = adjust_prices(ledger)
    _drop_unpriced(ledger, given)

    summary = {
        "source": str(source) if isinstance(source, str | os.PathLike) else ledger.name,
        "shapes": sorted({part.shape for part in parts}),
        "columns": ledger.labels,
        "adjusted_by": adjusted_by,
        "rows_read": ledger.rows_read,
        "rows_dropped": dict(ledger.dropped),
        "symbols_respelled": respelled,
        "empty_files": empty_files,
    }
    return restrict(_to_bars(ledger, summary), universe, min_price, min_dollar_volume, options)


def _drop_keyless(ledger: Ledger) -> None:
    if min(ledger.date_ids.min(initial=0), ledger.symbol_ids.min(initial=0)) >= 0:
        return
    ledger.drop((ledger.date_ids < 0) & np.isnan(ledger.values["close"]), "blank or a note")
    for role in ("date", "symbol"):
        missing = (ledger.date_ids if role == "date" else ledger.symbol_ids) < 0
        if missing.sum() > len(ledger) / 2:
            raise InputError(
                f"{ledger.name}: column {ledger.labels.get(role, role)!r} is empty on most rows. "
                f"Give every row its {role}, or name another column, as in columns='{role}=NAME'."
            )
        ledger.drop(missing, f"no {role}")


def _select(
    ledger: Ledger, symbols: str | Iterable[str] | None, start: object, end: object
) -> None:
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


def _drop_blank_twins(ledger: Ledger) -> None:
    """A row without a close is no bar, so it cannot conflict with one. CRSP's may hold a return."""
    if not {"return", "delisting_return"} & ledger.values.keys():
        close = ledger.values["close"]
        if not close.min(initial=1) > 0:
            ledger.drop(np.isnan(close), "missing price")
            ledger.drop(ledger.values["close"] <= 0, "non-positive price")


def _drop_unpriced(ledger: Ledger, given: Mapping[str, NDArray[np.float64]]) -> None:
    """``given`` has the columns as they were before adjusting."""
    before = len(ledger)
    for field in (field for field in FIELDS if field in ledger.values):
        prices = ledger.values[field]
        if not (prices.min(initial=1) > 0 and prices.max(initial=1) < np.inf):
            ledger.drop(~np.isfinite(prices), "missing price")
            ledger.drop(ledger.values[field] <= 0, "non-positive price")
    if len(ledger) > before / 2:
        return
    usable = {role: int(np.count_nonzero(values > 0)) for role, values in given.items()}
    if not usable["close"]:
        raise InputError(
            f"{ledger.name}: no row has a date and a positive price in column "
            f"{ledger.labels['close']!r}. Name another, as in columns='close=NAME'."
        )
    if len(ledger) < min(before, usable["close"]) / 2:
        costly = [
            role for role in usable if role in (*FIELDS, "adj_close", "adj_factor", "adj_divisor")
        ]
        role = min(costly, key=usable.__getitem__)
        kept = ",".join(field for field in FIELDS if usable.get(field, 0) > usable[role])
        raise InputError(
            f"{ledger.name}: column {ledger.labels[role]!r} is empty or not positive on "
            f"{before - usable[role]:,} of {before:,} rows, which would all be dropped. "
            f"Read without it, with {f'fields={kept!r}' if role in FIELDS else 'adjust=False'}."
        )


def _to_bars(ledger: Ledger, summary: dict[str, object]) -> Bars:
    """Dates and symbols that lost all their rows leave the calendar and the universe."""
    offsets, values = ledger.offsets(), ledger.values
    present = np.diff(offsets) > 0
    traded = count_keys(ledger.date_ids, len(ledger.calendar)) > 0
    date_ids: NDArray[np.int32] = ledger.date_ids
    if not traded.all():
        date_ids = gather(np.cumsum(traded, dtype=np.int32) - 1, date_ids)
    return Bars(
        dates=ledger.calendar[traded],
        symbols=ledger.symbols[present],
        offsets=np.append(offsets[:-1][present], offsets[-1]),
        date_ids=date_ids,
        prices={field: values[field] for field in FIELDS if field in values},
        volume=values.get("volume"),
        quoted_close=values.get("quoted_close"),
        members=values["member"] == 1 if "member" in values else None,
        origin=summary,
    )
