"""Time splits, the rank IC, and errors for overlapping data."""

from hpfin.validation.folds import Fold, Schedule
from hpfin.validation.ic import evaluate_dates
from hpfin.validation.significance import MeanTest, overlap_t_test
from hpfin.validation.splitter import PurgedWalkForward

__all__ = ["Fold", "MeanTest", "PurgedWalkForward", "Schedule", "evaluate_dates", "overlap_t_test"]
