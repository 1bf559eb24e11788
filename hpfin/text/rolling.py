"""SESTM rolled forward: periods of training, validation and test, and a choice in each."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hpfin.errors import InputError, listed, one_of, whole_number
from hpfin.io.dates import DAY
from hpfin.text.timing import Timing
from hpfin.text.topics import (
    SCREENS,
    Counted,
    Floats,
    Positions,
    Screen,
    Topics,
    checked_kappa,
    checked_penalty,
)

CRITERIA = ("spearman", "sharpe", "loss")

_UNITS = {"y": "years", "m": "months", "w": "weeks", "d": "days"}
# In months: the paper's periods, and their shares of a history too short for those.
_USUAL = {"train": (120, 0.4), "validation": (60, 0.2), "test": (12, 0.1)}
_DAYS_A_MONTH = 30.4375
_MOST_CANDIDATES = 1_000


class Period(NamedTuple):
    """Positions in the calendar at which each part starts, and at which the test stops."""

    train: int
    validation: int
    test: int
    stop: int

    def rows(self, timing: Timing) -> tuple[Positions, Positions, Positions]:
        """An article is learned from only if its return is known before the next part starts."""
        labelled, dates = ~np.isnan(timing.returns), timing.dates
        return (
            np.flatnonzero(labelled & (self.train <= dates) & (dates + 1 < self.validation)),
            np.flatnonzero(labelled & (self.validation <= dates) & (dates + 1 < self.test)),
            np.flatnonzero((self.test <= timing.entries) & (timing.entries < self.stop)),
        )


def period_lengths(given: Mapping[str, Any], timing: Timing) -> dict[str, str]:
    """``train``, ``validation`` and ``test``, with any that is None fitted to the history."""
    first, last = _span(timing)
    months = ((last - first).days + 1) / _DAYS_A_MONTH
    whole = months >= sum(usual for usual, _ in _USUAL.values())
    lengths = {}
    for name, (usual, share) in _USUAL.items():
        own = usual if whole else round(months * share)
        fitted = f"{own}m" if own else f"{max(1, round(months * share * _DAYS_A_MONTH))}d"
        lengths[name] = fitted if given[name] is None else str(given[name]).strip().lower()
    return lengths


def periods(lengths: Mapping[str, str], timing: Timing) -> Iterator[Period]:
    """From the first date that has an article with a return, a test period at a time."""
    first, last = _span(timing)
    train, validation, test = (period_length(name, lengths[name]) for name in _USUAL)
    if first + train + validation > last:
        raise InputError(
            f"The articles that have bars run from {first.date()} to {last.date()}, which leaves "
            f"no test after train={lengths['train']} and validation={lengths['validation']}."
        )
    for fold in count():
        ends = [first + _times(test, fold)]
        ends += [
            first + train + _times(test, fold),
            first + train + validation + _times(test, fold),
        ]
        if ends[-1] > last:
            return
        ends.append(first + train + validation + _times(test, fold + 1))
        yield Period(*timing.days.searchsorted([end.value // DAY for end in ends]).tolist())


def period_length(name: str, text: object) -> pd.DateOffset:
    found = re.fullmatch(
        r"\s*([1-9]\d{0,3})\s*([ymwd])(?:ears?|o|onths?|eeks?|ays?)?\s*", str(text).lower()
    )
    if not found or (found[2] == "y" and int(found[1]) > 100):
        raise InputError(f"{name} must be a period such as 10y, 6m, 4w or 30d, not {text!r}.")
    return pd.DateOffset(**{_UNITS[found[2]]: int(found[1])})  # type: ignore[arg-type]


class Choice(NamedTuple):
    words: int
    kappa: float
    penalty: float
    merit: float
    """On the validation part; higher is better."""
    topics: Topics


@dataclass(frozen=True)
class Candidates:
    words: list[int]
    kappa: list[float]
    penalty: list[float]
    screen_by: str

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Candidates":
        found = cls(
            [whole_number("words", own, 1) for own in listed("words", given["words"])],
            list(map(checked_kappa, listed("kappa", given["kappa"]))),
            list(map(checked_penalty, listed("penalty", given["penalty"]))),
            one_of("screen_by", given["screen_by"], SCREENS),
        )
        if len(found.words) * len(found.kappa) * len(found.penalty) > _MOST_CANDIDATES:
            raise InputError(f"There may be {_MOST_CANDIDATES:,} of words x kappa x penalty.")
        return found

    def best(
        self, found: Screen, train: Counted, validation: Counted, judge: Callable[[Floats], float]
    ) -> Choice:
        """The first among ties. The counts are read once, for all the words that any one keeps."""
        kept = {(m, kappa): found.words(kappa, m) for m, kappa in product(self.words, self.kappa)}
        union = np.unique(np.concatenate(list(kept.values())))
        train, validation = train.only(union), validation.only(union)
        choices, refusal = [], None
        for (most, kappa), columns in kept.items():
            try:
                topics = Topics.fit(train, found.ranks, union.searchsorted(columns))
            except InputError as error:
                refusal = refusal or error
                continue
            for penalty in self.penalty:
                merit = judge(topics.score(validation, penalty)[0])
                choices.append(Choice(most, kappa, penalty, merit, Topics(columns, topics.weights)))
        if refusal and not choices:
            raise refusal
        return max(choices, key=lambda own: np.nan_to_num(own.merit, nan=-np.inf))


def _span(timing: Timing) -> tuple[pd.Timestamp, pd.Timestamp]:
    learned = timing.dates[~np.isnan(timing.returns)]
    if not len(learned):
        first, last = (pd.Timestamp(int(day) * DAY).date() for day in timing.days[[0, -1]])
        raise InputError(f"No article has bars around it. The bars run from {first} to {last}.")
    ends = timing.days[[learned.min(), max(learned.max(), timing.entries.max())]]
    return pd.Timestamp(int(ends[0]) * DAY), pd.Timestamp(int(ends[1]) * DAY)


def _times(length: pd.DateOffset, number: int) -> pd.DateOffset:
    """In one step, so that a short month does not pull the later ones forward."""
    return pd.DateOffset(**{unit: size * number for unit, size in length.kwds.items()})
