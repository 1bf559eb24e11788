"""Solvers that work from moments, on either device."""

from hpfin.models.components import ColumnSpace, Components
from hpfin.models.moments import Moments, window_totals
from hpfin.models.regression import MODELS, LinearFits, Penalty, regress

__all__ = [
    "MODELS",
    "ColumnSpace",
    "Components",
    "LinearFits",
    "Moments",
    "Penalty",
    "regress",
    "window_totals",
]
