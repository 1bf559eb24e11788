"""The options of ``hpfin ticks``."""

from typing import Any

from hpfin.cli.options import READING
from hpfin.cli.study_options import assignments, number_or_word


def by_symbol(text: Any) -> Any:
    """An option's type: one number, or ``A=0.01,B=0.05``."""
    if "=" not in str(text):
        return number_or_word(text)
    pairs = (item.rpartition("=") for item in text.split(","))
    return {symbol.strip(): number_or_word(value) for symbol, _, value in pairs}


_FILES: dict[str, Any] = {"multiple": True, "metavar": "FILE"}
_BY_SYMBOL: dict[str, Any] = {"type": by_symbol, "metavar": "X|A=X,..."}
_SHARED = ("symbols", "start", "end", "columns", "date_format", "decimal", "separator", "encoding")

LABELS: dict[str, dict[str, Any]] = {
    "k": {"default": 1.0, "help": "Ticks in a move."},
    "tick": {**_BY_SYMBOL, "help": "The price step.  [default: read from the data]"},
    "rule": {"help": "both sides move, or the mid.  [default: mid for a fractional k]"},
    "latency": {"default": "0s", "help": "From an origin to its label's start, as in 5ms."},
    "lags": {"default": 50, "help": "Of the seven raw variables."},
    "sets": {
        "metavar": "A,...",
        "help": "raw, expert, both; or with --features-only raw, imbalance, calendar, "
        "transaction, volume.  [default: all]",
    },
}
STUDY: dict[str, dict[str, Any]] = {
    "train_days": {"type": int, "help": "In each fold.  [default: 10]"},
    "test_days": {"type": int, "help": "In each fold.  [default: 5]"},
    "models": {
        "metavar": "A,...",
        "help": "logistic, elastic_net, random_forest, boosted_trees, mlp.  [default: all]",
    },
    "clocks": {
        "metavar": "A,...",
        "help": "For the expert set: calendar, transaction, volume or none.  "
        "[default: transaction]",
    },
    "targets": {"metavar": "A,...", "help": "momentum, duration.  [default: both]"},
    "latencies": {"metavar": "T,...", "help": "To trade at.  [default: 0s,1ms,10ms,100ms,1s,10s]"},
    "model_params": {
        "type": assignments,
        "metavar": "MODEL__NAME=X,...",
        "help": "As in mlp__l1=0.",
    },
    "max_rows": {"type": int, "help": "To train on in a fold.  [default: 100000]"},
}
EXPORT: dict[str, dict[str, Any]] = {
    "horizons": {
        "metavar": "H,...",
        "help": "Of the returns written, as in 5s,10trades,1000shares.",
    },
    "shares_outstanding": {**_BY_SYMBOL, "help": "For the turnover that is written."},
}
TICK_READING: dict[str, dict[str, Any]] = {
    "quotes": {**_FILES, "help": "Tables to take quotes from. May be repeated."},
    "trades": {**_FILES, "help": "Tables to take trades from. May be repeated."},
    "hours": {
        "metavar": "HH:MM-HH:MM,...",
        "help": "Or all.  [default: 09:30-16:00 for US feeds, else all]",
    },
    "timezone": {"help": "The exchange's zone.  [default: New York's, for stamps in UTC]"},
    "lot": {"type": float, "help": "Shares in a unit of quote size.  [default: by layout]"},
    "max_spread": {"type": float, "help": "Clear a venue's wider quote.  [default: 5 for TAQ]"},
    "depth": {"help": "The best quote's size: total over venues, or largest.  [default: total]"},
    "blank_side": {"help": "A quote's blank side is withdrawn, or unchanged."},
    "sale_conditions": {"metavar": "C,...", "help": "Codes to keep, or all."},
    "quote_conditions": {"metavar": "C,...", "help": "Codes to keep, or all."},
    "time_unit": {"help": "Of a time of day that is a number: s, ms, us, ns or hhmmss."},
    **{name: READING[name] for name in _SHARED},
}
