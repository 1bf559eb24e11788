"""The study's verdict. Accuracy never stands without the profit beside it."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from scipy.special import stdtr

from hpfin.ticks.settings import spell_time
from hpfin.validation import LEVEL


def best_of(scores: pd.DataFrame, column: str) -> dict[str, Any] | None:
    """The figures of the contender, other than the baseline, that is highest in a column."""
    if column not in scores or scores[column][1:].isna().all():
        return None
    return dict(scores[1:].reset_index().iloc[scores[column][1:].argmax()])


def verdict(
    scores: pd.DataFrame, counts: Mapping[str, int], commoner: float, latency: int
) -> list[str]:
    """Picking the best is itself a fit, so each test allows for the number of contenders."""
    tried, lines = len(scores) - 1, []

    def judged(figures: Mapping[str, Any], name: str) -> bool | None:
        mean, error = figures[name], figures[f"{name}_se"]
        if math.isnan(error):
            return None
        t = mean / error if error else math.copysign(math.inf, mean) * bool(mean)
        return bool(tried * 2 * stdtr(counts["days"] - 1, -t) < LEVEL)

    def outcome(significant: bool | None) -> str:
        if significant is None:
            return "One test day cannot show whether that is luck."
        return "That is significant across days." if significant else "Luck could explain that."

    if best := best_of(scores, "accuracy"):
        lines.append(
            f"{_named(best, tried)} calls {best['accuracy']:.1%} of the moves, and the majority "
            f"guess {scores['accuracy'].iloc[0]:.1%}. {outcome(judged(best, 'gain'))} With "
            f"hindsight, always calling the commoner move would score {commoner:.1%}."
        )
        profit = (
            "a significant profit before fees" if judged(best, "net_bps") else "no profit shown"
        )
        delay = f"a latency of {spell_time(latency)}" if latency else "no latency"
        lines.append(
            f"Trading each call across the spread, with {delay}, makes {best['net_bps']:+.2f} "
            f"basis points a trade: {profit}."
        )
    if best := best_of(scores, "r2"):
        lines.append(
            f"For the duration, {_named(best, tried, 'the')} has an out-of-sample R2 of "
            f"{best['r2']:.1%}. {outcome(judged(best, 'r2'))}"
        )
    shared = "The {origins:,} origins of {days:,} test day(s) share {outcomes:,} distinct outcomes."
    return [*lines, shared.format_map(counts)]


def _named(best: Mapping[str, Any], tried: int, article: str = "The") -> str:
    which = f"best of {tried}" if tried > 1 else "model"
    sets = "both sets" if best["set"] == "both" else f"the {best['set']} set"
    return f"{article} {which}, {best['model']} on {sets},"
