"""A run's headline figures, and what a reader must know to trust them."""

import math
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from hpfin.bars import Bars
from hpfin.validation import MeanTest, overlap_t_test
from hpfin.walkforward.settings import Settings

_LEVEL = 0.05
_SUSPICIOUS_IC = 0.15


def summarise(
    bars: Bars, settings: Settings, depth: int, folds: pd.DataFrame, by_date: pd.DataFrame
) -> dict[str, Any]:
    ic = overlap_t_test(by_date["rank_ic"].to_numpy(), settings.horizon)
    spread = overlap_t_test(by_date["spread"].to_numpy(), settings.horizon)
    reasons = by_date["reason"].cat
    missing = np.bincount(reasons.codes + 1, minlength=len(reasons.categories) + 1).tolist()
    return {
        "rank_ic": ic.mean,
        "rank_ic_t": ic.t,
        "rank_ic_p": ic.p,
        "spread": spread.mean,
        "spread_t": spread.t,
        "spread_p": spread.p,
        "verdict": _verdict(ic, spread),
        "notes": _data_notes(bars, depth) + _model_notes(settings, folds, ic),
        "folds": len(folds),
        "scores": int(by_date["symbols"].sum()),
        "scored_dates": len(by_date),
        "dates_with_ic": missing[0],
        "dates_without_ic": {
            reason: count
            for reason, count in zip(reasons.categories, missing[1:], strict=True)
            if count
        },
        "data": deepcopy(bars.check),
    }


def _verdict(ic: MeanTest, spread: MeanTest) -> str:
    """Only returns may support a claim of profit: ranks are predictable even in a fair game."""
    if math.isnan(ic.mean):
        return "There is no rank IC: no date has both labels and scores that differ."
    if math.isnan(spread.p):
        return "There are too few labelled dates, or too little variation, to test the result."
    if spread.p < _LEVEL:
        side = "more" if spread.mean > 0 else "less"
        return f"The top names earned significantly {side} than the bottom names, before costs."
    if ic.p < _LEVEL and ic.mean > 0:
        return "The scores predict ranks, but the spread is not significant: no profit shown."
    return "No significant evidence that the scores predict ranks or returns."


def _data_notes(bars: Bars, depth: int) -> list[str]:
    notes = []
    if short := int((np.diff(bars.offsets) <= depth).sum()):
        notes.append(
            f"Symbols with {depth} bars or fewer lack features and are not scored: {short:,}."
        )
    return notes


def _model_notes(settings: Settings, folds: pd.DataFrame, ic: MeanTest) -> list[str]:
    notes = []
    kept, flat = folds["components"].to_numpy(), folds["nonzero"].to_numpy() == 0
    if kept.min() < settings.components:
        rank = f"{kept.min()}" if kept.min() == kept.max() else f"{kept.min()} to {kept.max()}"
        notes.append(
            f"Kept {rank} components of the {settings.components} asked for: that is the rank of "
            "the training rows."
        )
    if flat.any():
        note = (
            f"{flat.sum():,} of {len(flat):,} folds kept no coefficient, so their scores are "
            "equal: no IC and no position."
        )
        useful = folds["alpha_max"].to_numpy()[flat].min()
        if useful > 0:
            note += f" An alpha below {useful:.3g} keeps one in every fold."
        notes.append(note)
    if ic.mean > _SUSPICIOUS_IC:
        notes.append(
            f"A mean rank IC above {_SUSPICIOUS_IC} is rare in real markets: check the prices for "
            "stale or back-filled values."
        )
    return notes
