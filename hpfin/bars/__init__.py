"""Price panels, their log-difference features, and a simulated market."""

from hpfin.bars.check import describe_check
from hpfin.bars.features import Features, forward_labels, logdiff_blocks, logdiff_grid
from hpfin.bars.grid import LAGS, SHIFTS, Grid
from hpfin.bars.panel import FIELDS, Bars
from hpfin.bars.reading import read_bars
from hpfin.bars.rows import Rows
from hpfin.bars.simulation import simulate_market
from hpfin.bars.universe import restrict

__all__ = [
    "FIELDS",
    "LAGS",
    "SHIFTS",
    "Bars",
    "Features",
    "Grid",
    "Rows",
    "describe_check",
    "forward_labels",
    "logdiff_blocks",
    "logdiff_grid",
    "read_bars",
    "restrict",
    "simulate_market",
]
