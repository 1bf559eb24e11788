"""Articles' scores, averaged by date and symbol, and traded through the backtest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars
from hpfin.errors import InputError
from hpfin.portfolio import Backtest
from hpfin.portfolio.backtesting import DEFAULTS, run_book
from hpfin.portfolio.book import Book
from hpfin.portfolio.performance import sharpe
from hpfin.portfolio.rules import Rules, Venue
from hpfin.portfolio.scored import Scored
from hpfin.text.timing import Timing
from hpfin.text.topics import NEUTRAL, Floats, Positions
from hpfin.validation import overlap_t_test

_DAILY = {"short": True, "rebalance": 1, "delay": 1, "trade_at": "open", "neutral": NEUTRAL}
_DELAYS = range(11)


def trading_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of ``backtest``."""
    return DEFAULTS | {name: given[name] for name in DEFAULTS if name in given} | _DAILY


@dataclass(frozen=True)
class Desk:
    """``rows`` are always articles that can be traded, and ``scores`` are theirs."""

    timing: Timing
    venue: Venue
    rules: Rules

    @classmethod
    def of(cls, timing: Timing, bars: Bars, trading: Mapping[str, Any]) -> "Desk":
        if "open" not in bars.prices:
            raise InputError("News is traded at the open, and the bars have no open.")
        return cls(timing, Venue.of(bars, trading), Rules.of(trading))

    def daily(self, rows: Positions, scores: Floats, earlier: int = 0) -> "pd.Series[float]":
        """The mean of those that are not neutral, on (date of entry less ``earlier``, symbol)."""
        bars, charged = self.venue.bars, scores != NEUTRAL
        rows, width = rows[charged], len(bars.symbols)
        cells = (self.timing.entries[rows] - earlier) * width + self.timing.symbols[rows]
        means = pd.Series(scores[charged]).groupby(cells).mean()
        levels: Any = [bars.dates, bars.symbols]
        codes: Any = np.divmod(means.index.to_numpy(), width)
        index = pd.MultiIndex(levels, codes, names=["date", "symbol"]).remove_unused_levels()
        return pd.Series(means.to_numpy(), index, name="score")

    def book(self, rows: Positions, scores: Floats) -> Book:
        if (scores == NEUTRAL).all():
            raise InputError("Every test article is neutral, so there is nothing to trade.")
        # The backtest trades a score at the open after its date.
        scored = Scored.of(self.daily(rows, scores, earlier=1), self.venue.bars)
        return Book.of(self.venue, scored, self.rules)

    def sharpe(self, rows: Positions, scores: Floats) -> float:
        """After costs; NaN if there is nothing to trade."""
        try:
            return float(run_book(self.book(rows, scores), None).summary["sharpe"])
        except InputError:
            return np.nan


def decay(book: Book) -> pd.DataFrame:
    """By the dates that entry is put off: the mean daily return before costs, and after them."""
    rows = {}
    for delay in _DELAYS:
        later = replace(book, rules=replace(book.rules, delay=book.rules.delay + delay))
        if len(later.dates) > 1:
            rows[delay] = daily_figures(run_book(later, None))
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("delay")


def daily_figures(tested: Backtest) -> dict[str, float]:
    gross = np.asarray(tested.returns + tested.costs, np.float64)
    test = overlap_t_test(gross, 1)
    return {
        "gross_bps": 1e4 * test.mean,
        "gross_bps_se": 1e4 * test.mean / test.t if test.t else np.nan,
        "gross_sharpe": sharpe(gross, tested.summary["dates_a_year"]),
        "net_bps": 1e4 * float(tested.returns.mean()),
        "sharpe": tested.summary["sharpe"],
    }
