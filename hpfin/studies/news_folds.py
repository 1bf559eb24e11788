"""The folds of the study of news, one after another."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hpfin.errors import InputError
from hpfin.studies.news_books import Desk
from hpfin.text import SESTM, TermCounter
from hpfin.text.rolling import Candidates, Choice, Period
from hpfin.text.sestm import news_counter
from hpfin.text.topics import Counted, Floats, Positions, Screen, rank_correlation, ranks_of


class Folds:
    """All the articles are counted once. A fold sees only the columns of its training part."""

    def __init__(
        self, desk: Desk, counted: Counted, counter: TermCounter, candidates: Candidates
    ) -> None:
        self._desk, self._counted, self._counter = desk, counted, counter
        self._candidates, self._last = candidates, list[Choice]()
        self.scores = np.full(len(counted.rows), np.nan)
        self.rows: list[dict[str, Any]] = []
        self.words: list[pd.DataFrame] = []
        self.notes: list[str] = []

    def add(self, period: Period, criterion: str) -> None:
        timing, dates, counted = self._desk.timing, self._desk.venue.bars.dates, self._counted
        train, validation, test = period.rows(timing)
        if not len(test):
            return
        try:
            if min(len(train), len(validation)) < 2:
                raise InputError(
                    f"{len(train):,} articles train it, and {len(validation):,} validate it."
                )
            found = Screen.of(
                counted.take(train), timing.returns[train], self._candidates.screen_by
            )
            judge = self._judge(criterion, validation, period)
            choice = self._candidates.best(
                found, counted.take(train), counted.take(validation), judge
            )
        except InputError as error:
            self.notes.append(f"No model for the test from {dates[period.test].date()}: {error}")
            return
        self.scores[test], self._last = (
            choice.topics.score(counted.take(test), choice.penalty)[0],
            [choice],
        )
        self.words.append(choice.topics.table(found, self._counter.terms(choice.topics.columns)))
        ends = (period.train, period.validation, period.test, period.stop - 1)
        names = ("train_start", "validation_start", "test_start", "test_end")
        self.rows.append(
            dict(zip(names, dates[list(ends)], strict=True))
            | {"n_train": len(train), "n_validation": len(validation), "n_test": len(test)}
            | {"words": choice.words, "kappa": choice.kappa, "penalty": choice.penalty}
            | {f"validation_{criterion}": -choice.merit if criterion == "loss" else choice.merit}
        )

    def scored_rows(self) -> Positions:
        if not self.rows:
            raise InputError(" ".join(self.notes[:1]) or "No article falls in a test period.")
        return np.flatnonzero(~np.isnan(self.scores))

    def latest_model(self, device: str) -> SESTM:
        """With a counter of its own words alone."""
        (choice,), words = self._last, self.words[-1]
        counter, columns = self._counter.keeping(choice.topics.columns), choice.topics.columns
        settings: dict[str, Any] = {
            "kappa": choice.kappa,
            "penalty": choice.penalty,
            "device": device,
        }
        model = SESTM(
            choice.words,
            screen_by=self._candidates.screen_by,
            counter=news_counter(counter, device),
            **settings,
        )
        return model.adopt(
            words.assign(column=columns.searchsorted(words["column"])), len(columns), counter
        )

    def _judge(self, criterion: str, rows: Positions, period: Period) -> Callable[[Floats], float]:
        timing = self._desk.timing
        if criterion == "sharpe":  # positions must be closed before the test's first open
            closed = (timing.entries[rows] >= 0) & (timing.entries[rows] + 1 < period.test)
            return lambda scores: self._desk.sharpe(rows[closed], scores[closed])
        ranks = ranks_of(timing.returns[rows])
        if criterion == "loss":
            return lambda scores: -float(np.abs(scores - ranks).mean())
        return partial(rank_correlation, ranks=ranks)
