"""Fast, exact, leak-proof machine learning on financial data, on the CPU or a CUDA GPU."""

from typing import TYPE_CHECKING

from hpfin.errors import DeviceError, InputError
from hpfin.lazy import loader
from hpfin.version import __version__

if TYPE_CHECKING:
    from hpfin.bars import (
        Bars,
        Features,
        forward_labels,
        logdiff_blocks,
        logdiff_grid,
        read_bars,
        simulate_market,
    )
    from hpfin.walkforward import WalkForward, walk_forward
else:
    __getattr__ = loader(
        __name__,
        {
            **{name: name for name in ("bars", "cluster", "models", "validation", "walkforward")},
            "Bars": "bars",
            "Features": "bars",
            "forward_labels": "bars",
            "logdiff_blocks": "bars",
            "logdiff_grid": "bars",
            "read_bars": "bars",
            "simulate_market": "bars",
            "WalkForward": "walkforward",
            "walk_forward": "walkforward",
        },
    )

__all__ = [
    "Bars",
    "DeviceError",
    "Features",
    "InputError",
    "WalkForward",
    "__version__",
    "forward_labels",
    "logdiff_blocks",
    "logdiff_grid",
    "read_bars",
    "simulate_market",
    "walk_forward",
]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
