"""A backtest's rules and its market, once checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars, as_of, read_values, trailing_volatility
from hpfin.bars.joins import Positions, by_symbol, unmatched_note
from hpfin.errors import InputError, flag, one_of, real_number, whole_number
from hpfin.io.dates import DAY, Stamps
from hpfin.portfolio.scored import Floats
from hpfin_kernels.bar_scans import equal_weighted_returns, halted_bars
from hpfin_kernels.ledger import Market

_BY_NAME = "by name"
_WEIGHTS = ("equal", "inverse_volatility")
_YEAR = 365.25 * DAY


@dataclass(frozen=True)
class Rules:
    top: int | float
    short: bool
    rebalance: int
    delay: int
    stagger: bool
    neutral: float | None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Rules":
        """Check the arguments of ``backtest``."""
        top, short = given["top"], flag("short", given["short"])
        if isinstance(top, Real) and not isinstance(top, Integral) and 0 < float(top) < 1:
            top = real_number("top", top, 0, 0.5 if short else 1)
        else:
            top = whole_number("top", top, 1, ", or a share of the names between 0 and 1")
        at_open = one_of("trade_at", given["trade_at"], ("close", "open")) == "open"
        why = " (a score uses its date's close, which comes after the open)" * at_open
        return cls(
            top,
            short,
            whole_number("rebalance", given["rebalance"], 1),
            whole_number("delay", given["delay"], int(at_open), why),
            flag("stagger", given["stagger"]),
            None if given["neutral"] is None else real_number("neutral", given["neutral"], -np.inf),
        )

    def places(self, scores: Floats, bounds: Positions) -> Positions:
        """Dates x (long, short): how many names each leg has."""
        counts, firsts = np.diff(bounds), bounds[:-1]
        # The allowance keeps 0.29 x 100 from rounding down.
        wanted = counts * self.top + 1e-9 if self.top < 1 else min(self.top, counts.max())
        if self.neutral is None:
            differ = np.minimum.reduceat(scores, firsts) < np.maximum.reduceat(scores, firsts)
            sides = [differ * (counts // (1 + self.short))] * 2
        else:
            beyond = scores > self.neutral, scores < self.neutral
            sides = [np.add.reduceat(side, firsts, dtype=np.int64) for side in beyond]
        longs, shorts = np.minimum(np.maximum(wanted, 1), sides).astype(np.int64)
        if self.short:
            return np.stack((longs * (shorts > 0), shorts * (longs > 0)), axis=1)
        return np.stack((longs, 0 * shorts), axis=1)


def sized_to(counts: Any) -> dict[str, Any]:
    """``top`` and ``short`` for a universe that has so many names on each date."""
    usual = int(np.median(counts))
    deciles = usual >= 50
    return {"top": 0.1 if deciles else max(1, min(3, usual // 3)), "short": deciles}


@dataclass(frozen=True)
class Venue:
    """All that backtests of any scores on some bars share."""

    bars: Bars
    market: Market
    sizes: Floats | None
    """By bar, what weights are in proportion to."""
    benchmark: Floats
    """By date."""
    settings: dict[str, Any]
    notes: list[str]

    @classmethod
    def of(cls, bars: Bars, given: Mapping[str, Any]) -> "Venue":
        """Check the arguments of ``backtest``."""
        field = given["trade_at"].strip().lower()
        if field not in bars.prices:
            raise InputError("trade_at=open needs bars with an open.")
        if len(bars.dates) < 2:
            raise InputError("A backtest needs two dates or more.")
        settings: dict[str, Any] = {"trade_at": field}
        rates = []
        for name, least, most, default in (
            ("cost_bps", 0, 5_000, None),
            ("borrow_bps", 0, np.inf, 0.0),
            ("delisting_return", -1, np.inf, 0.0),
        ):
            flat = isinstance(given[name], Real)
            settings[name] = real_number(name, given[name], least, most) if flat else _BY_NAME
            own = (
                settings[name] if flat else _by_name(name, given[name], bars, default, least, most)
            )
            rates.append(np.full(len(bars.symbols), own))
        settings["weights"], sizes, notes = _sizes(given["weights"], bars)

        nothing, close, stamps = (
            np.zeros(0, dtype=np.bool_),
            bars.prices["close"],
            Stamps.of(bars.dates),
        )
        idle = bars.volume is not None and not bars.volume.all()
        moments = stamps.wall if stamps.utc is None else stamps.utc
        market = Market(
            bars.offsets,
            bars.date_ids,
            close,
            bars.prices[field],
            halted_bars(bars.volume, bars.offsets) if idle else nothing,
            rates[0] / 10_000,
            rates[1] / 10_000,
            rates[2],
            np.diff(moments, prepend=moments[0]) / _YEAR,
        )
        members = nothing if bars.members is None else bars.members.copy()
        benchmark = equal_weighted_returns(
            close, bars.date_ids, bars.offsets, members, rates[2], len(bars.dates)
        )
        return cls(bars, market, sizes, benchmark, settings, notes)

    @property
    def dates_a_year(self) -> float:
        return float((len(self.market.years) - 1) / self.market.years.sum())


def _by_name(
    name: str, source: Any, bars: Bars, default: float | None, least: float, most: float
) -> Floats:
    table = read_values(name, source)["value"]
    if isinstance(table.index, pd.MultiIndex):
        raise InputError(f"{name} must be one number, or one for each symbol, without dates.")
    values = pd.Series(np.append(table, np.nan)[by_symbol(name, table.index, bars)])
    if (lacking := values.isna()).any() and default is None:
        shown = ", ".join(map(repr, bars.symbols[lacking.to_numpy()][:3]))
        raise InputError(f"{name} has no value for {lacking.sum():,} symbols, such as {shown}.")
    for extreme in (values.min(), values.max()):
        real_number(f"each of {name}", extreme, least, most)
    return values.fillna(default or 0.0).to_numpy()


def _sizes(weights: Any, bars: Bars) -> tuple[str, Floats | None, list[str]]:
    if isinstance(weights, str) and weights.replace("_", "").isalpha():
        if (name := one_of("weights, if not a table,", weights, _WEIGHTS)) == "equal":
            return name, None, []
        with np.errstate(divide="ignore"):
            return name, 1 / trailing_volatility(bars), []
    table = read_values("weights", weights)
    rows = as_of("weights", table, bars, np.inf)
    return _BY_NAME, np.append(table["value"], np.nan)[rows], unmatched_note("weights", rows, bars)
