"""Price panels, their log-difference features, and a simulated market."""

from hpfin.bars.grid import LAGS, SHIFTS, Grid
from hpfin.bars.panel import FIELDS, Bars
from hpfin.bars.reading import read_bars
from hpfin.bars.simulation import simulate_market

__all__ = ["FIELDS", "LAGS", "SHIFTS", "Bars", "Grid", "read_bars", "simulate_market"]
