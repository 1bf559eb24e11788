"""Which of a date's numbers is the day. The column must show it; it is never guessed."""

import numpy as np
from numpy.typing import NDArray

from hpfin.errors import InputError

Parts = dict[str, NDArray[np.int64]]


def settle_order(day_first: Parts, example: str, other_days: NDArray[np.int64]) -> Parts:
    """The parts of dates such as 03/04/2020, given as if the day came first.

    ``other_days`` are the days of the month of the column's dates in unambiguous spellings.
    """
    first, second, year = day_first["day"], day_first["month"], day_first["year"]
    mark = next(mark for mark in "/.-" if mark in example)
    year_code = "%Y" if year.max() > 99 else "%y"
    remedy = " or ".join(
        f"date_format='{mark.join((*order, year_code))}'" for order in (("%d", "%m"), ("%m", "%d"))
    )
    if len(other_days) and other_days.max() <= 12 and np.maximum(first, second).min() > 12:
        raise InputError(
            f"days up to the 12th are dates, and later ones such as {example!r} are text. A "
            "spreadsheet has swapped the day and month of the former. Use the original file."
        )
    if first.max() > 12 and second.max() > 12:
        raise InputError(
            f"some dates have the day first and others the month. Mend them, or set {remedy}."
        )
    if first.max() <= 12 and second.max() <= 12 and (first != second).any():
        raise InputError(
            f"dates such as {example!r} could have the day or the month first. Set {remedy}."
        )
    # Read the wrong way round, the days of a month would span 30 years.
    if 0 < year.min() <= year.max() <= 31 and second.max() <= 12 and np.ptp(first) < np.ptp(year):
        raise InputError(
            f"dates such as {example!r} could have the year first. Set "
            f"date_format='{mark.join(('%y', '%m', '%d'))}', {remedy}."
        )
    return day_first if first.max() > 12 else day_first | {"day": second, "month": first}
