"""Trades and quotes: reading and cleaning, labels, features, and the study of the next move."""

from hpfin.ticks.check import check_notes, describe_check
from hpfin.ticks.collection import Ticks
from hpfin.ticks.comparison import Study, study
from hpfin.ticks.export import write_features
from hpfin.ticks.labels import forward_returns, momentum
from hpfin.ticks.predictors import features
from hpfin.ticks.reading import read_ticks
from hpfin.ticks.simulation import simulate_ticks, simulated_frames

__all__ = [
    "Study",
    "Ticks",
    "check_notes",
    "describe_check",
    "features",
    "forward_returns",
    "momentum",
    "read_ticks",
    "simulate_ticks",
    "simulated_frames",
    "study",
    "write_features",
]
