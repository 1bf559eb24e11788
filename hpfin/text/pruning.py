"""Which terms keep their columns."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.errors import InputError, one_of, real_number, whole_number
from hpfin.text.counting import Tally
from hpfin.text.statistics import chi_square, mutual_information

_AGAINST_A_LABEL = {"chi_square": chi_square, "mutual_information": mutual_information}


@dataclass(frozen=True)
class Pruning:
    """The settings of ``TermCounter`` of the same names, checked."""

    min_df: float
    max_df: float
    percentiles: tuple[float, float]
    min_length: int
    max_length: int | None
    max_features: int | None
    score: Callable[[Any, Any], NDArray[np.float64]] | None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Pruning":
        low, high = (
            real_number("percentiles", end, 0, 100)
            for end in pair("percentiles", given["percentiles"])
        )
        max_length, max_features = (
            None if given[name] is None else whole_number(name, given[name], 1)
            for name in ("max_length", "max_features")
        )
        by = one_of("select_by", given["select_by"], ("count", *_AGAINST_A_LABEL))
        if by != "count" and max_features is None:
            raise InputError(f"select_by={by!r} needs max_features: how many terms to keep.")
        min_df, max_df = (_documents(name, given[name]) for name in ("min_df", "max_df"))
        min_length = whole_number("min_length", given["min_length"], 1)
        score = _AGAINST_A_LABEL.get(by)
        return cls(min_df, max_df, (low, high), min_length, max_length, max_features, score)

    def columns(self, tally: Tally, matrix: Any, y: Any) -> NDArray[np.int64]:
        """In order. Only a ``score`` needs the matrix and its labels."""
        counts, documents = tally.totals.T
        least, most = (
            end if isinstance(end, int) else end * tally.documents
            for end in (self.min_df, self.max_df)
        )
        kept = (least <= documents) & (documents <= most)
        if self.percentiles != (0, 100):
            low, high = np.percentile(counts, self.percentiles)
            kept &= (low <= counts) & (counts <= high)
        if self.min_length > 1 or self.max_length:
            lengths = pc.utf8_length(tally.vocabulary.words).to_numpy()
            fits = (self.min_length <= lengths) & (lengths <= (self.max_length or np.inf))
            kept &= np.append(fits, True)[tally.vocabulary.grams()].all(axis=1)
        columns = np.flatnonzero(kept)
        if not len(columns):
            raise InputError(
                f"None of the {len(kept):,} terms is left after pruning. Lower min_df or "
                "min_length, or raise max_df or max_length."
            )
        if self.max_features is None or len(columns) <= self.max_features:
            return columns
        scores = self.score(matrix[:, columns], y) if self.score else counts[columns]
        return np.sort(columns[np.argsort(-scores, kind="stable")[: self.max_features]])


def pair(name: str, given: Any) -> tuple[Any, Any]:
    try:
        low, high = given
        if low <= high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be a pair (least, most), not {given!r}.")


def _documents(name: str, given: object) -> float:
    if isinstance(given, Integral):
        return whole_number(name, given, 0)
    return real_number(f"{name}, as a share of the documents,", given, 0, 1)
