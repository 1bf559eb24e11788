"""The walk-forward's folds as a scikit-learn ``cv``."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hpfin.arrays import Kind, check_order, on_host
from hpfin.errors import InputError, whole_number
from hpfin.validation.folds import Fold, Schedule

Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class PurgedWalkForward:
    """Splits by date, for panels with any number of rows a date, in any order.

    Number the distinct dates from 0. Split k tests ``step`` of them from s = ``min_train`` +
    k ``step``, and trains on those before s - ``purge``: all, or the last ``window``.

    Parameters
    ----------
    horizon
        How many dates a label looks ahead. It has no default, since one too short would leak.
    purge
        ``horizon``, or more.
    dates
        Each row's date. By default they are the ``groups`` of the call, or else the dates in the
        index of X or y. Any such index must agree with them on the rows' order in time.
    label_ends
        For labels of unequal length, the date on which each row's becomes known. A row is then
        trained on only if that is before the first test date. Test rows stay the same.
    """

    horizon: int
    min_train: int = 250
    step: int = 370
    window: int | None = None
    purge: int | None = None
    dates: ArrayLike | None = field(default=None, repr=False, kw_only=True)
    label_ends: ArrayLike | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        self._schedule()

    def split(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Rows, Rows]]:
        """The positions of each split's training rows and test rows."""
        numbers, calendar, folds = self._folds(X, y, groups)
        ends = None if self.label_ends is None else _stamps("label_ends", self.label_ends, numbers)

        def rows(fold: Fold) -> tuple[Rows, Rows]:
            train, test = (
                (numbers >= d.start) & (numbers < d.stop) for d in (fold.train, fold.test)
            )
            if ends is not None:
                try:
                    train &= ends < calendar[fold.test.start]
                except TypeError:
                    raise InputError("label_ends must be of the dates' type and zone.") from None
            return np.flatnonzero(train), np.flatnonzero(test)

        return map(rows, folds)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._folds(X, y, groups)[2])

    def get_metadata_routing(self) -> Any:
        """Asks for ``groups``, where scikit-learn's routing is switched on."""
        from sklearn.model_selection import GroupKFold

        return GroupKFold().get_metadata_routing()

    def _schedule(self) -> Schedule:
        horizon = whole_number("horizon", self.horizon, 0)
        return Schedule.of(horizon, self.min_train, self.step, self.purge, self.window)

    def _folds(self, X: Any, y: Any, groups: Any) -> tuple[Rows, pd.Index, list[Fold]]:
        indexes = {"the index of X": _index_dates(X), "the index of y": _index_dates(y)}
        sources = {"dates": self.dates, "groups": groups, **indexes}
        source = next((name for name, values in sources.items() if values is not None), None)
        if source is None:
            raise InputError(
                "The rows' dates are unknown. Give dates= to the splitter, groups= to the call, or "
                "X or y with one level of dates in its index. Some tools, such as LassoCV and "
                "RFECV, drop the index: give them a splitter with dates=."
            )
        given, rows = sources[source], X if X is not None else y
        numbers, calendar = _stamps("dates", given, rows).factorize(sort=True)
        if (numbers < 0).any():
            raise InputError(f"The date of row {numbers.argmin()} is missing.")
        for name, index in indexes.items():
            if name != source and index is not None and _contradicts(index, numbers):
                raise InputError(
                    f"The rows' order in time differs between {source} and {name}, so a split "
                    "would train on the future. Give each row's own date, in the rows' order."
                )
        for name, values in ((source, given), ("label_ends", self.label_ends)):
            check_order(name, values, "y" if X is None else "X", rows)
        if len(calendar) <= self.min_train:
            raise InputError(
                f"The rows have {len(calendar):,} dates, too few for min_train={self.min_train}."
            )
        return numbers, pd.Index(calendar), self._schedule().folds(len(calendar))


def _index_dates(data: Any) -> pd.Index | None:
    if not isinstance(data, pd.DataFrame | pd.Series):
        return None
    index = data.index
    levels = index.levels if isinstance(index, pd.MultiIndex) else [index]
    timed = [
        position
        for position, level in enumerate(levels)
        if level.inferred_type in ("datetime64", "datetime", "date", "period")
        or str(level.name).lower() == "date"
    ]
    return index.get_level_values(timed[0]) if len(timed) == 1 else None


def _contradicts(index: pd.Index, numbers: Rows) -> bool:
    """Whether a row is earlier than another by one, and later by the other. Either may be finer."""
    with suppress(InputError):  # an index that cannot be read as dates says nothing
        own = _stamps("dates", index, numbers).factorize(sort=True)[0]
        latest = np.full(numbers.max() + 2, -1)
        np.maximum.at(latest, numbers + 1, own)
        return bool(((own >= 0) & (own < np.maximum.accumulate(latest)[numbers])).any())
    return False


def _stamps(name: str, values: Any, rows: Any) -> pd.Index:
    """Values that sort in order of time, one for each of ``rows``."""
    values = values if Kind.of(values).library == "numpy" else on_host(values)
    if np.ndim(values) != 1 or isinstance(values, pd.MultiIndex):
        raise InputError(f"{name} must be one date for each row.")
    stamps: pd.Index = pd.Index(values)
    if isinstance(stamps, pd.CategoricalIndex):  # which would sort by its categories' order
        stamps = pd.Index(np.asarray(stamps))
    count = len(stamps) if rows is None else rows.shape[0] if hasattr(rows, "shape") else len(rows)
    if len(stamps) != count:
        raise InputError(f"There are {len(stamps):,} {name}, but {count:,} rows.")
    if not pd.api.types.is_string_dtype(stamps.dtype):
        return stamps
    try:
        return pd.DatetimeIndex(pd.to_datetime(stamps, format="ISO8601"))
    except ValueError:
        raise InputError(
            f"{name} must be dates, numbers, or text such as 2020-01-31, not {stamps[0]!r}. "
            "Convert them with pandas.to_datetime."
        ) from None
