"""Purged walk-forward folds over numbered dates."""

from dataclasses import dataclass
from itertools import count, pairwise, takewhile

from hpfin.errors import InputError, whole_number


@dataclass(frozen=True)
class Fold:
    """The dates that one model trains on, and those that it scores."""

    train: range
    test: range


@dataclass(frozen=True)
class Schedule:
    """Fold k scores ``step`` dates from s = ``min_train`` + k ``step``.

    It trains on the dates before s - ``purge``: all of them, or the last ``window``.
    """

    min_train: int
    step: int
    purge: int
    window: int | None

    @classmethod
    def of(
        cls,
        horizon: int,
        min_train: object,
        step: object,
        purge: object,
        window: object,
        *,
        sparse: bool = False,
    ) -> "Schedule":
        """Check a user's settings, for labels that span ``horizon`` dates.

        Rows that may be ``sparse`` on the calendar can purge that many in fewer dates of their own.
        """
        leak = " (below the horizon, training labels would overlap the test dates)"
        gap = horizon if purge is None else whole_number("purge", purge, horizon, leak)
        empty = f" (the last {gap} of those dates are purged, and some must be left to train on)"
        return cls(
            whole_number("min_train", min_train, 1)
            if sparse
            else whole_number("min_train", min_train, gap + 1, empty),
            whole_number("step", step, 1),
            gap,
            None if window is None else whole_number("window", window, 1),
        )

    def folds(self, dates: int) -> list[Fold]:
        """The folds that score every date from ``min_train`` on."""
        if dates <= self.min_train:
            raise InputError(
                f"Too few dates for one fold: {dates:,} have features, and min_train="
                f"{self.min_train} needs {self.min_train + 1:,}. Give a longer history, or lower "
                "min_train, lags or shifts."
            )
        return [
            Fold(self._train(start), range(start, min(start + self.step, dates)))
            for start in range(self.min_train, dates, self.step)
        ]

    def validation(self, train: range) -> Fold:
        """A fold within a fold's training dates, which tests on their last fifth."""
        start = train.stop - max(1, len(train) // 5)
        if start - self.purge <= train.start:
            raise InputError(
                f"alpha='auto' holds out a fifth of the training dates and purges {self.purge} "
                f"more, which leaves none of {len(train)}. Raise min_train, or window."
            )
        return Fold(range(train.start, start - self.purge), range(start, train.stop))

    def blocks(self, dates: int, *, validating: bool = False) -> list[range]:
        """The training dates, cut wherever a fold's training, or its validation, starts or stops.

        The starts of folds beyond the data cut too. More data then never moves a cut, so it
        cannot change earlier results, even by rounding.
        """
        trains = [fold.train for fold in self.folds(dates)]
        edges = {0, *(train.stop for train in trains)}
        if validating:
            inner = (self.validation(self._train(s)) for s in count(self.min_train, self.step))
            for fold in takewhile(lambda fold: fold.train.stop < trains[-1].stop, inner):
                edges |= {fold.train.stop, min(fold.test.start, trains[-1].stop)}
        if self.window is None:
            return [range(*ends) for ends in pairwise(sorted(edges))]
        first_start = (trains[0].stop - self.window) % self.step
        edges.update(range(first_start, trains[-1].stop, self.step))
        # A window shorter than the step leaves dates that no fold trains on.
        return [
            range(start, stop)
            for start, stop in pairwise(sorted(edges))
            if start >= trains[0].start and (trains[0].stop - 1 - start) % self.step < self.window
        ]

    def _train(self, start: int) -> range:
        stop = start - self.purge
        return range(0 if self.window is None else max(0, stop - self.window), stop)
