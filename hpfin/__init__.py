"""Fast, exact, leak-proof machine learning on financial data, on the CPU or a CUDA GPU."""

from typing import TYPE_CHECKING

from hpfin.errors import DeviceError, InputError
from hpfin.lazy import loader
from hpfin.version import __version__

if TYPE_CHECKING:
    from hpfin import report as report
    from hpfin import text as text
    from hpfin import ticks as ticks
    from hpfin.bars import (
        Bars,
        Features,
        forward_labels,
        logdiff_blocks,
        logdiff_grid,
        read_bars,
        read_table,
        simulate_market,
    )
    from hpfin.portfolio import Backtest, Evaluation, backtest, evaluate
    from hpfin.studies.news import NewsStudy, trade_news
    from hpfin.studies.sweeps import Sweep, sweep
    from hpfin.walkforward import Model, Ranks, WalkForward, score, walk_forward
else:
    _HOMES = {
        "bars": "Bars Features forward_labels logdiff_blocks logdiff_grid read_bars read_table "
        "simulate_market",
        "portfolio": "Backtest Evaluation backtest evaluate",
        "studies.news": "NewsStudy trade_news",
        "studies.sweeps": "Sweep sweep",
        "walkforward": "Model Ranks WalkForward score walk_forward",
    }
    _PACKAGES = (
        "bars",
        "cluster",
        "models",
        "portfolio",
        "report",
        "text",
        "ticks",
        "validation",
        "walkforward",
    )
    __getattr__ = loader(
        __name__,
        {name: home for home, names in _HOMES.items() for name in names.split()}
        | {name: name for name in _PACKAGES},
    )

__all__ = [
    "Backtest",
    "Bars",
    "DeviceError",
    "Evaluation",
    "Features",
    "InputError",
    "Model",
    "NewsStudy",
    "Ranks",
    "Sweep",
    "WalkForward",
    "__version__",
    "backtest",
    "evaluate",
    "forward_labels",
    "logdiff_blocks",
    "logdiff_grid",
    "read_bars",
    "read_table",
    "score",
    "simulate_market",
    "sweep",
    "trade_news",
    "walk_forward",
]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
