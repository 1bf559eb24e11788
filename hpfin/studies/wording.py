"""Results in words and figures, as both the terminal and the report give them."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from hpfin.portfolio import Backtest
from hpfin.portfolio.wording import describe_rules

FORMATS = {
    **dict.fromkeys(("ic", "rank_ic"), "+.4f"),
    **dict.fromkeys(("ic_t", "rank_ic_t", "spread_t", "factor_alpha_t"), "+.2f"),
    **dict.fromkeys(("ic_p", "rank_ic_p", "spread_p"), ".3f"),
    **dict.fromkeys(("sharpe", "gross_sharpe", "validation_sharpe", "information_ratio"), "+.2f"),
    **dict.fromkeys(("annual_return", "max_drawdown", "factor_alpha"), "+.1%"),
    **dict.fromkeys(("volatility", "explained_variance"), ".1%"),
    **dict.fromkeys(("n_train", "dates", "rank"), ",.0f"),
    **dict.fromkeys(("book", "universe"), "+.1%"),
    **dict.fromkeys(
        ("origins", "outcomes", "trades", "n_test", "n_validation", "rows", "count"), ",.0f"
    ),
    **dict.fromkeys(("gross_bps", "net_bps"), "+.2f"),
    **dict.fromkeys(("gain", "r2"), "+.1%"),
    **dict.fromkeys(("accuracy", "precision", "recall", "share_up"), ".1%"),
    **dict.fromkeys(("f1", "auc", "log_loss", "validation_spearman", "validation_loss"), ".3f"),
    "tone": "+.4f",
    "spread": "+.3%",
    "turnover": ".1f",
    "alpha": ".3g",
    "test_mse": ".4g",
    "score": "#.4g",
}
"""For the columns of results' tables."""


def number(value: Any, form: str) -> str:
    if not isinstance(value, int | float):
        return str(value)
    return "n/a" if math.isnan(value) else format(value, form)


def heading(column: object) -> str:
    words = {"ic": "IC", "mse": "MSE", "sharpe": "Sharpe", "n": "rows", "r2": "R2"}
    words |= {"f1": "F1", "auc": "AUC", "spearman": "Spearman"}
    return " ".join(words.get(word, word) for word in str(column).split("_"))


def with_errors(table: pd.DataFrame) -> list[list[str]]:
    """A header and rows of text, in which each figure has its standard error after it."""

    def cell(row: Mapping[Any, Any], name: str) -> str:
        form, error = FORMATS.get(name, ""), row.get(f"{name}_se", math.nan)
        spread = f" ±{number(error, form.lstrip('+')).rstrip('%')}" * (not math.isnan(error))
        return number(row[name], form) + spread

    names = [name for name in table.columns if not name.endswith("_se")]
    rows = [[cell(row, name) for name in names] for row in table.to_dict("records")]
    return [list(map(heading, names)), *rows]


def signal_line(figures: Mapping[str, Any], horizon: object) -> str:
    """The IC never stands without the return beside it."""
    ic, ic_t, spread, spread_t = (
        number(figures[name], FORMATS[name])
        for name in ("rank_ic", "rank_ic_t", "spread", "spread_t")
    )
    return (
        f"Rank IC {ic} (t {ic_t}); the top tenth's {horizon}-date return less the bottom tenth's "
        f"{spread} (t {spread_t})."
    )


def book_lines(book: Backtest) -> list[str]:
    """The verdict is the staggered book's, since one start day can flatter or ruin any other."""
    summary = book.staggered.summary
    lines = [summary["verdict"]]
    if not math.isnan(summary["sharpe"]):
        days = ""
        if summary["tranches"] > 1:
            days = "; one tranche's was {:+.2f} to {:+.2f}, by start day".format(
                *summary["sharpe_range"]
            )
        ours, theirs = summary["annual_return"], summary["benchmark"]["annual_return"]
        lines.append(
            f"It earned {ours:+.1%} a year, and the universe {theirs:+.1%}. Its Sharpe ratio was "
            f"{summary['sharpe']:+.2f}{days}."
        )
    if alpha := summary.get("factor_alpha"):
        lines.append(
            f"Alpha against {', '.join(alpha['betas'])}: {alpha['alpha']:+.1%} a year "
            f"(t {number(alpha['alpha_t'], '+.2f')})."
        )
    if book.staggered is not book and summary["tranches"] > 1:
        lines.append("That is for all start days together; the tables are for the first alone.")
    return [*lines, describe_rules(book.summary["settings"])]


def book_figures(summary: Mapping[str, Any]) -> list[list[str]]:
    """A table, with its header."""
    both = {
        "annual_return": "return a year",
        "volatility": "volatility",
        "sharpe": "Sharpe ratio",
        "max_drawdown": "worst drawdown",
    }
    rows = [
        [name, *(number(side[key], FORMATS[key]) for side in (summary, summary["benchmark"]))]
        for key, name in both.items()
    ]
    own = [
        ("information ratio", summary["information_ratio"], "+.2f"),
        ("beta", summary["beta"], "+.2f"),
        ("alpha a year", summary["alpha"], "+.1%"),
        ("its t", summary["alpha_t"], "+.2f"),
        ("turnover a year", summary["turnover"], ".1f"),
        ("costs a year", summary["costs"], ".2%"),
    ]
    if alpha := summary.get("factor_alpha"):
        own += [
            ("factor alpha a year", alpha["alpha"], "+.1%"),
            ("its t", alpha["alpha_t"], "+.2f"),
        ]
        own += [(f"beta on {name}", beta, "+.2f") for name, beta in alpha["betas"].items()]
    rows += [[name, number(value, form), ""] for name, value, form in own]
    return [["after costs", "book", "universe"], *rows]
