"""Results on the screen."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hpfin.cli.terminal import say, say_table
from hpfin.io.dates import spell
from hpfin.portfolio import Backtest
from hpfin.studies.wording import FORMATS, book_figures, book_lines, heading, number, with_errors
from hpfin.walkforward import WalkForward

if TYPE_CHECKING:
    from hpfin.studies.news import NewsStudy
    from hpfin.text import Assessment
    from hpfin.ticks import Study

_MOST_FOLDS_SHOWN, _WORDS_SHOWN = 16, 8


def say_walk_forward(run: WalkForward, book: Backtest | None, top: int) -> None:
    _say_folds(run)
    say()
    _say_statistics(run)
    say()
    if book:
        say_lines([*book_lines(book), *book.summary["notes"]])
    say_top(run.latest, spell(run.by_date.index[-1]), top)


def say_backtest(book: Backtest) -> None:
    header, *rows = book_figures(book.summary)
    say_table(header, rows)
    say()
    say_lines([*book_lines(book), *book.summary["notes"]])


def say_study(found: "Study") -> None:
    summary = found.summary
    header, *rows = with_errors(found.scores.reset_index())
    say_table(header, rows, left=2)
    say()
    if len(profit := found.best_profit):
        header, *rows = with_errors(profit.reset_index())
        say_table(header, rows)
        say()
    say_lines([*summary["verdict"], *summary["notes"], f"Ran on {summary['hardware']}."])


def say_assessment(found: "Assessment") -> None:
    from hpfin.text import describe_check

    say_lines(describe_check(found.summary["data"]))
    say_frame(found.metrics.reset_index())
    _say_words(found.leanings)
    say_lines([*found.summary["verdict"], *found.summary["notes"]])


def say_news(found: "NewsStudy", notes: list[str]) -> None:
    from hpfin.studies.news import describe_data

    say_lines([*notes, *describe_data(found.summary["data"])])
    header, *rows = with_errors(found.table.reset_index())
    say_table(header, rows)
    say()
    _say_words(found.leanings)
    say_lines([*found.summary["verdict"], *found.summary["notes"]])


def _say_words(leanings: pd.DataFrame) -> None:
    heaviest = leanings.sort_values("weight", ascending=False, kind="stable")
    sides = heaviest.groupby("side", observed=True)
    say_lines([f"{side}: {', '.join(own.index[:_WORDS_SHOWN])}" for side, own in sides])


def say_frame(table: pd.DataFrame) -> None:
    forms = [FORMATS.get(name, "") for name in table.columns]
    rows = [list(map(number, row, forms)) for row in table.astype(object).to_numpy()]
    say_table(list(map(heading, table.columns)), rows)
    say()


def say_lines(lines: list[str]) -> None:
    for line in (*lines, ""):
        say(line)


def say_written(out: Path) -> None:
    *names, last = sorted(file.name for file in out.iterdir())
    say(f"Wrote {', '.join(names)} and {last} to {out}")


def _say_folds(run: WalkForward) -> None:
    half, crowded = _MOST_FOLDS_SHOWN // 2, len(run.folds) > _MOST_FOLDS_SHOWN
    shown = run.folds.iloc[[*range(half), *range(-half, 0)]] if crowded else run.folds
    header = [
        "fold",
        "test from",
        "to",
        "train rows",
        "explained",
        "non-zero",
        "test MSE",
        "rank IC",
    ]
    rows = [
        [
            str(fold),
            spell(row["test_start"]),
            spell(row["test_end"]),
            f"{row['n_train']:,}",
            number(row["explained_variance"], ".1%"),
            number(row["nonzero"], ".0f"),
            number(row["test_mse"], ".5f"),
            number(row["rank_ic"], "+.4f"),
        ]
        for fold, row in shown.iterrows()
    ]
    if crowded:
        rows.insert(half, ["...", *[""] * (len(header) - 1)])
    say_table(header, rows, left=3)


def _say_statistics(run: WalkForward) -> None:
    summary = run.summary

    def figures(key: str, form: str) -> list[str]:
        forms = {key: form, f"{key}_t": "+.2f", f"{key}_p": ".3f"}
        return [number(summary[name], form) for name, form in forms.items()]

    spread = f"top minus bottom tenth, {summary['settings']['horizon']}-date return"
    rows = [["rank IC", *figures("rank_ic", "+.4f")], [spread, *figures("spread", "+.3%")]]
    say_table(["", "mean", "t", "p"], rows)
    for line in (summary["verdict"], *summary["notes"]):
        say(line)


def say_top(latest: "pd.Series[float]", date: str, top: int) -> None:
    if top == 0:
        return
    if len(latest) > 1 and latest.iloc[0] == latest.iloc[-1]:
        say(f"All scores on {date} are equal, so there are no top names.")
    else:
        names = [[str(symbol), f"{score:.4f}"] for symbol, score in latest.head(top).items()]
        say_table([f"top on {date}", "score"], names)
    say()
