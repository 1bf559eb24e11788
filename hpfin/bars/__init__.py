"""Price panels, their log-difference features, and a simulated market."""

from hpfin.bars.check import describe_check
from hpfin.bars.features import Features, forward_labels, logdiff_blocks, logdiff_grid
from hpfin.bars.grid import LAGS, SHIFTS, Grid
from hpfin.bars.joins import Placed, as_of, calendar_positions, place
from hpfin.bars.keyed import Keyed, read_keyed, read_table, read_values
from hpfin.bars.keyed_layout import KNOWN
from hpfin.bars.panel import FIELDS, Bars
from hpfin.bars.reading import read_bars
from hpfin.bars.rows import Rows
from hpfin.bars.simulation import simulate_market
from hpfin.bars.universe import restrict
from hpfin.bars.volatility import trailing_volatility

__all__ = [
    "FIELDS",
    "KNOWN",
    "LAGS",
    "SHIFTS",
    "Bars",
    "Features",
    "Grid",
    "Keyed",
    "Placed",
    "Rows",
    "as_of",
    "calendar_positions",
    "describe_check",
    "forward_labels",
    "logdiff_blocks",
    "logdiff_grid",
    "place",
    "read_bars",
    "read_keyed",
    "read_table",
    "read_values",
    "restrict",
    "simulate_market",
    "trailing_volatility",
]
