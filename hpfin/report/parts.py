"""What each kind of result shows."""

from contextlib import suppress

import pandas as pd

from hpfin.cluster import SymbolClusters
from hpfin.errors import InputError
from hpfin.io.dates import spell
from hpfin.portfolio import Backtest, Evaluation
from hpfin.report.page import Card, Part
from hpfin.studies.sweeps import SWEPT, Sweep
from hpfin.studies.wording import FORMATS, book_figures, book_lines, heading, number, signal_line
from hpfin.walkforward import WalkForward
from hpfin.walkforward.result import ranking

_RANKS_SHOWN, _NAMES_SHOWN = 15, 25
_IC = "The sum of each date's rank correlation of score and return. It is not profit."
_QUANTILES = "Before costs and delay. A useful score rises from left to right."
_MODEL_FIGURES = {
    "scree": ("Scree plot", "The variance that each kept component explains."),
    "path": ("Path of the coefficients", "As the penalty falls, with the one that was used."),
    "lags": ("What carries weight", "Each column's |weight| x deviation, as a share of all."),
}
_FOLD_COLUMNS = ["train_start", "train_end", "test_start", "test_end", "n_train", "components"]
_FOLD_COLUMNS += ["explained_variance", "nonzero", "alpha", "test_mse", "rank_ic", "spread"]


def of_walk_forward(run: WalkForward) -> Part:
    summary, settings = run.summary, run.summary["settings"]
    purge = f"Each model scores only later dates. The {settings['purge']:,} before them are purged."
    model = [Card("Folds", purge, run.plot("folds"))]
    for kind, (title, caption) in _MODEL_FIGURES.items():
        with suppress(InputError):  # not every model has components, a penalty or weights
            model.append(Card(title, f"Last fold. {caption}", run.plot(kind)))
    folds = run.folds[_FOLD_COLUMNS].dropna(axis=1, how="all").reset_index()
    sections = {
        "Model": [*model, table_card("By fold", folds, wide=True)],
        "Signal": [
            Card("Cumulative IC", _IC, run.plot("ic")),
            Card("Quantile returns", _QUANTILES, run.plot("quantiles")),
        ],
        "Latest ranks": _ranks(run.latest, spell(run.by_date.index[-1])),
    }
    verdict = [summary["verdict"], signal_line(summary, settings["horizon"])]
    return Part("Walk-forward", verdict, summary["notes"], sections, summary)


def of_backtest(book: Backtest) -> Part:
    summary, figures = book.summary, book_figures(book.summary)
    years = pd.DataFrame({"book": book.returns, "universe": book.benchmark}) + 1
    yearly = (
        years.groupby(pd.DatetimeIndex(years.index).year.rename("year")).prod() - 1
    ).reset_index()
    cards = [
        Card("Equity", "", book.plot("equity")),
        Card("Drawdown", "", book.plot("drawdown")),
        Card("Performance", table=pd.DataFrame(figures[1:], columns=figures[0])),
        table_card("By year", yearly),
    ]
    return Part("Backtest", book_lines(book), summary["notes"], {"Backtest": cards}, summary)


def of_evaluation(found: Evaluation) -> Part:
    summary, horizon = found.summary, str(found.table.index[-1])
    own, risk = (number(summary[k], "+.2f") for k in ("autocorrelation", "volatility_correlation"))
    likeness = (
        f"Scores correlate by {own} with the scored date before, and "
        f"by {risk} with trailing volatility."
    )
    cards = [
        Card("Cumulative IC", _IC, found.plot("ic")),
        Card("Quantile returns", _QUANTILES, found.plot("quantiles")),
        Card("Decay with delay", likeness, found.plot("decay")),
        table_card("By year", found.by_year.reset_index().query(f"horizon == {horizon}")),
        table_card("By horizon", found.table.reset_index(), wide=True),
    ]
    verdict = [summary["verdicts"][horizon], signal_line(summary["horizons"][horizon], horizon)]
    return Part("Evaluation", verdict, summary["notes"], {"Signal": cards}, summary)


def of_sweep(found: Sweep) -> Part:
    summary, ranked = (
        found.summary,
        found.table.sort_values("sharpe", ascending=False, kind="stable"),
    )
    luck = "The dashed line is the Sharpe ratio that the best of as many useless tries would have."
    luck += " A long-only book has the market's return on top." * (not summary["settings"]["short"])
    sections = {
        "Combinations": [
            Card("IC and net performance", luck, found.plot()),
            table_card("Best first", ranked, wide=True),
        ]
    }
    verdict, notes = [summary["verdict"]], summary["notes"]
    if found.best:
        best = of_backtest(found.best)
        chosen = ", ".join(f"{name}={summary['best'][name]}" for name in SWEPT)
        verdict += [f"It has {chosen}.", best.verdict[-1]]
        sections["The best one's backtest, not deflated"] = best.sections["Backtest"]
        notes = notes + best.notes
    return Part("Sweep", verdict, notes, sections, summary)


def of_clusters(found: SymbolClusters) -> Part:
    summary, sizes = found.summary, found.summary["group_sizes"]
    members = found.groups.groupby(found.groups).groups
    rows = [
        (group, len(names), ", ".join(names[:_NAMES_SHOWN]) + ", …" * (len(names) > _NAMES_SHOWN))
        for group, names in sorted(members.items(), key=lambda item: -len(item[1]))
    ]
    cards = [
        Card("Dendrogram", "", found.plot(), wide=True),
        Card("Largest first", table=pd.DataFrame(rows, columns=["group", "size", "symbols"])),
    ]
    verdict = [
        f"{summary['symbols']:,} symbols fall into {len(sizes):,} groups of {min(sizes):,} to "
        f"{max(sizes):,}, by their daily log returns over the whole period."
    ]
    return Part("Clusters", verdict, summary["notes"], {"Groups": cards}, summary)


def _ranks(latest: "pd.Series[float]", date: str) -> list[Card]:
    if len(latest) > 1 and latest.iloc[0] == latest.iloc[-1]:
        return [Card(f"On {date}", lines=["All scores are equal, so there are no top names."])]
    table = ranking(latest).reset_index()
    cards = [table_card(f"Top on {date}", table.head(_RANKS_SHOWN))]
    if len(table) > _RANKS_SHOWN:
        cards.append(table_card(f"Bottom on {date}", table[_RANKS_SHOWN:].tail(_RANKS_SHOWN)))
    return cards


def table_card(title: str, table: pd.DataFrame, caption: str = "", *, wide: bool = False) -> Card:
    formats = {heading(name): form for name, form in FORMATS.items()}
    return Card(title, caption, table=table.rename(columns=heading), formats=formats, wide=wide)
