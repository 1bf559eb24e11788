"""Does this installation work? Each kernel runs on the device, against the CPU's result."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hpfin.device import Device, choose_device
from hpfin.studies.doctor_samples import MatrixSample, PanelSample, TextSample, TickSample
from hpfin_kernels.dispatch import Array

TOLERANCE = 1e-9
# A solver stops at a duality gap, which bounds the square of its error; and float32 is rounded.
_LOOSER = 1e-6


@dataclass(frozen=True)
class KernelCheck:
    name: str
    difference: float
    """The largest difference from the CPU's result, as a share of its largest value."""
    seconds: float
    """Including any compiling."""
    error: str | None = None
    tolerance: float = TOLERANCE

    @property
    def passed(self) -> bool:
        return self.difference <= self.tolerance


def check_kernels(device: Device) -> Iterator[KernelCheck]:
    """On the CPU itself, this shows that each kernel compiles, runs and repeats its result."""
    cpu = choose_device("cpu")
    references = _checks(cpu)
    for name, check in _checks(device).items():
        start = time.perf_counter()
        try:
            result = _on_host(device, check)
            seconds, expected = time.perf_counter() - start, _on_host(cpu, references[name])
            difference = np.abs(result - expected).max() / np.abs(expected).max()
            inexact = name.startswith(("Lasso", "logistic")) or name.endswith("float32")
            tolerance = _LOOSER if inexact else TOLERANCE
            yield KernelCheck(name, float(difference), seconds, tolerance=tolerance)
        except Exception as error:  # whatever it is, reporting it is the purpose
            detail = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            yield KernelCheck(name, np.nan, time.perf_counter() - start, detail)


def _checks(device: Device) -> dict[str, Callable[[], Array]]:
    samples = (own(device) for own in (PanelSample, MatrixSample, TickSample, TextSample))
    return {name: check for sample in samples for name, check in sample.checks().items()}


def _on_host(device: Device, check: Callable[[], Array]) -> NDArray[np.float64]:
    with device.active():
        return device.get(check()).astype(np.float64)
