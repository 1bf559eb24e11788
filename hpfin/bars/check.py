"""The data check: what was dropped, and what in the rest looks wrong. Nothing is repaired."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hpfin.io.dates import spell
from hpfin_kernels.bar_scans import INVERTED, JUMP, OUTSIDE, flag_bars

if TYPE_CHECKING:
    from hpfin.bars.panel import Bars

_SPLITS = np.log([1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100])
# News alone often moves a price by about a third, so 3 for 2 must fit more closely.
_SPLIT_TOLERANCES = np.where(np.log(2) > _SPLITS, 0.03, 0.06)
_EXTREME_JUMP = np.log(4)
_MOST_LISTED = 1000
# A symbol that lacks only this many last dates is more likely late in the feed than delisted.
_GRACE_DATES = 5
_FINDINGS = (
    ("Bars with high below low", "high_below_low_bars", "high_below_low"),
    ("Jumps like unadjusted splits, not repaired", "suspected_splits", "suspected_split_count"),
    ("Other jumps of over 4 times, up or down", "extreme_jumps", "extreme_jump_count"),
    ("Symbols without a usable bar", "symbols_without_bars", None),
    ("Empty files", "empty_files", None),
    ("In the universe but without bars", "universe_symbols_without_bars", None),
    ("Stray spellings, read as the usual one", "symbols_respelled", None),
)


def check_bars(bars: "Bars") -> dict[str, Any]:
    firsts, lasts = bars.date_ids[bars.offsets[:-1]], bars.date_ids[bars.offsets[1:] - 1]
    absent = lasts - firsts + 1 - np.diff(bars.offsets)
    close = bars.prices["close"]
    fields = ("open", "high", "low") if {"high", "low"} <= bars.prices.keys() else ("close",) * 3
    opening, high, low = (bars.prices.get(field, close) for field in fields)
    flags = flag_bars(opening, high, low, close, bars.offsets)
    flagged = np.flatnonzero(flags)
    inverted, outside, jumps = (
        flagged[flags[flagged] & flag > 0] for flag in (INVERTED, OUTSIDE, JUMP)
    )
    near_split = _near_split(bars, jumps)
    extreme = np.abs(np.log(close[jumps]) - np.log(close[jumps - 1])) > _EXTREME_JUMP
    splits, wild = jumps[near_split], jumps[extreme & ~near_split]
    delisted = lasts < len(bars.dates) - 1 - _GRACE_DATES
    if bars.members is not None:  # today's members of an index are survivors, whatever else is here
        delisted &= np.logical_or.reduceat(bars.members, bars.offsets[:-1])
    return {
        **bars.origin,
        "bars": len(bars),
        "member_bars": len(bars) if bars.members is None else int(np.count_nonzero(bars.members)),
        "symbols": len(bars.symbols),
        "dates": len(bars.dates),
        "first_date": spell(bars.dates[0]),
        "last_date": spell(bars.dates[-1]),
        "fields": list(bars.fields),
        "symbols_with_gaps": int(np.count_nonzero(absent)),
        "bars_missing_in_gaps": int(absent.sum()),
        "late_listings": int(np.count_nonzero(firsts)),
        "delistings": int(np.count_nonzero(delisted)),
        "survivors_only": not delisted.any(),
        "high_below_low": len(inverted),
        "high_below_low_bars": _listed(bars, inverted),
        "outside_high_low": len(outside),
        "extreme_jump_count": len(wild),
        "extreme_jumps": _listed(bars, wild),
        "suspected_split_count": len(splits),
        "suspected_splits": [
            entry | {"ratio": round(float(close[bar] / close[bar - 1]), 4)}
            for entry, bar in zip(_listed(bars, splits), splits, strict=False)
        ],
    }


def describe_check(check: dict[str, Any]) -> list[str]:
    """The check in a few plain lines. Symbols are quoted, so that odd ones stay text."""
    lines = [
        f"{check['bars']:,} bars of {check['symbols']:,} symbols on {check['dates']:,} dates, "
        f"{check['first_date']} to {check['last_date']}."
    ]
    if "rows_read" in check:
        dropped = ", ".join(f"{count:,} ({why})" for why, count in check["rows_dropped"].items())
        adjusted = ", ".join(map(repr, check["adjusted_by"]))
        lines.append(
            f"Read {check['rows_read']:,} rows ({', '.join(check['shapes'])}); "
            f"dropped {dropped or 'none'}. "
            f"Prices are {f'adjusted by {adjusted}' if adjusted else 'as given'}."
        )
    if check["member_bars"] < check["bars"]:
        lines.append(f"{check['member_bars']:,} of the bars are in the universe.")
    if check["symbols_with_gaps"]:
        lines.append(
            f"Symbols with gaps: {check['symbols_with_gaps']:,} "
            f"({check['bars_missing_in_gaps']:,} bars absent)."
        )
    for title, key, count_key in _FINDINGS:
        if entries := check.get(key):
            count = check[count_key] if count_key else len(entries)
            shown = [f"{e['symbol']!r} {e['date']}" if count_key else repr(e) for e in entries[:4]]
            lines.append(f"{title}: {count:,} ({', '.join(shown)}{', ...' * (count > 4)}).")
    if check["survivors_only"]:
        lines.append(
            "Survivors only: no symbol in the universe delists, which may flatter the results."
        )
    return lines


def _near_split(bars: "Bars", jumps: NDArray[np.int64]) -> NDArray[np.bool_]:
    """A split happens overnight, so the open shows it best, whereas a crash takes the day."""
    after = bars.prices.get("open", bars.prices["close"])[jumps]
    move = np.abs(np.log(after) - np.log(bars.prices["close"][jumps - 1]))
    return np.asarray((np.abs(move[:, None] - _SPLITS) < _SPLIT_TOLERANCES).any(axis=1))


def _listed(bars: "Bars", rows: NDArray[np.int64]) -> list[dict[str, Any]]:
    if not len(rows):
        return []
    rows = rows[:_MOST_LISTED]
    symbols = bars.symbols[bars.offsets.searchsorted(rows, "right") - 1]
    dates = bars.dates[bars.date_ids[rows]]
    return [
        {"symbol": symbol, "date": spell(date)} for symbol, date in zip(symbols, dates, strict=True)
    ]
