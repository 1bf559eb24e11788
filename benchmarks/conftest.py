"""Each benchmark checks that both sides agree, and reports a ratio. None fails for being slow."""

import time
from functools import partial
from operator import itemgetter

import pytest

from hpfin.device import cuda_problem

_LINES = []


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and (problem := cuda_problem()):
        pytest.skip(problem)


def timed(function, rounds=1):
    """The best time of a peer, and its result."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def fastest(function, choices, rounds=1):
    """The best time of a peer over some settings, and that one's result."""
    return min((timed(partial(function, choice), rounds) for choice in choices), key=itemgetter(0))


def on_card(function):
    """Launches return at once, so a timing must wait for the card."""
    import cupy

    def run():
        result = function()
        cupy.cuda.Device().synchronize()
        return result

    return run


@pytest.fixture
def measure(benchmark):
    """Time hpfin, once warm: its best time, and its result."""

    def run(function, rounds):
        result = benchmark.pedantic(function, rounds=rounds, warmup_rounds=1)
        return benchmark.stats.stats.min, result

    return run


@pytest.fixture
def report(request, benchmark):
    def record(what, value, target=""):
        benchmark.extra_info[what] = value
        goal = f" (target: {target})" if target else ""
        _LINES.append(f"{request.node.name}: {what}: {value:,.{0 if value >= 100 else 3}f}{goal}")

    return record


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("against peers")
    for line in _LINES:
        terminalreporter.line(line)
