"""Each point's nearest centre, and how far the centres can move before that may change."""

import math

from hpfin_kernels.dispatch import Array, CudaDriver, cpu_driver, cuda, namespace, on_cpu, shared


def nearest_centres(squares: Array) -> tuple[Array, Array]:
    """The first of the nearest centres, and how much farther the runner-up is.

    ``squares`` is centres x points, so that neighbouring points fill vector lanes, or a warp.
    """
    xp, points = namespace(squares), squares.shape[1]
    labels, margins = xp.zeros(points, dtype=xp.int64), xp.full(points, math.inf)
    if on_cpu(squares):
        _nearest_cpu(squares, squares[0].copy(), labels, margins)
    else:
        _nearest_cuda.on_threads(points, squares, labels, margins)
    return labels, margins


@shared
def _consider(
    centre: int, square: float, label: int, best: float, second: float
) -> tuple[int, float, float]:
    return centre if square < best else label, min(best, square), min(second, max(best, square))


@shared
def _margin(best: float, second: float) -> float:
    return math.sqrt(max(second, 0.0)) - math.sqrt(max(best, 0.0))


@cpu_driver()
def _nearest_cpu(squares: Array, best: Array, labels: Array, second: Array) -> None:
    for centre in range(1, len(squares)):
        own = squares[centre]
        for at in range(len(own)):
            found = _consider(centre, own[at], labels[at], best[at], second[at])
            labels[at], best[at], second[at] = found
    for at in range(len(best)):
        second[at] = _margin(best[at], second[at])


@CudaDriver
def _nearest_cuda(squares: Array, labels: Array, margins: Array) -> None:
    for point in range(cuda.grid(1), len(labels), cuda.gridsize(1)):
        label, best, second = 0, squares[0, point], math.inf
        for centre in range(1, len(squares)):
            label, best, second = _consider(centre, squares[centre, point], label, best, second)
        labels[point], margins[point] = label, _margin(best, second)
