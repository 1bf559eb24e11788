"""Cells to numbers, as people and spreadsheets write them."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from hpfin.errors import InputError

MISSING = frozenset(
    {
        "",
        "-",
        "--",
        "---",
        "\N{EN DASH}",
        "\N{EM DASH}",
        ".",
        "?",
        "\\n",
        "na",
        "n/a",
        "n.a.",
        "nan",
    }
    | {"nat", "null", "none", "nil", "<na>", "missing", "#n/a", "#na", "#n/a n/a", "#value!"}
    | {"#div/0!", "#ref!", "#num!", "#null!", "#name?"}
)
"""The spellings of a missing number or date, in lower case."""

_SCALES = {"": 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12, "万": 1e4, "亿": 1e8, "%": 0.01}
_PARTS = r"^(?P<sign>[-+(]?)(?P<digits>[\d.,]*\d[\d.,]*(?:e[-+]?\d+)?)(?P<scale>[kmbt万亿%]?)\)?$"
_DECORATION = r"[a-z]{0,2}\p{Sc}|元|[\s'\x{2019}]"
_OTHER_MARK = {".": ",", ",": "."}


def parse_numbers(
    columns: Sequence[pa.ChunkedArray], decimal: str | None, *, doubt_points: bool
) -> list[tuple[pa.ChunkedArray, pa.ChunkedArray | None]]:
    """Each column as float64, and (if it may have any) which of its cells are not numbers.

    The columns of one table share a decimal mark, so any of them can show which it is. If none
    does, 1,234 is refused; so is 1.234 with ``doubt_points``.
    """
    plain = [_cast(column, decimal == "," or doubt_points) for column in columns]
    parts = {place: _split(columns[place]) for place, cast in enumerate(plain) if cast is None}
    if parts and decimal is None:
        # Columns that were cast as they stood have their say too.
        texts = [
            parts[place][1] if place in parts else column
            for place, column in enumerate(columns)
            if pa.types.is_string(column.type)
        ]
        decimal = _decimal_mark(texts, doubt_points)
        if decimal == ",":
            return parse_numbers(columns, decimal, doubt_points=False)
    return [
        _join(*parts[place], decimal or ".") if cast is None else (cast, None)
        for place, cast in enumerate(plain)
    ]


def is_missing(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """For trimmed text in lower case."""
    return pc.or_(pc.is_null(cells), pc.is_in(cells, pa.array(sorted(MISSING))))


def _cast(column: pa.ChunkedArray, points_unsure: bool) -> pa.ChunkedArray | None:
    if pa.types.is_string(column.type) and points_unsure:
        return None
    try:
        return pc.cast(column, pa.float64(), safe=False)
    except pa.ArrowInvalid:
        return None


def _split(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, ...]:
    """The factor (sign and suffix), the digits with their marks, and which cells are missing."""
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(column, "NFKC")))
    bare = pc.replace_substring_regex(
        pc.replace_substring(cells, "\N{MINUS SIGN}", "-"), _DECORATION, ""
    )
    sign, digits, scale = pc.extract_regex(bare, _PARTS).flatten()
    size = pc.take(pa.array(_SCALES.values()), pc.index_in(scale, pa.array(list(_SCALES))))
    factor = pc.if_else(pc.is_in(sign, pa.array(["-", "("])), pc.negate(size), size)
    return factor, digits, pc.or_(is_missing(cells), is_missing(bare))


def _fits(digits: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    # Groups of two allow for Indian lakhs and crores.
    group = f"[{_OTHER_MARK[decimal]}]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return pc.match_substring_regex(digits, rf"^[-+]?{whole}([{decimal}]\d*)?([eE][-+]?\d+)?$")


def _decimal_mark(columns: list[pa.ChunkedArray], doubt_points: bool) -> str:
    digits = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string())
    misfits = {mark: pc.sum(pc.invert(_fits(digits, mark))).as_py() for mark in _OTHER_MARK}
    if misfits["."] != misfits[","]:
        return min(misfits, key=misfits.__getitem__)
    doubtful = pc.filter(digits, pc.match_substring_regex(digits, "[.,]" if doubt_points else ","))
    if len(doubtful):
        raise InputError(
            f"the mark in numbers such as {doubtful[0].as_py()!r} could set off decimals or "
            "thousands. Say which is the decimal mark, with decimal='.' or decimal=','."
        )
    return "."


def _join(
    factor: pa.ChunkedArray, digits: pa.ChunkedArray, missing: pa.ChunkedArray, decimal: str
) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    digits = pc.if_else(_fits(digits, decimal), digits, None)
    digits = pc.replace_substring(pc.replace_substring(digits, _OTHER_MARK[decimal], ""), ",", ".")
    values = pc.multiply(pc.cast(digits, pa.float64()), factor)
    return values, pc.and_not(pc.is_null(values), missing)
