"""``trade_news``: sentiment learned from returns, rolled forward and traded."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars, Keyed, describe_check, read_bars
from hpfin.errors import InputError, one_of
from hpfin.io import Source
from hpfin.io.runs import without_data
from hpfin.portfolio import Backtest, read_factors
from hpfin.portfolio.backtesting import run_book
from hpfin.portfolio.rules import Rules
from hpfin.studies.news_books import Desk, daily_figures, decay, trading_settings
from hpfin.studies.news_folds import Folds
from hpfin.studies.wording import book_lines, number
from hpfin.text import (
    SESTM,
    Articles,
    TermCounter,
    describe_articles,
    dictionary_scores,
    read_articles,
    read_dictionary,
)
from hpfin.text.rolling import CRITERIA, Candidates, period_lengths, periods
from hpfin.text.sestm import news_counter
from hpfin.text.stored import plain_settings
from hpfin.text.timing import Session, Timing
from hpfin.text.topics import (
    NEUTRAL,
    Counted,
)
from hpfin.walkforward.run import Progress, reporter
from hpfin_kernels.dispatch import watch_compiler

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PRUNING = ("min_df", "max_df", "percentiles", "max_features")


@dataclass(frozen=True, eq=False, repr=False)
class NewsStudy:
    """Every score is out of sample."""

    scores: "pd.Series[float]"
    """On (date, symbol): the mean score of the news that came in time for that date's open.

    It is known before the date trades, so ``walk_forward`` can take it among its ``features``.
    """
    articles: pd.DataFrame
    """A row a scored article, by its place in ``Articles``: time, symbol, date and score."""
    folds: pd.DataFrame
    """A row a fold: its dates, articles, what it chose, and its figure in validation."""
    words: pd.DataFrame
    """On (fold, word), as in ``SESTM.words_``."""
    model: SESTM
    """The last fold's."""
    backtest: Backtest
    baseline: Backtest | None
    """The dictionary's, on the same articles."""
    table: pd.DataFrame
    """A row for each of those: daily returns in basis points, and Sharpe ratios."""
    decay: pd.DataFrame
    """The same on (signal, delay), where entry is put off by so many dates."""
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return f"NewsStudy({len(self.articles):,} articles, {self.backtest!r})"

    def _repr_html_(self) -> str:
        return self.table.to_html()

    @property
    def leanings(self) -> pd.DataFrame:
        """For each of the last fold's words, its ``side``, and its tone's size as ``weight``."""
        tones = self.model.words_["tone"]
        sides = pd.Categorical(
            np.where(tones > 0, "positive", "negative"), ["negative", "positive"]
        )
        return pd.DataFrame({"side": sides, "weight": tones.abs()})

    def plot(self, kind: str = "decay") -> "Figure":
        """One of decay, gross, words and cloud. The last two are the last fold's."""
        from hpfin import plots

        books = dict(zip(self.table.index, (self.backtest, self.baseline), strict=False))
        gross = pd.DataFrame({k: own.returns + own.costs for k, own in books.items() if own})
        figures = {
            "decay": lambda: plots.return_by_delay(self.decay),
            "gross": lambda: plots.summed_returns(gross),
            "words": lambda: plots.word_bars(self.leanings, "Size of the tone"),
            "cloud": lambda: plots.word_cloud(self.leanings),
        }
        return figures[one_of("kind", kind, figures)]()


