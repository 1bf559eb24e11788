"""Timestamps of events. Nearly all differ, so the usual spellings are parsed without patterns."""

import re
from contextlib import suppress
from datetime import UTC

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hpfin.errors import InputError
from hpfin.io.dates import DAY, EPOCH_UNITS, NO_DATE, SECOND, Integers, Stamps, parse_clocks
from hpfin.io.layout import cell_kind

CLOCK_UNITS = (*EPOCH_UNITS, "hhmmss")
_NANOSECONDS, _IN_UTC = pa.timestamp("ns"), pa.timestamp("ns", "UTC")
_FIRST_EPOCH, _LAST_EPOCH = 10**18, 41 * 10**17  # 2001 and 2099
_CELLS_LOOKED_AT = 64
_SERIAL_DAYS, _FEW_DAYS = (32_874, 54_789), 400  # 1990 to 2050


def quick_stamps(cells: pa.ChunkedArray) -> Stamps | None:
    """Typed stamps, ISO 8601 or a whole epoch. None leaves the column to ``parse_dates``."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        if pa.types.is_timestamp(cells.type) and cells.type.tz is None:
            return Stamps(_integers(cells.cast(_NANOSECONDS)))
        if pa.types.is_integer(cells.type):
            return _epoch(_integers(cells))
        if pa.types.is_string(cells.type) and (first := _examples(cells)):
            cells = _blank_as_null(cells)
            if first[0].isdecimal():
                return _epoch(_integers(cells))
            if not first[0].endswith(("Z", "+00:00")):
                return Stamps(_integers(cells.cast(_NANOSECONDS)))
            if pc.all(pc.ends_with(cells, "Z" if first[0][-1] == "Z" else "+00:00")).as_py():
                utc = _integers(cells.cast(_IN_UTC))
                return Stamps(utc, utc, UTC)
    return None


def holds_clocks(cells: pa.ChunkedArray) -> bool:
    """Whether a column has times of day alone, rather than moments with their dates."""
    if pa.types.is_time(cells.type) or pa.types.is_duration(cells.type):
        return True
    examples = _examples(cells)
    return 2 * sum(map(_is_clock, examples)) > len(examples)


def parse_times_of_day(cells: pa.ChunkedArray, unit: str | None) -> Integers:
    """In nanoseconds, with ``NO_DATE`` for other cells. ``unit`` is one of ``CLOCK_UNITS``."""
    if pa.types.is_time(cells.type):
        return _integers(cells.cast(pa.time64("ns")))
    if pa.types.is_duration(cells.type):
        return _integers(cells.cast(pa.duration("ns")))
    if not pa.types.is_string(cells.type):
        return _counted(cells.cast(pa.float64(), safe=False).to_numpy(), unit)
    cells = _blank_as_null(cells)
    if any(":" in cell for cell in _examples(cells)):
        with suppress(pa.ArrowInvalid):
            short = pc.equal(pc.find_substring(cells, ":"), 1)
            day = pc.if_else(short, "1970-01-01T0", "1970-01-01T")
            return _integers(pc.binary_join_element_wise(day, cells, "").cast(_NANOSECONDS))
        return parse_clocks(cells.combine_chunks())
    with suppress(pa.ArrowInvalid):
        return _counted(cells.cast(pa.float64()).to_numpy(), unit)
    text = pc.replace_substring(pc.utf8_trim_whitespace(cells), ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(text, r"^\d+(\.\d*)?$"), text, None)
    return _counted(numbers.cast(pa.float64()).to_numpy(), unit)


def _is_clock(cell: str) -> bool:
    if cell_kind(re.sub(r"^0( days |D)", "", cell)) == "clock":
        return True
    if not (number := re.fullmatch(r"(\d+)([.,]\d*)?", cell)):
        return False
    # What is left are epochs from 1990 on, and a date run together with its time.
    count = int(number[1])
    return count < 24e7 or 1e10 <= count < 24e10 or 21e12 <= count < 24e13


def _counted(counts: np.ndarray, unit: str | None) -> Integers:
    """A number is time since midnight, or HHMMSS with any digits after it. The values must show."""
    known = counts >= 0
    values = counts[known]
    if not len(values):
        return np.full(len(counts), NO_DATE)
    most = values.max()
    if unit in (None, "hhmmss"):
        after = next((10**digits for digits in (0, 3, 6) if most < 10 ** (6 + digits)), SECOND)
        packed = np.rint(np.minimum(values * (SECOND // after), 1e15)).astype(np.int64)
        hours, minutes, seconds = packed // 10**13, packed // 10**11 % 100, packed % 10**11
        sound = (hours < 24) & (minutes < 60) & (seconds < 60 * SECOND)
    if unit is None:
        brief = _SERIAL_DAYS[0] < values.min() > most - _FEW_DAYS and most < _SERIAL_DAYS[1]
        if brief and (values % 1).any():
            raise InputError(
                f"a time such as {values[0]:.15g} could count seconds since midnight, or be a "
                "spreadsheet's date. Set time_unit='s' or date_format='excel'."
            )
        # The last event is taken to come after 01:00, which leaves one unit at most.
        counting = next((u for u, size in EPOCH_UNITS.items() if most * size < DAY), "hhmmss")
        plausible = counting != "hhmmss" and most * EPOCH_UNITS[counting] > DAY // 24
        if sound.all() and plausible:
            raise InputError(
                f"a time such as {values[0]:.15g} could count {counting} since midnight, or be "
                f"HHMMSS. Set time_unit='{counting}' or time_unit='hhmmss'."
            )
        unit = counting if plausible else "hhmmss"
    clocks = np.full(len(counts), NO_DATE)
    if unit == "hhmmss":
        clocks[known] = np.where(sound, (hours * 60 + minutes) * 60 * SECOND + seconds, NO_DATE)
    else:
        since = np.rint(np.minimum(values * EPOCH_UNITS[unit], DAY)).astype(np.int64)
        clocks[known] = np.where(since < DAY, since, NO_DATE)
    return clocks


def _epoch(counts: Integers) -> Stamps | None:
    known = counts != NO_DATE
    least, most = int(counts.min(initial=_LAST_EPOCH, where=known)), int(counts.max())
    for size in EPOCH_UNITS.values():
        if _FIRST_EPOCH <= least * size <= most * size < _LAST_EPOCH:
            utc = np.where(known, counts * size, NO_DATE)
            return Stamps(utc, utc, UTC)
    return None


def _examples(cells: pa.ChunkedArray) -> list[str]:
    some = cells.take(np.unique(np.linspace(0, len(cells) - 1, _CELLS_LOOKED_AT).astype(int)))
    if pa.types.is_floating(some.type):
        return [f"{value:f}" for value in some.drop_null().to_pylist() if value == value]
    return [text for cell in some.drop_null().cast(pa.string()) if (text := cell.as_py().strip())]


def _blank_as_null(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    blank = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def _integers(cells: pa.ChunkedArray) -> Integers:
    return np.array(cells.cast(pa.int64()).fill_null(NO_DATE))
