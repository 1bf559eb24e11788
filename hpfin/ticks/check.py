"""The data check: what was read, what each rule removed, and what deserves a second look."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hpfin.io.dates import SECOND
from hpfin.ticks.days import Day
from hpfin.ticks.events import UNKNOWN_CODES
from hpfin.ticks.hours import to_date
from hpfin.ticks.merging import RIVALS
from hpfin.ticks.splitting import CLOCK
from hpfin_kernels.tick_cleaning import UNITS

_MOST_NAMED = 10
_TOTALS = ("quotes", "trades", "locked", "crossed", "halts", "signs_given")
_ODD_QUOTES = 0.1


def check_days(days: Sequence[Day], origin: Mapping[str, Any]) -> dict[str, Any]:
    facts, dates = [day.facts for day in days], sorted({day.day for day in days})
    remarks = origin.get("remarks", {})
    quoted = [own for own in facts if own["quotes"]]
    return {
        "symbols": len({day.symbol for day in days}),
        "days": len(dates),
        "symbol_days": len(days),
        "first_date": str(to_date(dates[0])),
        "last_date": str(to_date(dates[-1])),
        **{name: sum(own[name] for own in facts) for name in _TOTALS},
        "quotes_removed": summed(own["removed"]["quotes"] for own in facts),
        "quotes_cleared": summed(own["cleared"] for own in facts),
        "trades_removed": summed(own["removed"]["trades"] for own in facts),
        "layouts": sorted({name for own in facts for name in own["layouts"]}),
        "hours": sorted({own["hours"] for own in facts}),
        "ticks": sorted({day.tick / UNITS for day in days if day.tick}),
        "resolution_seconds": min((own["resolution"] for own in quoted), default=1) / SECOND,
        "days_without_quotes": _names([day for day in days if not day.facts["quotes"]]),
        "days_without_trades": _names([day for day in days if not day.facts["trades"]]),
        "days_with_nbbo_alone": _names([day for day in days if day.facts["kinds"] == ["nbbo"]]),
        "days_interleaved": _names([day for day in days if day.facts["interleaved"]]),
        "names": list(dict.fromkeys(day.symbol for day in days)),
        "clocks": sorted(key.removeprefix(CLOCK) for key in remarks if key.startswith(CLOCK)),
        "rows_left_out": {
            rule: count
            for rule, count in remarks.items()
            if not rule.startswith(CLOCK) and rule != UNKNOWN_CODES
        },
        "rows_with_unknown_conditions": remarks.get(UNKNOWN_CODES, 0),
        **{name: [] for name in ("failures", "days_lost", "symbols_not_found")},
        **{name: value for name, value in origin.items() if name != "remarks"},
    }


def describe_check(check: Mapping[str, Any]) -> list[str]:
    ticks = some([f"{tick:.9f}".rstrip("0").rstrip(".") for tick in check["ticks"]]) or "unknown"
    clocks = " and ".join(check["clocks"]) or "local"
    lines = [
        "{quotes:,} quotes and {trades:,} trades of {symbols:,} symbol(s) on {days:,} day(s), "
        "{first_date} to {last_date}.".format_map(check),
        f"Symbols: {some(check['names'])}. Layout: {', '.join(check['layouts'])}. Tick: {ticks}.",
        f"Hours: {' and '.join(check['hours'])}. Times: {clocks}.",
        "Locked quotes: {locked:,}; crossed: {crossed:,}; halts or auctions: {halts:,}; trades "
        "signed by the feed: {signs_given:,}.".format_map(check),
    ]
    for name in ("rows_left_out", "quotes_removed", "quotes_cleared", "trades_removed"):
        if counts := check[name]:
            lines.append(f"{name.replace('_', ' ').capitalize()}: {spell_counts(counts)}.")
    return lines


def check_notes(check: Mapping[str, Any]) -> list[str]:
    """What may change how a result is read."""
    notes = [f"Not read: {message}" for message in check["failures"]]
    for name, words in (
        ("days_lost", "Left out, since a file of theirs could not be read"),
        ("days_interleaved", "Files that cover the same time were taken for parts of one table"),
        ("symbols_not_found", "Not found"),
        ("days_without_quotes", "No quotes"),
        ("days_without_trades", "No trades"),
        ("days_with_nbbo_alone", "TAQ's NBBO file is incomplete without its quote file"),
    ):
        notes += [f"{words}: {some(check[name])}."] * bool(check[name])
    if any(RIVALS in check[name] for name in ("quotes_removed", "trades_removed")):
        notes.append(
            "Files with different columns cover the same symbol and time, so only the fuller was "
            "used. To choose, name the files."
        )
    if unknown := check["rows_with_unknown_conditions"]:
        notes.append(f"Rows kept whose condition codes are numbers, and not TAQ's: {unknown:,}.")
    if (share := (check["locked"] + check["crossed"]) / max(check["quotes"], 1)) > _ODD_QUOTES:
        notes.append(
            f"{share:.0%} of the quotes are locked or crossed, and so no origins. Are some venues' "
            "updates missing?"
        )
    if "all" in check["hours"] and check["halts"] > check["symbol_days"] / 2:
        notes.append("Most days have auctions. For continuous trading alone, set the hours.")
    return notes


def spell_counts(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{rule} {count:,}" for rule, count in counts.items())


def day_name(symbol: str, day: int) -> str:
    return f"{symbol} {to_date(day)}"


def summed(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for own in counts:
        total.update(own)
    return dict(sorted(total.items(), key=lambda item: (-item[1], item[0])))


def _names(days: Sequence[Day]) -> list[str]:
    return [day_name(day.symbol, day.day) for day in days]


def some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)
