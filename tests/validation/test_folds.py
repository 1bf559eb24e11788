import numpy as np
import pytest

from hpfin.validation import Schedule


def test_the_default_folds():
    folds = Schedule.of(20, 250, 370, None, None).folds(1000)
    assert [fold.train for fold in folds] == [range(230), range(600), range(970)]
    assert [fold.test for fold in folds] == [range(250, 620), range(620, 990), range(990, 1000)]


@pytest.mark.parametrize("seed", range(100))
def test_no_training_label_reaches_a_test_date_and_blocks_tile_the_training_sets(seed):
    horizon, extra, lead, step, window, more = np.random.default_rng(seed).integers(1, 30, 6)
    min_train, window = horizon + extra + lead, window if seed % 3 else None
    schedule, dates = Schedule.of(horizon, min_train, step, None, window), min_train + 3 * more
    folds, blocks = schedule.folds(dates), schedule.blocks(dates)
    assert [date for fold in folds for date in fold.test] == list(range(min_train, dates))
    for fold in folds:
        assert fold.train[-1] + horizon < fold.test[0]
        assert [d for block in blocks if block.start in fold.train for d in block] == list(
            fold.train
        )
    purged = Schedule.of(horizon, min_train, step, horizon + extra, window).folds(dates)
    assert [fold.test for fold in purged] == [fold.test for fold in folds]
    assert schedule.blocks(dates + 100)[: len(blocks)] == blocks
