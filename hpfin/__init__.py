"""Fast, exact, leak-proof machine learning on financial data, on the CPU or a CUDA GPU."""

from importlib import import_module
from typing import TYPE_CHECKING

from hpfin.errors import DeviceError, InputError
from hpfin.version import __version__

if TYPE_CHECKING:
    from hpfin.bars import Bars, read_bars, simulate_market
    from hpfin.walkforward import WalkForward, walk_forward

__all__ = [
    "Bars",
    "DeviceError",
    "InputError",
    "WalkForward",
    "__version__",
    "read_bars",
    "simulate_market",
    "walk_forward",
]

# Subjects load on first use, so that a program pays only for those it needs.
_SUBJECT_OF = {
    "Bars": "bars",
    "read_bars": "bars",
    "simulate_market": "bars",
    "WalkForward": "walkforward",
    "walk_forward": "walkforward",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _SUBJECT_OF:
            return getattr(import_module(f"hpfin.{_SUBJECT_OF[name]}"), name)
        if name in ("bars", "models", "validation", "walkforward"):
            return import_module(f"hpfin.{name}")
        raise AttributeError(f"module 'hpfin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
