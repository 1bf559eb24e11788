"""Which columns of a user's table are its keys, and which its values."""

from collections import Counter
from collections.abc import Collection, Sequence

from hpfin.bars.names import NAMES
from hpfin.errors import InputError
from hpfin.io import Column, Head, Layout, Names
from hpfin.io.layout import Kind, cell_kind, is_data, is_unnamed, plain_name

KNOWN = "known"
"""The column of dates on which rows became known."""

Kinds = list[Kind | None]

_EXTRA = Names(
    {
        KNOWN: """known known_at known_date available available_at available_date label_end
            f_ann_date ann_date announced announce_date announcement_date anndats rdq filed
            filing_date filling_date accepted_date datekey published publish_date pub_date
            public_date reported_date disclosure_date release_date 公告日期""",
        "period": """period period_end end_date end fiscal_date_ending fiscal_period report_period
            报告期""",
        # Their codes are numbers, but no quantities.
        "category": """sector industry subindustry industry_group gics gsector ggroup gind gsubind
            gics_sector sic siccd naics sector_code industry_code country exchange exchcd 行业""",
    }
)
_KEY_KINDS: dict[str, Kind] = {"symbol": "text", "time": "clock"}


def role_of(header: str) -> str | None:
    return _EXTRA.role(header)


def is_category(header: str) -> bool:
    return role_of(header) == "category"


def unclear_dates(what: str, header: str) -> InputError:
    return InputError(
        f"{what} has a column of dates, {header!r}, whose meaning is unclear. If it says when each "
        "row became known, name it 'available'; else drop it."
    )


def find_layout(what: str, texts: Collection[str], head: Head) -> Layout:
    """Columns headed by one of ``texts`` are text, whatever they look like.

    A table with dates but no symbol column has a column for each symbol.
    """
    found = []
    for number, row in enumerate(head):
        kinds = _kinds(row, head[number + 1 :])
        if sum(bool(cell.strip()) for cell in row) and (keys := _keys(row, kinds)):
            named = sum(not is_unnamed(row[at]) for at in keys.values())
            if not is_data(row) or "symbol" not in keys or named > 1:
                found.append((named, len(row), -number, keys, kinds))
    if not found:
        raise InputError(
            f"{what} must have a header with date, symbol and its values; or with date and a "
            "column for each symbol."
        )
    _, _, number, keys, kinds = max(found, key=lambda candidate: candidate[:3])
    row = head[-number]
    if "symbol" in keys:
        values = _values(what, row, kinds, keys, texts)
    else:
        others = (at for at, cell in enumerate(row) if at != keys["date"] and cell.strip())
        values = [Column(at, "number", "value", row[at].strip()) for at in others]
    own = [Column(at, _KEY_KINDS.get(key, "date"), key, row[at]) for key, at in keys.items()]
    return Layout(1 - number, (*own, *values))


def _kinds(row: Sequence[str], below: Head) -> Kinds:
    """What most of the first cells of each column are."""
    rows = [own for own in below if len(own) >= len(row) - 1 and any(map(str.strip, own[1:]))]
    counts = [
        Counter(filter(None, (cell_kind(own[at]) for own in rows if at < len(own))))
        for at in range(len(row))
    ]
    return [count.most_common(1)[0][0] if count else None for count in counts]


def _keys(row: Sequence[str], kinds: Kinds) -> dict[str, int]:
    """Empty unless the row could be a header."""
    found = {role: places[0] for role, places in (NAMES.find(row) | _EXTRA.find(row)).items()}
    unnamed = {kinds[at]: at for at in reversed(range(min(2, len(row)))) if is_unnamed(row[at])}
    if "time" in found and kinds[found["time"]] != "clock":
        found = {"date": found.pop("time")} | found
    symbol = found.get("symbol", unnamed.get("text"))
    # DAY, SID and TIC are headers, but also tickers.
    header = "" if symbol is None else row[symbol].strip()
    if symbol and kinds[symbol] != "text" and header.isupper() and len(header) == 3:
        symbol = None
    if symbol is None:
        dated = kinds[0] != "text" and (is_unnamed(row[0]) or 0 in found.values())
        date = 0 if dated else found.get("date")
        return {} if date is None or len(row) < 3 or kinds[date] is None else {"date": date}
    dates = (found.get("date"), unnamed.get("date"), found.get("period"), found.get(KNOWN))
    keys = {
        "date": next((at for at in dates if at is not None), None),
        "symbol": symbol,
        "time": found.get("time"),
        KNOWN: found.get(KNOWN),
    }
    return {role: at for role, at in keys.items() if at is not None}


def _values(
    what: str, row: Sequence[str], kinds: Kinds, keys: dict[str, int], texts: Collection[str]
) -> list[Column]:
    """Other dates, other names of the symbol and a row count are no values."""
    if "date" in keys and KNOWN not in keys and role_of(row[keys["date"]]) == "period":
        raise InputError(
            f"{what} is dated by {row[keys['date']]!r}, and a period's figures are known only "
            "later. Add a column 'available'; or, if these are those dates, name them 'date'."
        )
    columns = []
    for at, header in enumerate(row):
        if at in keys.values() or is_unnamed(header) or role_of(header) in (KNOWN, "period"):
            continue
        if kinds[at] == "date" or plain_name(header).endswith("date"):
            if KNOWN not in keys:
                raise unclear_dates(what, header)
        elif kinds[at] != "clock" and (NAMES.role(header), kinds[at]) != ("symbol", "text"):
            text = kinds[at] == "text" or is_category(header) or header in texts
            columns.append(Column(at, "text" if text else "number", "value", header.strip()))
    return columns
