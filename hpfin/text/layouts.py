"""Where a table of sentences or of articles keeps its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from hpfin.bars.names import NAMES as BAR_NAMES
from hpfin.errors import InputError
from hpfin.io import Column, Head, Layout, Names
from hpfin.io.choices import Chosen, no_column, positions_of
from hpfin.io.layout import Kind, cell_kind, is_unnamed

_TEXTS = {
    "text": """text sentence sentences body content article story news tweet full_text message
        phrase document review comment summary description 文本 内容 正文""",
    "headline": "headline headlines headline_text news_headline title article_title 标题",
}
SENTENCE_NAMES = Names(
    _TEXTS
    | {
        "label": "label labels sentiment sentiment_label polarity tone class target 标签 情感",
        "id": "id row_id doc_id document_id sentence_id article_id tweet_id",
    }
)
ARTICLE_NAMES = Names(
    _TEXTS
    | {
        "time": """available available_at timestamp timestamp_utc datetime published_at published
            time_published publish_time published_time time created_at created 发布时间 时间""",
        "date": "publish_date published_date publication_date date day 日期",
        "story": "story_id chain_id",
        "zone": "timezone tz",
    }
)

_KINDS: dict[str, Kind] = {"text": "prose", "headline": "prose", "time": "moment", "date": "date"}
_LONGEST_LABEL = 40
_QUOTED_CELL = re.compile(r'(^|[,;\t|])"[^"]*(""[^"]*)*("([,;\t|]|\s*$)|$)')
_BARE_SEPARATOR = re.compile(r"\t|[,;|][^\s\d]|[^\s\d][,;|]\S|^\d+[,;|]")
_AT_LABEL = re.compile(rf"\S.*@\s*[^@,;|\t\"]{{1,{_LONGEST_LABEL}}}")


def sentence_layout(chosen: Chosen, labelled: bool, head: Head) -> Layout:
    """By header; or without one, the column of longest cells and the one that repeats."""
    needed = ["text", "label"][: 1 + labelled]
    for number, row in enumerate(head):
        found = _named(SENTENCE_NAMES, row, chosen)
        if _is_header(row, found, chosen) and not _is_title(head, number):
            if "headline" in found and "text" not in found:
                found["text"] = found.pop("headline")
            return _layout(number + 1, _guessed(head[number + 1 :], found), row, needed, chosen)
        if not _is_title(head, number):
            break
    rows = head[number:]
    given = {role: at for role, at in chosen.items() if isinstance(at, int)}
    found = _guessed(rows, given)
    # A header in another language: a word or two, over a label that no row has.
    labels = [row[found["label"]] for row in rows if len(row) > found.get("label", len(row))]
    has_header = (
        labelled
        and 1 < len(set(labels[1:])) < len(labels) - 1
        and labels.count(labels[0]) == 1
        and len(rows[0][found["text"]].split()) <= 2
    )
    return _layout(number + has_header, found, rows[0], needed, chosen, has_header=has_header)


def article_layout(chosen: Chosen, head: Head) -> Layout:
    for number, row in enumerate(head):
        found = _named(ARTICLE_NAMES, row, chosen)
        if "symbol" not in chosen and (symbols := BAR_NAMES.find(row).get("symbol")):
            found["symbol"] = symbols[0]
        if "headline" in found and "text" not in found and not chosen.get("text"):
            found["text"] = found.pop("headline")
        if len(found.keys() - {"zone"}) > 1:
            if not {"time", "date"} & found.keys() and is_unnamed(row[0]):
                found["time"] = 0  # a frame's index
            named = _is_header(row, found, chosen)
            needed = ["text", "symbol", "date" if "date" in found else "time"]
            return _layout(number + named, found, row, needed, chosen, has_header=named)
    top = next(row for number, row in enumerate(head) if not _is_title(head, number))
    raise no_column("text", top, chosen)


def is_at_separated(head: Head, lines: Sequence[str], labels: Collection[str] | None) -> bool:
    """Whether nearly all the lines are ``sentence@label``, with few labels or only these."""
    matched = [line for line in lines if _AT_LABEL.fullmatch(line.strip())]
    endings = {line.rpartition("@")[2].strip().lower() for line in matched} - {"label"}
    few = len(endings) <= max(3, len(matched) // 3) if labels is None else endings <= set(labels)
    return few and len(matched) > 0.7 * len(lines) and not _has_names(head, lines)


def is_table(head: Head, lines: Sequence[str], labels: Collection[str], named_so: bool) -> bool:
    """Whether texts without labels lie in columns, rather than one on each line."""
    if _has_names(head, lines) or (named_so and any(map(_QUOTED_CELL.search, lines))):
        return True
    rows = [row for number, row in enumerate(head) if any(row) and not _is_title(head, number)]
    # Prose has a space after its commas.
    if not all(map(_BARE_SEPARATOR.search, lines[len(lines) - len(rows) :])):
        return False
    if len(rows) < 2 or not 1 < min(map(len, rows)) == max(map(len, rows)):
        return False
    columns = ({cell.strip().lower() for cell in own} for own in zip(*rows, strict=True))
    return named_so or "\t" in lines[-1] or any(own <= set(labels) for own in columns)


def _has_names(head: Head, lines: Sequence[str]) -> bool:
    """Whether a header of several columns comes first, and not prose such as "News, however"."""
    rows = [
        (number, row) for number, row in enumerate(head) if len(row) > 1 or "".join(row).strip()
    ]
    for (number, row), line in zip(rows, lines, strict=False):
        if not _is_title(head, number):
            found = SENTENCE_NAMES.find(row)
            tight = len(found) == len(row) or not re.search(r"[,;] ", line)
            return len(row) > 1 and tight and bool(found.keys() - {"label"})
    return False


def _named(names: Names, row: Sequence[str], chosen: Chosen) -> dict[str, int]:
    given = {role: at for role, name in chosen.items() for at in positions_of(row, name)[:1]}
    found = {role: at[0] for role, at in names.find(row).items() if role not in chosen}
    return {role: at for role, at in found.items() if at not in given.values()} | given


def _is_header(row: Sequence[str], found: dict[str, int], chosen: Chosen) -> bool:
    """Whether some column was found by its name, rather than by its position."""
    return any(
        not isinstance(chosen.get(role), int) or SENTENCE_NAMES.role(row[at])
        for role, at in found.items()
    )


def _is_title(head: Head, number: int) -> bool:
    """Whether a row has at most one cell, above rows that mostly have more."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head[number:]]
    wide = sum(count > 1 for count in filled)
    if any(map(SENTENCE_NAMES.role, head[number][1:])):  # a header over an index without a name
        return False
    return any(filled[1:]) and (filled[0] == 0 or (filled[0] == 1 and 2 * wide > filled.count(1)))


