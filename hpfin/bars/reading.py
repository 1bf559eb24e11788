"""``read_bars``: a vendor's export, as it is, to clean ``Bars``."""

import os
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from hpfin.bars import dropping
from hpfin.bars.adjustment import adjust_prices
from hpfin.bars.layouts import find_layout
from hpfin.bars.ledger import Ledger
from hpfin.bars.panel import FIELDS, Bars, first_bars
from hpfin.bars.records import to_records
from hpfin.bars.roles import Request
from hpfin.bars.spellings import merge_spellings
from hpfin.bars.universe import is_column, restrict
from hpfin.errors import InputError
from hpfin.io import ReadOptions, Source, read_tables
from hpfin_kernels.layout import count_keys, gather

_BARS_SAMPLED = 100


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
    parts = [records for table in tables for records in to_records(table)]
    ledger = Ledger(parts)

    dropping.drop_keyless(ledger)
    respelled = merge_spellings(ledger)
    dropping.select(ledger, symbols, start, end)
    expected = count_keys(ledger.symbol_ids, len(ledger.symbols)) > 0
    if symbols is start is end is None:
        expected |= ledger.symbols.isin(
            [name for part in parts if part.shape == "wide" for name in part.symbols.values]
        )
    dropping.drop_other_series(ledger)
    dropping.drop_blank_twins(ledger)
    ledger.sort()
    given = dict(ledger.values)
    _refuse_lost_decimals(ledger)
    adjusted_by = adjust_prices(ledger)
    dropping.drop_unpriced(ledger, given)

    summary = {
        "source": str(source) if isinstance(source, str | os.PathLike) else ledger.name,
        "shapes": sorted({part.shape for part in parts}),
        "columns": ledger.labels,
        "adjusted_by": adjusted_by,
        "rows_read": ledger.rows_read,
        "rows_dropped": dict(ledger.dropped),
        "symbols_respelled": respelled,
        "symbols_without_bars": ledger.symbols[
            expected & (np.diff(ledger.offsets()) == 0)
        ].tolist(),
        "empty_files": empty_files,
    }
    return restrict(_to_bars(ledger, summary), universe, min_price, min_dollar_volume, options)


def _refuse_lost_decimals(ledger: Ledger) -> None:
    """Where a point sets off thousands, a spreadsheet turns 1.652 into 1652 but leaves 1.65."""
    close, offsets = ledger.values["close"], ledger.offsets()
    # A symbol's first bars are enough, since the damage runs through its whole file.
    bars = first_bars(offsets, np.clip(np.diff(offsets) - 1, 0, _BARS_SAMPLED))
    before, after = close[bars], close[bars + 1]
    rises = bars[(after / 1100 < before) & (before < after / 900)]
    if len(repeated := rises[2:][ledger.symbol_ids[rises[2:]] == ledger.symbol_ids[rises[:-2]]]):
        raise InputError(
            f"{ledger.locate(repeated[0] + 1)}: prices keep jumping a thousandfold. Has a "
            "spreadsheet taken the decimal mark for a thousands mark? Use the original file."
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
