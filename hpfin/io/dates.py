"""Cells to dates and times."""

from dataclasses import dataclass
from datetime import date, timedelta, timezone, tzinfo
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hpfin.errors import InputError
from hpfin.io.date_order import settle_order
from hpfin.io.numbers import tidy

NO_DATE = np.iinfo(np.int64).min
"""NaT, as an integer."""
SECOND = 10**9
DAY = 86_400 * SECOND

Integers = NDArray[np.int64]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# German, French and Spanish, where they differ from English by more than an accent
_FOREIGN_MONTHS = {"jan": "ene", "feb": "fev", "mar": "mrz", "apr": "avr|abr", "may": "mai"}
_FOREIGN_MONTHS |= {"jun": "juin", "jul": "juil", "aug": "aou|ago", "oct": "okt", "dec": "dez|dic"}
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_SECONDS = r"(?::(?P<second>\d\d)(?:[.,](?P<part>\d{1,9}))?)?"
_CLOCK = rf"(?P<hour>\d\d?):(?P<minute>\d\d){_SECONDS} ?(?P<half>[ap]m)?"
_BARE_CLOCK = r"(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)?(?P<part>\d{3})?(?P<half>)"
_ZONE = r" ?(?P<utc>z|utc|gmt|est|edt)?(?:(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?"
_TIME = rf"(?:,?[ td]+{_CLOCK}{_ZONE})?$"
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_SPELLINGS = (
    rf"^(?P<year>\d{{4}})[-/.年] ?(?P<month>\d\d?|{_MONTH})(?:[-/.月] ?{_DAY}[日.]?|月)?{_TIME}",
    rf"^(?P<year>\d{{4}})(?P<month>\d\d)(?P<day>\d\d){_TIME}",
    rf"^(?P<year>\d{{4}})(?P<month>\d\d)(?P<day>\d\d)[ t]{_BARE_CLOCK}{_ZONE}$",
    rf"{_WEEKDAY}{_DAY}[-/. ]*(?P<month>{_MONTH})[-/., ]*{_YEAR}{_TIME}",
    rf"{_WEEKDAY}(?P<month>{_MONTH})[-/. ]*{_DAY}[-/., ]+{_YEAR}{_TIME}",
    rf"{_WEEKDAY}(?P<month>{_MONTH}) +{_DAY} {_CLOCK}{_ZONE} (?P<year>\d{{4}})$",
)
_EITHER_ORDER = rf"{_WEEKDAY}(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}{_TIME}"
_DIGITS_ONLY = rf"^(?P<year>\d{{4}})(?P<month>\d\d)(?:(?P<day>\d\d)(?:{_BARE_CLOCK})?)?$"
EPOCH_UNITS = {"s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
_SERIAL_1970 = 25_569
_YEAR_2100 = 47_482 * DAY


@dataclass(frozen=True)
class Stamps:
    """Moments in nanoseconds since 1970, with ``NO_DATE`` where there is none."""

    wall: Integers
    """As the local clock read."""
    utc: Integers | None = None
    """Known only where the source has a zone or an offset."""
    zone: tzinfo | None = None
    some_utc: Integers | None = None
    """In place of ``utc``, where there is no one zone: of those that have any."""

    @classmethod
    def of(cls, index: pd.DatetimeIndex) -> "Stamps":
        index = index.as_unit("ns")
        wall = index.tz_localize(None).to_numpy().view(np.int64)
        if index.tz is None:
            return cls(wall)
        return cls(wall, index.tz_convert(None).to_numpy().view(np.int64), index.tz)

    def take(self, rows: NDArray[np.integer[Any]]) -> "Stamps":
        utc, some = (None if own is None else own[rows] for own in (self.utc, self.some_utc))
        return Stamps(self.wall[rows], utc, self.zone, some)

    def in_zone(self, zone: tzinfo) -> "Stamps":
        """The same moments on another clock. Those without a zone are taken to be local already.

        So are midnights: they stand for whole days, whatever zone a vendor wrote after them.
        """
        if self.utc is None or not (self.wall[self.wall != NO_DATE] % DAY).any():
            return self
        return Stamps.of(
            pd.DatetimeIndex(self.utc.view("datetime64[ns]"), tz="UTC").tz_convert(zone)
        )


def spell(moment: object) -> str:
    """A timestamp for people: a day has no time."""
    return str(moment).removesuffix(" 00:00:00")


def parse_dates(cells: pa.Array, date_format: str | None) -> Stamps:
    """Typed dates, numbers or text. Cells that are no date become ``NO_DATE``."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        index = pd.DatetimeIndex(cells.to_pandas(date_as_object=False))
        return Stamps.of(pd.DatetimeIndex(index.where((index.year > 1677) & (index.year < 2262))))
    if pa.types.is_floating(cells.type):  # written out in full: Arrow would use an exponent
        cells = pc.cast(
            pc.if_else(pc.is_finite(cells), cells, None), pa.decimal128(38, 9), safe=False
        )
    text = tidy(cells)
    if date_format is not None and date_format not in (*EPOCH_UNITS, "excel"):
        return _by_format(pc.utf8_trim_whitespace(pc.cast(cells, pa.string())), date_format)
    if rounded := pc.filter(text, pc.match_substring_regex(text, r"^\d[.,]\d{1,8}e\+?\d+$")):
        raise InputError(
            f"{rounded[0].as_py()!r} is a timestamp that a spreadsheet has rounded. Use the "
            "original file."
        )
    # A spreadsheet may have set off the thousands of 20240131.
    grouped = pc.match_substring_regex(text, r"^\d{1,3}([,. ]\d{3}){2,}$")
    text = pc.if_else(grouped, pc.replace_substring_regex(text, r"\D", ""), text)
    numeric = _mask(pc.match_substring_regex(text, r"^-?\d+([.,]\d+)?$"))
    if 2 * numeric.sum() > _mask(pc.match_substring_regex(text, r"\d")).sum():
        return _from_numbers(pc.if_else(numeric, text, None), date_format)

    if pc.any(pc.match_substring_regex(text, r"\pL{3}")).as_py():
        text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFD"), r"\pM", "")
        for month, pattern in _FOREIGN_MONTHS.items():
            text = pc.replace_substring_regex(text, rf"([^\pL])(?:{pattern})\pL*", rf"\1{month}")
    wall, offset = np.full(len(text), NO_DATE), np.full(len(text), NO_DATE)
    for spelling in (*_SPELLINGS, _EITHER_ORDER):
        left = np.flatnonzero(wall == NO_DATE)
        found, parts = _extract(text.take(left), spelling)
        if len(found):
            if spelling is _EITHER_ORDER:
                days = pd.DatetimeIndex(wall[wall != NO_DATE].view("datetime64[ns]")).day
                parts = settle_order(parts, text[left[found[0]]].as_py(), days.to_numpy())
            wall[left[found]], offset[left[found]] = _assemble(parts), parts["offset"]
    return _with_offsets(wall, offset)


def parse_clocks(cells: pa.Array) -> Integers:
    """Times of day in nanoseconds, from 9:30, 930, 93000, a duration or a share of a day."""
    if pa.types.is_duration(cells.type):
        return np.asarray(pc.cast(cells, pa.duration("ns")).view(pa.int64()).fill_null(NO_DATE))
    text, clocks = tidy(cells), np.full(len(cells), NO_DATE)
    shares = np.flatnonzero(_mask(pc.match_substring_regex(text, r"^0\.\d+$")))
    clocks[shares] = (
        np.round(np.asarray(pc.cast(text.take(shares), pa.float64())) * 86_400) * SECOND
    )
    bare = pc.if_else(pc.utf8_is_digit(text), text, None)
    digits = pc.max(pc.utf8_length(bare)).as_py() or 0
    bare = pc.utf8_lpad(bare, 4 if digits <= 4 else 6 if digits <= 6 else 9, "0")
    for source, pattern in ((text, f"(?:0 days |0d)?{_CLOCK}"), (bare, _BARE_CLOCK)):
        found, parts = _extract(source, f"^{pattern}$")
        clocks[found] = parts["clock"]
    return clocks


def _mask(truths: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(truths.fill_null(False))


def _extract(text: pa.Array, pattern: str) -> tuple[Integers, dict[str, Integers]]:
    """Which cells match, and their year, month, day, clock and offset."""
    matches = pc.extract_regex(text, pattern)
    found = np.flatnonzero(matches.is_valid())
    groups = dict(zip(matches.type.names, matches.take(found).flatten(), strict=True))
    absent = pa.repeat("", len(found))

    def number(name: str, default: int = 0) -> Integers:
        digits = groups.get(name, absent)
        digits = pc.if_else(pc.utf8_is_digit(digits), digits, str(default))
        return np.asarray(pc.cast(digits, pa.int64()))

    def equals(name: str, value: str) -> NDArray[np.bool_]:
        return _mask(pc.equal(groups.get(name, absent), value))

    named = pc.index_in(
        pc.utf8_slice_codeunits(groups.get("month", absent), 0, 3), pa.array(_MONTHS)
    )
    hour, minute, second = number("hour"), number("minute"), number("second")
    hour = np.where(equals("half", ""), hour, hour % 12 + 12 * equals("half", "pm"))
    groups["part"] = pc.utf8_rpad(groups.get("part", absent), 9, "0")
    clock = ((hour * 60 + minute) * 60 + second) * SECOND + number("part")
    offset = (number("zh") * 60 + number("zm")) * 60 * SECOND * (1 - 2 * equals("sign", "-"))
    offset -= (5 * equals("utc", "est") + 4 * equals("utc", "edt")) * 3600 * SECOND
    return found, {
        "year": number("year"),
        "month": number("month") + np.asarray(named.fill_null(-1)) + 1,
        "day": number("day", 1),
        "clock": np.where((hour < 24) & (minute < 60) & (second < 60), clock, NO_DATE),
        "offset": np.where(equals("sign", "") & equals("utc", ""), NO_DATE, offset),
    }


def _assemble(parts: dict[str, Integers]) -> Integers:
    year, month, day, clock = (parts[name] for name in ("year", "month", "day", "clock"))
    # Bars lie in the past, so a year of two digits is the latest that is not in the future.
    this_year = date.today().year
    year = np.where(year < 100, this_year - (this_year - year) % 100, year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid = (year > 1677) & (year < 2262) & (month >= 1) & (month <= 12) & (clock != NO_DATE)
    valid &= days.astype("datetime64[M]") == months
    return np.where(valid, days.astype(np.int64) * DAY + clock, NO_DATE)


def _with_offsets(wall: Integers, offset: Integers) -> Stamps:
    dated = wall != NO_DATE
    offsets = np.unique(offset[dated])
    if not len(offsets) or offsets[-1] == NO_DATE:
        return Stamps(wall)
    if offsets[0] == NO_DATE:
        return Stamps(wall, some_utc=np.where(dated & (offset != NO_DATE), wall - offset, NO_DATE))
    zone = timezone(timedelta(seconds=int(offsets[0]) // SECOND if len(offsets) == 1 else 0))
    return Stamps(wall, np.where(dated, wall - offset, NO_DATE), zone)


def _from_numbers(text: pa.Array, unit: str | None) -> Stamps:
    """YYYYMMDD with or without a time, a spreadsheet's serial days, or an epoch."""
    found = np.flatnonzero(text.is_valid())
    whole, part = pc.extract_regex(
        text.take(found), r"(?P<whole>-?\d+)[.,]?(?P<part>\d*)"
    ).flatten()
    wall = np.full(len(text), NO_DATE)
    if pc.max(pc.utf8_length(whole)).as_py() > 19:
        return Stamps(wall)
    counts = np.asarray(pc.cast(pc.cast(whole, pa.decimal128(20)), pa.int64(), safe=False))
    fraction = np.asarray(pc.cast(pc.binary_join_element_wise("0.", part, ""), pa.float64()))
    # The median, so that a typing error or a line of totals cannot change what the rest mean.
    typical = int(np.median(np.abs(counts)))

    if unit is None:
        matched, parts = _extract(whole, _DIGITS_ONLY)
        wall[found[matched]] = np.where(parts["year"] >= 1800, _assemble(parts), NO_DATE)
        if 10**5 <= typical < 10**8 or (wall[found] != NO_DATE).mean() > 0.5:
            return Stamps(wall)
        if typical <= _SERIAL_1970:
            raise InputError(
                f"{typical} could count days from 1900, 1960 or 1970, or be no date. For a "
                "spreadsheet's serial numbers, set date_format='excel'."
            )
    if unit == "excel" or (unit is None and typical < 10**5):
        seconds = (counts - _SERIAL_1970) * 86_400 + np.round(fraction * 86_400).astype(np.int64)
        wall[found] = np.where(np.abs(counts) < 10**5, seconds * SECOND, NO_DATE)
        return Stamps(wall)

    tick: Any = EPOCH_UNITS[unit] if unit else _epoch_ticks(counts, typical)
    epoch = counts * tick + np.round(fraction * tick).astype(np.int64)
    wall[found] = np.where(np.abs(counts) < _YEAR_2100 // tick, epoch, NO_DATE)
    return _with_offsets(wall, np.zeros_like(wall))


def _epoch_ticks(counts: Integers, typical: int) -> Integers:
    """Nanoseconds a count. Some vendors changed unit; from 2001 on, each count shows its own."""
    ticks = np.array(list(EPOCH_UNITS.values()))
    limits = (10**11, 10**14, 10**17)
    own = ticks[np.searchsorted(limits, counts)]
    recent = (counts >= 10**18 // own).all()
    return own if recent else np.full_like(own, ticks[np.searchsorted(limits, typical)])


def _by_format(text: pa.Array, date_format: str) -> Stamps:
    def parse(cells: pa.Array, spelling: str, **options: Any) -> Integers:
        # Arrow's strptime would roll 31 February over into March.
        parsed = pd.to_datetime(cells.to_pandas(), format=spelling, errors="coerce", **options)
        return parse_dates(pa.array(parsed), None).wall

    try:
        if "%Z" in date_format:
            return Stamps(parse(text, date_format), some_utc=parse(text, date_format, utc=True))
        if "%z" not in date_format:
            return Stamps(parse(text, date_format))
        utc, (before, _, after) = parse(text, date_format, utc=True), date_format.partition("%z")
        if after:
            text = pc.replace_substring_regex(text, r"^(.*)(?:[-+]\d\d:?\d\d|Z)", r"\1")
        wall = parse(text, before + after, exact=False)
    except ValueError as error:
        raise InputError(
            f"date_format={date_format!r} is not a strptime format: {error}."
        ) from None
    return _with_offsets(np.where(utc == NO_DATE, utc, wall), wall - utc)
