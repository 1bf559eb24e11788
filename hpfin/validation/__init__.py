"""Time splits, the rank IC, and errors for overlapping data."""

from hpfin.validation.deflation import deflate
from hpfin.validation.folds import Fold, Schedule
from hpfin.validation.ic import evaluate_dates
from hpfin.validation.significance import (
    LEVEL,
    MeanTest,
    overlap,
    overlap_t_test,
    spacing,
    suspicion,
    verdict,
)
from hpfin.validation.splitter import PurgedWalkForward

__all__ = [
    "LEVEL",
    "Fold",
    "MeanTest",
    "PurgedWalkForward",
    "Schedule",
    "deflate",
    "evaluate_dates",
    "overlap",
    "overlap_t_test",
    "spacing",
    "suspicion",
    "verdict",
]
