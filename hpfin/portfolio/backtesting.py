"""``backtest``: what scores earn after delay and costs."""

import math
from collections.abc import Mapping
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
from hpfin.validation import LEVEL, overlap_t_test

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EVENTS = {
    "frozen_holdings": "Holdings that could not be traded at a rebalance, and were kept",
    "unfilled_orders": "Orders that could not be filled, and were left in cash",
    "delistings": "Holdings closed after their last bar",
}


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
        positions, equity = book.positions(), book.tranches * self.equity.to_numpy()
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
    venue, span, accounts = book.venue, slice(book.dates.start, book.dates.stop), book.accounts()
    equities, before, traded, paid = (
        np.stack([getattr(own, name)[span] for own in accounts])
        for name in ("equity", "before", "traded", "paid")
    )
    equity, yearly = equities.mean(axis=0), venue.dates_a_year
    benchmark = np.append(0.0, venue.benchmark[span][1:])
    series = {
        "returns": returns_of(equity),
        "turnover": _share(traded, np.where(before > 0, before, equities).mean(axis=0)),
        "costs": _share(paid, np.append(1.0, equity[:-1])),
        "equity": equity,
        "benchmark": benchmark,
    }
    returns, dates = series["returns"], venue.bars.dates[span].rename("date")
    own, active = (overlap_t_test(one, 1) for one in (returns, returns - benchmark))
    against = regression(returns, benchmark[:, None], yearly)
    sharpes = [sharpe(one[start:], yearly) for start, one in enumerate(returns_of(equities))]
    events = np.sum([own.events for own in accounts], axis=0).tolist()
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
        "sharpe_range": [float(pick.reduce(sharpes)) for pick in (np.fmin, np.fmax)],
        **dict(zip(_EVENTS, events, strict=True)),
        "benchmark": performance(benchmark, yearly),
        "dates_a_year": yearly,
        "settings": asdict(book.rules) | venue.settings,
        "data": deepcopy(venue.bars.check),
    }
    labelled = {name: pd.Series(values, dates, name=name) for name, values in series.items()}
    if factors is not None:
        summary["factor_alpha"] = factor_alpha(labelled["returns"], factors, not book.rules.short)
    summary |= {"verdict": _verdict(summary), "notes": book.scored.notes + _notes(summary)}
    return Backtest(**labelled, summary=summary, _book=book, _factors=factors)


def describe_rules(settings: Mapping[str, Any]) -> str:
    """In one sentence."""
    top, cost, delay = settings["top"], settings["cost_bps"], settings["delay"]
    names = f"{100 * top:g}%" if top < 1 else f"{top:,}"
    legs = f"Long the top {names}" + f", short the bottom {names}" * settings["short"]
    sizes = {"equal": "equal", "inverse_volatility": "inverse-volatility"}
    when = f"{delay} date{'s' * (delay > 1)} after the score" if delay else "that the score uses"
    return (
        f"{legs}, in {sizes.get(settings['weights'], 'supplied')} weights; rebalanced every "
        f"{settings['rebalance']:,} dates{' in staggered tranches' * settings['stagger']}, at the "
        f"{settings['trade_at']} {when}; costs of "
        f"{'each name' if isinstance(cost, str) else f'{cost:g} bp'}."
    )


def _share(amounts: Floats, equity: Floats) -> Floats:
    return np.asarray(amounts.mean(axis=0) / np.where(equity > 0, equity, np.inf))


def _verdict(summary: dict[str, Any]) -> str:
    """A long-only book earns the market's return too, so it is judged against the benchmark."""
    if summary["turnover"] == 0:
        return "The book never held a position."
    short = summary["settings"]["short"]
    t, p = (summary[f"{'return' if short else 'active'}_{name}"] for name in "tp")
    if math.isnan(p):
        return "There are too few dates, or too little variation, to test the backtest."
    if short:
        outcome = "made money" if t > 0 else "lost money"
        outcome = f"{outcome} significantly" if p < LEVEL else "made no significant profit"
    else:
        outcome = "beat" if t > 0 else "trailed"
        outcome = f"significantly {outcome}" if p < LEVEL else "did not differ significantly from"
        outcome += " the equal-weighted universe"
    return f"After costs, the book {outcome} (t {t:+.2f})."


def _notes(summary: dict[str, Any]) -> list[str]:
    scope = " in all tranches" * summary["settings"]["stagger"]
    notes = [f"{words}: {summary[key]:,}{scope}." for key, words in _EVENTS.items() if summary[key]]
    if summary["total_return"] <= -1:
        notes.append("The book lost everything, and was closed.")
    if summary["settings"]["delay"] == 0:
        notes.append(
            "With no delay, trades are at the very close that the score was computed from."
        )
    return notes
