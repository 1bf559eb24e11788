"""Cells to numbers, as people and spreadsheets write them."""

from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from hpfin.errors import InputError

MISSING = frozenset(
    "- -- --- \N{EN DASH} \N{EM DASH} . ? \\n na n/a n.a. nan nat null none nil <na> missing "  # noqa: SIM905
    "#n/a #na #value! #div/0! #ref! #num! #null! #name? #nv nd 停牌".split()
) | {""}
"""The spellings of a missing number or date, in lower case."""

_SCALES = {"": 1.0, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12, "万": 1e4, "亿": 1e8, "%": 0.01}
_PARTS = (
    r"^(?P<sign>[-+(]?)(?P<digits>[\d.,]*\d[\d.,]*(?:e[-+]?\d+)?)"
    r"(?P<scale>[kmbt万亿%]?)(?P<closing>[-)]?)$"
)
_DECORATION = r"[a-z]{0,2}\p{Sc}|元|[\s'\x{2019}]"
_OTHER_MARK = {".": ",", ",": "."}
_FIRST_LOOK = 1000


def parse_numbers(cells: pa.Array, decimal: str) -> tuple[pa.Array, pa.Array | None]:
    """The cells as float64, and (if there may be any) which are neither numbers nor missing."""
    if not pa.types.is_string(cells.type):
        return pc.cast(cells, pa.float64(), safe=False), None
    # Most text needs no more than a cast, once any decimal comma or dollar sign is out of the way.
    if decimal == "." or not pc.any(pc.match_substring(cells, ".")).as_py():
        plain = pc.replace_substring(cells, ",", ".") if decimal == "," else cells
        plain = pc.ascii_trim(plain, "$ ")
        with suppress(pa.ArrowInvalid):
            return pc.cast(pc.if_else(pc.equal(plain, ""), None, plain), pa.float64()), None

    factor, digits, missing = _split(cells)
    # A spreadsheet takes 1.5K for text, and so leaves it with the vendor's decimal mark.
    scaled = pc.and_not(pc.greater(pc.abs(factor), 1), _fits(digits, decimal))
    digits = pc.if_else(scaled, pc.replace_substring(digits, _OTHER_MARK[decimal], decimal), digits)
    digits = pc.if_else(_fits(digits, decimal), digits, None)
    digits = pc.replace_substring(pc.replace_substring(digits, _OTHER_MARK[decimal], ""), ",", ".")
    values = pc.multiply(pc.cast(digits, pa.float64()), factor)
    return values, pc.and_not(pc.is_null(values), missing)


def decimal_mark(columns: Sequence[pa.ChunkedArray], *, doubt_points: bool) -> str:
    """The decimal mark of a table's text columns: any of them can show it for all.

    If none does, 1,234 is refused; so is 1.234 with ``doubt_points``.
    """
    for rows in (_FIRST_LOOK, None):
        chunks = [chunk for column in columns for chunk in column.slice(0, rows).chunks]
        cells = pa.chunked_array(chunks, pa.string())
        digits = _split(cells.filter(pc.match_substring_regex(cells, "[.,]")))[1]
        misfits = {mark: pc.sum(pc.invert(_fits(digits, mark))).as_py() for mark in _OTHER_MARK}
        if misfits["."] != misfits[","]:
            return min(misfits, key=misfits.__getitem__)
    doubtful = digits.filter(pc.match_substring_regex(digits, "[.,]" if doubt_points else ","))
    if len(doubtful):
        raise InputError(
            f"the mark in numbers such as {doubtful[0].as_py()!r} could set off decimals or "
            "thousands. Say which is the decimal mark, with decimal='.' or decimal=','."
        )
    return "."


def is_missing(cells: pa.Array) -> pa.Array:
    """For trimmed text in lower case."""
    listed = pc.or_(pc.is_null(cells), pc.is_in(cells, pa.array(sorted(MISSING))))
    return pc.or_kleene(listed, pc.starts_with(cells, "#n/a"))  # Bloomberg adds its reason


def tidy(cells: pa.Array) -> pa.Array:
    """Trimmed text in lower case, with full-width forms and no-break spaces made plain."""
    return pc.utf8_lower(
        pc.utf8_trim_whitespace(pc.utf8_normalize(pc.cast(cells, pa.string()), "NFKC"))
    )


def _split(cells: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The factor (sign and suffix), the digits with their marks, and which cells are missing."""
    cells = tidy(cells)
    bare = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    bare = pc.replace_substring_regex(bare, _DECORATION, "")
    sign, digits, scale, closing = pc.extract_regex(bare, _PARTS).flatten()
    size = pc.take(pa.array(_SCALES.values()), pc.index_in(scale, pa.array(list(_SCALES))))
    negative = pc.or_(pc.equal(sign, "-"), pc.not_equal(closing, ""))
    factor = pc.if_else(negative, pc.negate(size), size)
    return factor, digits, pc.or_(is_missing(cells), is_missing(bare))


def _fits(digits: pa.Array, decimal: str) -> pa.Array:
    # Groups of two allow for Indian lakhs and crores.
    group = f"[{_OTHER_MARK[decimal]}]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return pc.match_substring_regex(digits, rf"^{whole}([{decimal}]\d*)?(e[-+]?\d+)?$")
