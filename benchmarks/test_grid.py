"""From a loaded ``Bars`` to the materialised grid."""

import numpy as np
import pytest

import hpfin
from benchmarks.conftest import on_card, timed
from benchmarks.peers import DEPTH, polars_grid, polars_grid_unwindowed
from hpfin.bars import LAGS, SHIFTS
from hpfin.bars.grid import Grid
from hpfin.device import choose_device
from hpfin_kernels.grid_rows import grid_rows


def test_grid_of_100_by_2520(measure, report):
    polars = pytest.importorskip("polars")
    bars = hpfin.simulate_market(100, 2520, ragged=0, missing=0)
    frame = polars.from_pandas(bars.to_frame())
    seconds, grid = measure(lambda: hpfin.logdiff_grid(bars, device="cpu"), rounds=5)
    peer, theirs = timed(lambda: polars_grid(frame), 2)
    np.testing.assert_allclose(grid.values[::100], theirs[DEPTH:2520].to_numpy(), atol=1e-14)
    assert list(grid.columns) == theirs.columns
    shape = grid.values.shape
    del grid, theirs

    report("seconds", seconds)
    report("times as fast as Polars", peer / seconds, "20 or more")
    unwindowed = timed(lambda: polars_grid_unwindowed(frame).height, 2)[0]
    report("times as fast as Polars without windows", unwindowed / seconds)
    report("time / one thread's fill", seconds / timed(lambda: np.ones(shape).size, 3)[0])


@pytest.mark.cuda
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_grid_on_the_card(measure, report, dtype):
    """A copy reads and writes each byte, so its bandwidth counts them twice."""
    bars, card = hpfin.simulate_market(200, 2520, ragged=0, missing=0), choose_device("cuda")
    whole, grid = timed(on_card(lambda: hpfin.logdiff_grid(bars, dtype, output="cupy").values), 3)
    first = next(hpfin.logdiff_blocks(bars, dtype=dtype, device="cpu")).values
    np.testing.assert_allclose(grid[: len(first)].get(), first, atol=1e-7)

    with card.active():
        xp, shape = card.xp, Grid.of(bars.fields, LAGS, SHIFTS)
        logs = card.put(np.log(np.stack([bars.prices[name] for name in shape.fields], axis=1)))
        rows = card.put((np.arange(DEPTH, 2520)[:, None] + bars.offsets[:-1]).ravel())
        reach, out = card.put(shape.reach), xp.empty_like(grid)
        seconds, _ = measure(on_card(lambda: grid_rows(logs, reach, rows, out)), rounds=10)
        assert xp.allclose(out[::97], grid[::97], atol=1e-7)
        copy = timed(on_card(lambda: xp.copyto(out, grid)), 10)[0]
    report("GB written a second", grid.nbytes / seconds / 1e9)
    report("share of the copy bandwidth", copy / 2 / seconds, "0.7 or more on an H100")
    report("seconds from host bars", whole)