def _guessed(rows: Head, known: dict[str, int]) -> dict[str, int]:
    """With ``text`` and ``label``, where the cells leave no doubt."""
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    width = max(widths, key=widths.__getitem__, default=0)
    full = [[cell.strip() for cell in row] for row in rows if len(row) == width and any(row)]
    columns = {
        at: own for at, own in enumerate(zip(*full, strict=True)) if at not in known.values()
    }
    found = dict(known)
    if "text" not in found and columns:
        found["text"] = max(columns, key=lambda at: _wordiness(columns[at]))
        del columns[found["text"]]
    short = [
        at
        for at, cells in columns.items()
        if max(map(len, cells)) <= _LONGEST_LABEL and any(cells) and cell_kind(cells[-1]) != "date"
    ]
    repeating = [at for at in short if 2 * len(set(columns[at])) <= len(full)]
    if "label" not in found and len(labels := repeating or short) == 1:
        found["label"] = labels[0]
    return found


def _wordiness(cells: Sequence[str]) -> int:
    """Links are long too, but have no spaces."""
    return sum(len(cell) + 10 * cell.count(" ") for cell in cells if not cell.startswith("http"))


def _layout(
    first_row: int,
    found: dict[str, int],
    row: Sequence[str],
    needed: list[str],
    chosen: Chosen,
    *,
    has_header: bool = True,
) -> Layout:
    for role in (*needed, *(role for role, name in chosen.items() if name is not None)):
        if role not in found or (chosen.get(role) and not positions_of(row, chosen[role])):
            raise no_column(role, row, chosen)
    if max(found.values()) >= len(row) or len(set(found.values())) < len(found):
        raise InputError("its rows differ in width. Put texts that hold a separator in quotes.")
    columns = [
        Column(at, _KINDS.get(role, "text"), role, row[at].strip() if has_header else role)
        for role, at in found.items()
        if role != ("id" if "label" in needed else "label")
    ]
    return Layout(first_row, tuple(columns), has_header)
