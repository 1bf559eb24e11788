"""Runs: the consecutive bars that one symbol has within a block of dates."""

from hpfin_kernels.dispatch import Array, CudaDriver, cpu_driver, cuda, namespace, on_cpu, shared


def find_runs(date_ids: Array, spans: Array, first_date: int, stop_date: int) -> Array:
    """Narrow each span of bars, a row ``(first, stop)``, to a range of dates. Some end up empty."""
    runs = namespace(spans).empty_like(spans)
    args = (date_ids, spans, first_date, stop_date, runs)
    if on_cpu(spans):
        _runs_cpu(*args)
    else:
        _runs_cuda.on_threads(len(spans), *args)
    return runs


@shared
def _first_bar_from(date_ids: Array, first: int, stop: int, date: int) -> int:
    # A symbol has at most one bar a date, which leaves only its gaps to search.
    low = max(first, min(stop, stop - 1 - (date_ids[stop - 1] - date)))
    high = min(stop, max(first, first + (date - date_ids[first])))
    while low < high:
        middle = (low + high) >> 1
        if date_ids[middle] < date:
            low = middle + 1
        else:
            high = middle
    return int(low)


@cpu_driver()
def _runs_cpu(date_ids: Array, spans: Array, first_date: int, stop_date: int, runs: Array) -> None:
    for span in range(len(spans)):
        runs[span, 0] = _first_bar_from(date_ids, spans[span, 0], spans[span, 1], first_date)
        runs[span, 1] = _first_bar_from(date_ids, spans[span, 0], spans[span, 1], stop_date)


@CudaDriver
def _runs_cuda(date_ids: Array, spans: Array, first_date: int, stop_date: int, runs: Array) -> None:
    for span in range(cuda.grid(1), len(spans), cuda.gridsize(1)):
        runs[span, 0] = _first_bar_from(date_ids, spans[span, 0], spans[span, 1], first_date)
        runs[span, 1] = _first_bar_from(date_ids, spans[span, 0], spans[span, 1], stop_date)
