"""The options of a walk-forward and of a backtest, for each command that runs one."""

import json
import re
from contextlib import suppress
from typing import Any

from hpfin.cli.options import options_from, whole_numbers


def number_or_word(text: Any) -> Any:
    """A whole number, another number, None, or else the text itself, for the library to judge."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(str(text))
    return None if text.strip().lower() == "none" else text.strip()


def several(text: Any) -> list[Any]:
    return list(map(number_or_word, str(text).split(",")))


def assignments(text: str) -> dict[str, Any]:
    """An option's type, for ``a=1,b=sqrt,c=[2,3]``. Values are JSON, Python's constants or text."""
    found = {}
    for item in re.split(r",\s*(?=\w+\s*=)", text):
        name, equals, value = map(str.strip, item.partition("="))
        if not equals:
            raise ValueError(f"{text!r} is not a list such as max_depth=4,subsample=0.8")
        try:
            found[name] = json.loads(
                {"None": "null", "True": "true", "False": "false"}.get(value, value)
            )
        except ValueError:
            found[name] = number_or_word(value)
    return found


_FILES: dict[str, Any] = {"multiple": True, "metavar": "FILE"}
_SWEPT: dict[str, dict[str, Any]] = {
    "horizon": {"default": 20, "metavar": "N", "help": "Dates over which the label's return runs."},
    "components": {
        "default": 50,
        "metavar": "N",
        "help": "Components to keep, or none for the columns.",
    },
    "model": {
        "default": "lasso",
        "metavar": "NAME",
        "help": "lasso, ridge, elastic_net, ols, random_forest, boosted_trees or mlp.",
    },
    "alpha": {"default": 1e-3, "metavar": "X", "help": "The penalty, as in scikit-learn, or auto."},
}
TABLES: dict[str, dict[str, Any]] = {
    "features": {**_FILES, "help": "A table on (date, symbol). May be repeated."},
    "label": {"default": "rank", "help": "rank, return, or a file of labels."},
    "neutralize": {**_FILES, "help": "A table of exposures, or volatility. May be repeated."},
}
_WALK_FORWARD: dict[str, dict[str, Any]] = {
    "l1_ratio": {"default": 0.5, "help": "The elastic net's share of L1."},
    "model_params": {
        "type": assignments,
        "metavar": "NAME=X,...",
        "help": "For forests, trees and networks.",
    },
    "min_train": {"default": 250, "help": "Dates before the first scored one."},
    "step": {"default": 370, "help": "Dates that each fold scores."},
    "window": {"type": int, "help": "Train on this many dates at most.  [default: all]"},
    "purge": {"type": int, "help": "Dates left out before each test.  [default: horizon]"},
    "fields": {"metavar": "F,F,...", "help": "Of open, close, high, low.  [default: all]"},
    "lags": {"type": whole_numbers, "metavar": "N,N,...", "default": "1-5,10,15,20,25"},
    "shifts": {"type": whole_numbers, "metavar": "N,N,...", "default": "0-5,10,15,20,25"},
    "standardize/no_standardize": {
        "default": False,
        "help": "Scale columns by their training deviation.",
    },
    **TABLES,
    "grid/no_grid": {"default": True, "help": "Keep the grid beside --features."},
    "max_age": {"type": int, "help": "Use a row of features for this many more dates."},
    "winsorize": {"default": 0.0, "help": "Clip this share of features at each end, by date."},
    "normalize": {"help": "rank or standardize the features on each date."},
    "label_known": {"type": int, "help": "Dates after its own on which a label is known."},
}
_RATE: dict[str, Any] = {"type": number_or_word, "metavar": "X|FILE"}
COSTS: dict[str, dict[str, Any]] = {
    "cost_bps": {**_RATE, "default": 5.0, "help": "Basis points of the value traded."},
    "factors": {**_FILES, "help": "One of Kenneth French's files, for an alpha. May be repeated."},
}
BACKTEST: dict[str, dict[str, Any]] = {
    "top": {"type": number_or_word, "metavar": "N|SHARE", "default": 3, "help": "Names to hold."},
    "short/no_short": {"default": False, "help": "Also sell as many at the bottom."},
    "rebalance": {"type": int, "default": 20, "help": "Dates between trades."},
    "stagger/no_stagger": {"default": False, "help": "Hold a tranche for each start day."},
    "neutral": {"type": float, "help": "Buy only above this score, and short only below it."},
    "delay": {"default": 1, "help": "Dates from a score to its trade."},
    "trade_at": {"default": "close", "help": "close or open."},
    "weights": {"default": "equal", "help": "equal, inverse_volatility, or a file of values."},
    **COSTS,
    "borrow_bps": {**_RATE, "default": 0.0, "help": "Basis points of a short's value a year."},
    "delisting_return": {**_RATE, "default": 0.0, "help": "Earned after a holding's last bar."},
}
_SIZED: dict[str, dict[str, Any]] = {
    "top": {"default": None, "help": "Names to hold.  [default: sized to the universe]"},
    "short/no_short": {"default": None},
    "rebalance": {"default": None, "help": "Dates between trades.  [default: horizon]"},
    "stagger/no_stagger": {"default": True},
}


walk_forward_options = options_from(
    {k: v | {"type": number_or_word} for k, v in _SWEPT.items()} | _WALK_FORWARD
)
backtest_options = options_from(BACKTEST)
sweep_options = options_from(
    {k: v | {"type": several, "metavar": v["metavar"] + ",..."} for k, v in _SWEPT.items()}
    | _WALK_FORWARD
    | {name: details | _SIZED.get(name, {}) for name, details in BACKTEST.items()}
)