def trade_news(
    articles: "Articles | Source",
    bars: "Bars | Source",
    *,
    train: str | None = None,
    validation: str | None = None,
    test: str | None = None,
    words: int | Iterable[int] = (25, 50, 100),
    kappa: float | Iterable[float] = (0.86, 0.88, 0.9, 0.92, 0.94),
    penalty: float | Iterable[float] = 10.0,
    screen_by: str = "articles",
    criterion: str = "spearman",
    counter: TermCounter | None = None,
    timezone: str | None = None,
    hours: str = "09:30-16:00",
    lead_minutes: float = 30,
    top: int | float = 50,
    weights: Keyed = "equal",
    cost_bps: "float | Keyed" = 5.0,
    borrow_bps: "float | Keyed" = 0.0,
    delisting_return: "float | Keyed" = 0.0,
    factors: "Source | None" = None,
    dictionary: "Source | Mapping[str, float] | None" = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> NewsStudy:
    """Fit ``SESTM`` on one period, tune it on the next, trade the one after, and roll forward.

    At each open, the book buys the ``top`` names whose new articles score above 0.5 on average,
    and shorts as many below it. It holds them until the next open.

    Parameters
    ----------
    articles, bars
        ``Articles`` and daily ``Bars``, or what ``read_articles`` and ``read_bars`` take.
    train, validation, test
        Periods such as ``"10y"``, ``"6m"``, ``"4w"`` or ``"30d"``. By default 10, 5 and 1 years;
        with under 16 years of articles, 40%, 20% and 10% of their span.
    words, kappa, penalty, screen_by, counter
        As in ``SESTM``. Each of the first three may be a list to choose from.
    criterion
        What chooses, in validation: the scores' ``"spearman"`` correlation with the returns, the
        book's ``"sharpe"`` ratio, or the least absolute ``"loss"`` against the returns' ranks.
    timezone, hours, lead_minutes
        The exchange's zone, by default the bars' own or New York's, and its open and close. News
        that comes less than ``lead_minutes`` before an open is not traded. News with only a date
        is traded at the next date's open.
    top, weights, cost_bps, borrow_bps, delisting_return, factors
        As in ``backtest``.
    dictionary
        A word list to trade beside it; see ``read_dictionary``.
    device
        Where words are counted.
    """
    given, report = dict(locals()), reporter(progress)
    candidates, trading = Candidates.of(given), trading_settings(given)
    session, criterion = (
        Session.of(timezone, hours, lead_minutes),
        one_of("criterion", criterion, CRITERIA),
    )
    counter = _unpruned(news_counter(counter, device))
    Rules.of(trading)
    tones = None if dictionary is None else read_dictionary(dictionary)
    factor_table = None if factors is None else read_factors(factors)
    articles = articles if isinstance(articles, Articles) else read_articles(articles)
    bars = bars if isinstance(bars, Bars) else read_bars(bars, fields="open,close")

    with watch_compiler(partial(report, "compiling", 0, 0)):
        timing = Timing.of(articles, bars, session)
        desk, lengths = Desk.of(timing, bars, trading), period_lengths(given, timing)
        schedule = list(periods(lengths, timing))
        report("counting", 0, 1)
        folds = Folds(desk, Counted.of(counter.fit_transform(articles.texts)), counter, candidates)
        for done, period in enumerate(schedule):
            report("folds", done, len(schedule))
            folds.add(period, criterion)
        rows = folds.scored_rows()

        report("backtest", 0, 1)
        signals = {"SESTM": folds.scores[rows]}
        if tones is not None:
            signals["dictionary"] = dictionary_scores(articles.texts, tones, device)[rows]
            if (signals["dictionary"] == NEUTRAL).all():
                raise InputError("No test article leans either way by the dictionary's words.")
        books = {name: desk.book(rows, own) for name, own in signals.items()}
        tested = {name: run_book(book, factor_table) for name, book in books.items()}
        delayed = pd.concat({name: decay(book) for name, book in books.items()}, names=["signal"])

    table = pd.DataFrame({name: daily_figures(own) for name, own in tested.items()}).T
    scored = {
        "time": timing.local[rows].view("datetime64[ns]"),
        "symbol": bars.symbols[timing.symbols[rows]],
        "date": bars.dates[timing.entries[rows]],
        "score": signals["SESTM"],
    } | {name: signals[name] for name in signals.keys() - {"SESTM"}}
    notes = [*timing.notes, *folds.notes, *tested["SESTM"].summary["notes"]]
    if any(given[name] is None for name in lengths):
        notes.insert(
            0, "Periods: train {train}, validation {validation}, test {test}.".format_map(lengths)
        )
    summary = {
        "verdict": _verdict(tested, table, timing.zone),
        "notes": notes,
        **counter.ran_on_,
        "articles_scored": len(rows),
        "articles_neutral": int((signals["SESTM"] == NEUTRAL).sum()),
        "signals": table.to_dict("index"),
        "backtests": {name: without_data(own.summary) for name, own in tested.items()},
        "settings": lengths
        | asdict(candidates)
        | {"criterion": criterion, "timezone": timing.zone, "hours": hours}
        | {"lead_minutes": lead_minutes, "counter": plain_settings(counter)},
        "data": deepcopy(bars.check | {"news": articles.check}),
    }
    return NewsStudy(
        scores=desk.daily(rows, signals["SESTM"]),
        articles=pd.DataFrame(scored, pd.Index(rows, name="article")),
        folds=pd.DataFrame(folds.rows).rename_axis("fold"),
        words=pd.concat(dict(enumerate(folds.words)), names=["fold"]).drop(columns="column"),
        model=folds.latest_model(device),
        backtest=tested["SESTM"],
        baseline=tested.get("dictionary"),
        table=table.rename_axis("signal"),
        decay=delayed,
        summary=summary,
    )


def describe_data(check: dict[str, Any]) -> list[str]:
    return [*describe_articles(check["news"]), *describe_check(check)]


def _unpruned(counter: TermCounter) -> TermCounter:
    plain = plain_settings(TermCounter())
    for name, value in plain_settings(counter).items():
        if name in _PRUNING and (value != plain[name] or type(value) is not type(plain[name])):
            raise InputError(
                f"The counter's {name} would prune by the test articles too. Use kappa, which "
                "counts in training alone."
            )
    return counter


def _verdict(tested: dict[str, Backtest], table: pd.DataFrame, zone: str) -> list[str]:
    *lines, _ = book_lines(tested["SESTM"])
    for name, own in table.iterrows():
        error, ratio = number(own["gross_bps_se"], ".1f"), number(own["gross_sharpe"], "+.2f")
        lines.append(
            f"Before costs, {'the dictionary' if name == 'dictionary' else name} earned "
            f"{own['gross_bps']:+.1f} ±{error} basis points a day, at a Sharpe ratio of {ratio}."
        )
    return [*lines, f"News is traded from the next open in {zone}, until the open after it."]
