"""``backtest``: what scores earn after delay and costs."""

from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars, Keyed, read_bars
from hpfin.device import choose_device
from hpfin.errors import one_of
from hpfin.io import Source
from hpfin.io.dates import spell
from hpfin.portfolio.book import Book
from hpfin.portfolio.french import read_factors
from hpfin.portfolio.performance import (
    drawdowns,
    factor_alpha,
    performance,
    regression,
    returns_of,
    sharpe,
)
from hpfin.portfolio.rules import Rules, Venue
from hpfin.portfolio.scored import Floats, Scored
from hpfin.portfolio.wording import EVENTS, book_notes, book_verdict
from hpfin.validation import overlap_t_test

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """Series run from the date of the first trade."""

    returns: "pd.Series[float]"
    """Net, and dated when earned."""
    turnover: "pd.Series[float]"
    """The sum of |target - drifted weight|."""
    costs: "pd.Series[float]"
    """With borrow fees, as a share of the equity on the date before."""
    equity: "pd.Series[float]"
    """From 1."""
    benchmark: "pd.Series[float]"
    """The returns of the universe in equal weights, rebalanced on every date without costs."""
    summary: dict[str, Any]
    _book: Book
    _factors: pd.DataFrame | None

    def __repr__(self) -> str:
        return (
            "Backtest({start} to {end}, {annual_return:.2%} a year, Sharpe ratio {sharpe:.2f}, "
            "drawdown {max_drawdown:.1%})"
        ).format_map(self.summary)

    def _repr_html_(self) -> str:
        return self.table.to_html()

    @property
    def table(self) -> pd.DataFrame:
        """Return, volatility, Sharpe ratio and drawdown, beside the benchmark's."""
        theirs = self.summary["benchmark"]
        return pd.DataFrame(
            {"book": {name: self.summary[name] for name in theirs}, "benchmark": theirs}
        )

    @property
    def drawdown(self) -> "pd.Series[float]":
        return pd.Series(drawdowns(self.equity.to_numpy()), self.equity.index, name="drawdown")

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Dates x symbols, at each close and after its trades. It is made when first read."""
        book, symbols = self._book, self._book.venue.bars.symbols
        choose_device("cpu", lambda _: 8 * book.dates.stop * len(symbols), "Use fewer dates")
        positions, equity = book.positions(), self.equity.to_numpy()
        positions /= np.where(equity > 0, equity, np.inf)[:, None]
        return pd.DataFrame(positions, self.equity.index, symbols, copy=False)

    @cached_property
    def staggered(self) -> "Backtest":
        """The same with ``stagger=True``, which does not hang on the luck of the start day."""
        book = self._book
        if book.rules.stagger:
            return self
        return run_book(replace(book, rules=replace(book.rules, stagger=True)), self._factors)

    def holdings(self) -> "pd.Series[float]":
        """The ``weights`` that are not 0, on (date, symbol)."""
        weights = self.weights
        places: Any = np.nonzero(weights.to_numpy())
        levels: Any = weights.index, weights.columns
        index = pd.MultiIndex(levels, places, names=["date", "symbol"], verify_integrity=False)
        return pd.Series(weights.to_numpy()[places], index, name="weight")

    def to_frame(self) -> pd.DataFrame:
        """A row a date."""
        series = self.returns, self.turnover, self.costs, self.equity, self.benchmark
        return pd.concat(series, axis=1)

    def plot(self, kind: str = "equity") -> "Figure":
        """Equity or drawdown, against the benchmark."""
        from hpfin import plots

        curves = pd.DataFrame({"book": self.equity, "benchmark": (1 + self.benchmark).cumprod()})
        if one_of("kind", kind, ("equity", "drawdown")) == "equity":
            return plots.equity(curves)
        return plots.drawdown(curves.apply(drawdowns, raw=True))


def backtest(
    scores: Keyed,
    bars: "Bars | Source",
    *,
    top: int | float = 3,
    short: bool = False,
    rebalance: int = 20,
    delay: int = 1,
    cost_bps: "float | Keyed" = 5.0,
    borrow_bps: "float | Keyed" = 0.0,
    weights: Keyed = "equal",
    trade_at: str = "close",
    delisting_return: "float | Keyed" = 0.0,
    stagger: bool = False,
    neutral: float | None = None,
    factors: "Source | None" = None,
) -> Backtest:
    """Hold the best-scored names, as a ledger of shares and cash would.

    Between rebalances, weights drift. A name with no bar, or with no volume though it mostly has
    some, cannot be traded: a holding is kept at its last price, and a purchase is left in cash.

    Parameters
    ----------
    scores
        A Series on (date, symbol), anything that ``read_table`` takes, or a walk-forward.
    top, short
        A number of names, or a share of them; with ``short``, against as many at the bottom. Each
        leg sums to 1. Names tied across the cut share the places left, and where all scores are
        equal there is no position.
    rebalance, delay, trade_at
        From the first scored date and every ``rebalance`` dates, the latest scores are traded
        ``delay`` dates later, at the ``"close"`` or the ``"open"``.
    cost_bps, borrow_bps
        Basis points of the value traded, and of a short's value a year; flat, or by symbol.
    weights
        ``"equal"``, ``"inverse_volatility"``, or a table of values such as market capitalisation.
    delisting_return
        Earned on the date after a holding's last bar, when it is closed; flat, or by symbol.
    stagger
        Hold ``rebalance`` equal tranches, one for each start day.
    neutral
        For scores that come with events: buy only above this score, and short only below it. The
        book is flat if a leg would be empty, or if no score has come since the last rebalance.
    factors
        Files of Kenneth French's, for ``summary["factor_alpha"]``; see ``read_factors``.
    """
    given = dict(locals())
    rules = Rules.of(given)
    if not isinstance(bars, Bars):
        bars = read_bars(bars, fields=trade_at)
    choose_device("cpu", lambda _: 60 * len(bars))
    table = None if factors is None else read_factors(factors)
    return run_book(Book.of(Venue.of(bars, given), Scored.of(scores, bars), rules), table)


DEFAULTS: dict[str, Any] = dict(backtest.__kwdefaults__ or {})


def run_book(book: Book, factors: pd.DataFrame | None) -> Backtest:
    venue, yearly, span = (
        book.venue,
        book.venue.dates_a_year,
        slice(book.dates.start, book.dates.stop),
    )
    totals, events, sharpes = np.zeros((5, len(book.dates))), np.zeros(3, dtype=np.int64), []
    market = np.cumprod(np.append(1.0, 1 + venue.benchmark[span][1:]))
    for (trades, _), tranche in zip(book.orders, book.accounts(), strict=True):
        equity, before, start = tranche.equity[span], tranche.before[span], trades[0] - span.start
        totals[:4] += (
            equity,
            np.where(before > 0, before, equity),
            tranche.traded[span],
            tranche.paid[span],
        )
        # Its share of the benchmark waits in cash as long as it does.
        totals[4, :start] += 1.0
        totals[4, start:] += market[start:] / (market[start] or 1.0)
        events += tranche.events
        sharpes.append(sharpe(returns_of(equity[start:]), yearly))
    equity, before, traded, paid, market = totals / len(book.orders)
    benchmark = returns_of(market)
    series = {
        "returns": returns_of(equity),
        "turnover": _share(traded, before),
        "costs": _share(paid, np.append(1.0, equity[:-1])),
        "equity": equity,
        "benchmark": benchmark,
    }
    returns, dates = series["returns"], venue.bars.dates[span].rename("date")
    own, active = (overlap_t_test(one, 1) for one in (returns, returns - benchmark))
    against = regression(returns, benchmark[:, None], yearly)
    summary = {
        "start": spell(dates[0]),
        "end": spell(dates[-1]),
        **performance(returns, yearly),
        "return_t": own.t,
        "return_p": own.p,
        "information_ratio": sharpe(returns - benchmark, yearly),
        "active_t": active.t,
        "active_p": active.p,
        "beta": against.pop("betas")[0],
        **against,
        "turnover": float(series["turnover"].mean()) * yearly,
        "costs": float(series["costs"].mean()) * yearly,
        "tranches": len(sharpes),
        "sharpe_range": [float(pick.reduce(sharpes)) for pick in (np.fmin, np.fmax)],
        **dict(zip(EVENTS, events.tolist(), strict=True)),
        "benchmark": performance(benchmark, yearly),
        "dates_a_year": yearly,
        "settings": asdict(book.rules) | venue.settings,
        "data": deepcopy(venue.bars.check),
    }
    labelled = {name: pd.Series(values, dates, name=name) for name, values in series.items()}
    if factors is not None:
        summary["factor_alpha"] = factor_alpha(labelled["returns"], factors, not book.rules.short)
    summary |= {"verdict": book_verdict(summary), "notes": book_notes(book, summary)}
    return Backtest(**labelled, summary=summary, _book=book, _factors=factors)


def _share(amounts: Floats, equity: Floats) -> Floats:
    return np.asarray(amounts / np.where(equity > 0, equity, np.inf))
