"""Which columns of a user's table are its keys, and which its values."""

from collections import Counter
from collections.abc import Sequence

from hpfin.bars.names import NAMES
from hpfin.errors import InputError
from hpfin.io import Column, Head, Layout, Names
from hpfin.io.layout import Kind, cell_kind, is_unnamed

KNOWN = "known"
"""The column of dates on which rows became known."""

_EXTRA = Names(
    {
        KNOWN: """known known_at known_date available available_at available_date label_end
            f_ann_date ann_date announced announcement_date rdq filed filing_date published
            publish_date release_date 公告日期""",
        "period": "period period_end end_date fiscal_date_ending report_period 报告期",
        # Their codes are numbers, but no quantities.
        "category": """sector industry subindustry industry_group gics gsector ggroup gind gsubind
            gics_sector sic siccd naics sector_code industry_code country exchange exchcd 行业""",
    }
)


def role_of(header: str) -> str | None:
    return _EXTRA.role(header)


def is_category(header: str) -> bool:
    return role_of(header) == "category"


def find_layout(what: str, head: Head) -> Layout:
    """A table with dates but no symbol column has a column for each symbol."""
    for number, row in enumerate(head):
        kinds = _kinds(row, head[number + 1 :])
        if sum(bool(cell.strip()) for cell in row) and (keys := _keys(row, kinds)):
            if "symbol" in keys:
                values = _values(row, kinds, keys)
            else:
                unkeyed = (at for at, cell in enumerate(row) if at not in keys.values())
                values = [Column(at, "number", "value", row[at].strip()) for at in unkeyed]
            values = [column for column in values if column.label]
            if values and ("symbol" in keys or "text" not in kinds):
                own: dict[str, Kind] = {"symbol": "text", "time": "clock"}
                named = [Column(at, own.get(key, "date"), key, row[at]) for key, at in keys.items()]
                return Layout(number + 1, (*named, *values))
    raise InputError(
        f"{what} must have a header with date, symbol and its values; or with date and a column "
        "for each symbol."
    )


def _kinds(row: Sequence[str], below: Head) -> list[Kind | None]:
    """What most of the first cells of each column are."""
    rows = [own for own in below if len(own) >= len(row) - 1 and any(map(str.strip, own[1:]))]
    counts = [
        Counter(filter(None, (cell_kind(own[at]) for own in rows if at < len(own))))
        for at in range(len(row))
    ]
    return [count.most_common(1)[0][0] if count else None for count in counts]


def _keys(row: Sequence[str], kinds: list[Kind | None]) -> dict[str, int]:
    found = {role: places[0] for role, places in (NAMES.find(row) | _EXTRA.find(row)).items()}
    unnamed = {kinds[at]: at for at in reversed(range(min(2, len(row)))) if is_unnamed(row[at])}
    if (
        "date" not in found
        and kinds[found.get("time", 0)] in ("date", "number")
        and "time" in found
    ):
        found["date"] = found.pop("time")
    dates = (found.get("date"), unnamed.get("date"), found.get("period"), found.get(KNOWN))
    keys = {
        "date": next((at for at in dates if at is not None), None),
        "symbol": found.get("symbol", unnamed.get("text")),
        "time": found["time"] if "time" in found and kinds[found["time"]] == "clock" else None,
        KNOWN: found.get(KNOWN),
    }
    if keys["date"] is None and keys["symbol"] is None and is_unnamed(row[0]):
        keys["date"] = 0 if kinds[0] == "number" else None
    # TIC and SID are headers of symbols, but among many columns of numbers they are symbols.
    if keys["symbol"] and kinds[keys["symbol"]] == "number" and len(row) > 8:
        keys["symbol"] = None
    usable = keys["symbol"] is not None or (keys["date"] is not None and len(row) > 2)
    return {role: at for role, at in keys.items() if at is not None} if usable else {}


def _values(row: Sequence[str], kinds: list[Kind | None], keys: dict[str, int]) -> list[Column]:
    """Other dates, other names of the symbol and a row count are no values."""
    columns = []
    for at, header in enumerate(row):
        other_key = NAMES.role(header) == "symbol" and kinds[at] == "text"
        dated = kinds[at] in ("date", "clock") or role_of(header) in (KNOWN, "period")
        if not (at in keys.values() or other_key or dated or is_unnamed(header)):
            text = kinds[at] == "text" or is_category(header)
            columns.append(Column(at, "text" if text else "number", "value", header.strip()))
    return columns
