"""Each point's nearest centre, and how far the centres can move before that may change."""

import math

from hpfin_kernels.dispatch import Array, CudaDriver, cpu_driver, cuda, namespace, on_cpu, shared


def nearest_centres(points: Array, norms: Array, centres: Array) -> tuple[Array, Array]:
    """The first of the nearest centres, and how much farther the runner-up is.

    ``norms`` are the points' squared lengths.
    """
    xp = namespace(points)
    labels, margins = xp.empty(len(points), dtype=xp.int64), xp.empty(len(points))
    args = (points @ centres.T, norms, (centres * centres).sum(axis=1), labels, margins)
    if on_cpu(points):
        _nearest_cpu(*args)
    else:
        _nearest_cuda.on_threads(len(points), *args)
    return labels, margins


@shared
def _two_nearest(products: Array, norm: float, centre_norms: Array) -> tuple[int, float]:
    label, best, second = 0, math.inf, math.inf
    for centre in range(len(products)):
        square = centre_norms[centre] - 2 * products[centre]
        label = centre if square < best else label
        best, second = min(best, square), min(second, max(best, square))
    return label, math.sqrt(max(second + norm, 0.0)) - math.sqrt(max(best + norm, 0.0))


@cpu_driver()
def _nearest_cpu(
    products: Array, norms: Array, centre_norms: Array, labels: Array, margins: Array
) -> None:
    for point in range(len(products)):
        labels[point], margins[point] = _two_nearest(products[point], norms[point], centre_norms)


@CudaDriver
def _nearest_cuda(
    products: Array, norms: Array, centre_norms: Array, labels: Array, margins: Array
) -> None:
    for point in range(cuda.grid(1), len(products), cuda.gridsize(1)):
        labels[point], margins[point] = _two_nearest(products[point], norms[point], centre_norms)
