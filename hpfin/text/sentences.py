"""``read_sentences``: texts, and their labels, from files as they are published."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hpfin.errors import InputError, flag
from hpfin.io import ProseOptions, ReadOptions, Source, Table
from hpfin.io.choices import Chosen, chosen_columns
from hpfin.io.delimited import TextSheet
from hpfin.io.faults import naming
from hpfin.io.reader import open_sheets, read_part
from hpfin.io.sheets import Sheet
from hpfin.io.sources import WORKBOOKS, File, expand
from hpfin.text.documents import TEXT, Batch
from hpfin.text.layouts import SENTENCE_NAMES, is_at_separated, is_table, sentence_layout

_LINES_LOOKED_AT = 60
_USUAL_LABELS = ("positive", "negative", "neutral")
_NO_LABEL = ("na", "n/a", "#n/a", "<na>", "nan", "null")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")


def read_sentences(
    source: Source,
    *,
    labelled: bool = True,
    labels: Iterable[str] = (),
    columns: Any = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A frame of ``text`` and, if ``labelled``, of ``label``, by row of the source.

    It takes lines of ``sentence@label`` and tables with or without a header. Rows that are wholly
    empty go. ``columns`` names ``text``, ``headline``, ``label`` or ``id`` by header or position,
    and the frame's ``attrs["columns"]`` says which were taken.

    If not ``labelled``, it also takes plain lines, and keeps any ``id``. An ending after ``@`` is
    then cut off only if it is positive, negative, neutral or among ``labels``.
    """
    options = ProseOptions(separator=separator, encoding=encoding)
    chosen, parts = chosen_columns(columns, SENTENCE_NAMES.roles, "text"), []
    known = None if flag("labelled", labelled) else [*_USUAL_LABELS, *map(plain_label, labels)]
    for item in (items := expand(source)):
        with naming(item.origin.name):
            suffix = item.suffix if isinstance(item, File) else ""
            for sheet in open_sheets(item, options):
                parts += _read(sheet, options, chosen, known, suffix)
    table = pa.concat_tables(parts, promote_options="default") if parts else pa.table({})
    frame = pd.DataFrame(table.to_pandas())
    if (frame := frame[frame.fillna("").ne("").any(axis=1)]).empty:
        raise InputError(f"{items[0].origin.name if items else source}: it has no text.")
    taken = (own.schema.metadata or {} for own in parts)
    frame.attrs["columns"] = list(dict.fromkeys(own[b"taken"].decode() for own in taken if own))
    return frame


def plain_label(label: object) -> str:
    """In lower case, with 1.0 as 1; or empty, for a spelling of "missing"."""
    text = unicodedata.normalize("NFKC", str(label)).strip("\0 \t").removesuffix(".").lower()
    text = re.sub(r"^\+?(-?\d+)(?:[.,]0*)?$", r"\1", text)
    return "" if text in _NO_LABEL else text


def describe_columns(table: Table) -> str:
    roles = (
        own.role if own.label == own.role else f"{own.role} {own.label!r}" for own in table.columns
    )
    places = (
        f"{role} (column {own.position})" for role, own in zip(roles, table.columns, strict=True)
    )
    above = table.layout.first_row
    return ", ".join(places) + f", from line {above + 1}" * (above > table.layout.has_header)


def whole_text(table: Table) -> Batch:
    """Any headline, and then the text."""
    parts = [table.prose(own) for role in ("headline", "text") if (own := table.column(role))]
    parts = [own.fill_null("") for own in parts]
    if len(parts) > 1:
        return pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, pa.scalar("\n", TEXT)))
    return pc.utf8_trim_whitespace(parts[0])


def _read(
    sheet: Sheet, options: ReadOptions, chosen: Chosen, labels: Collection[str] | None, suffix: str
) -> list[pa.Table]:
    """``labels`` is None where they are wanted."""
    if isinstance(sheet, TextSheet) and not chosen and suffix not in WORKBOOKS:
        top = list(islice(filter(str.strip, sheet.lines()), _LINES_LOOKED_AT))
        mark = options.separator
        if mark == "@" or (mark is None and is_at_separated(sheet.head, top, labels)):
            texts, endings = _at_separated(sheet.lines(), lenient=bool(labels))
            return [pa.table({"text": texts} | ({} if labels else {"label": endings}))]
        # Commas in plain lines are prose, and to take them for separators would cut texts short.
        if labels and not (mark or is_table(sheet.head, top, labels, suffix in _TABLE_SUFFIXES)):
            lines = list(filter(None, map(str.strip, sheet.lines())))
            has_header = bool(lines and SENTENCE_NAMES.role(lines[0]))
            return [pa.table({"text": pa.array(lines[has_header:], TEXT)})]
    part = read_part(partial(sentence_layout, chosen, labels is None), sheet)
    if part is None:
        return []
    table = Table([part], options)
    found = pa.table({"text": whole_text(table)}, metadata={"taken": describe_columns(table)})
    if column := table.column("label") or table.column("id"):
        codes, cells = table.texts(column)
        values = list(map(plain_label, cells)) if column.role == "label" else cells
        found = found.append_column(column.role, pa.array(values, TEXT).take(codes))
        if table.layout.has_header:  # files that were joined end to end repeat it
            found = found.filter((np.array(cells, object) != column.label)[codes])
    return [found]


def _at_separated(lines: Iterator[str], *, lenient: bool) -> tuple[Batch, Batch]:
    texts: list[str] = []
    labels: list[str] = []
    for number, line in enumerate(lines, 1):
        text, at, label = map(str.strip, line.rpartition("@"))
        if lenient and label and not at:
            text, at, label = label, "@", ""
        if at and not (SENTENCE_NAMES.role(label) == "label" and SENTENCE_NAMES.role(text)):
            texts.append(text)
            labels.append(label)
        elif not at and label and texts:  # above the first, it is a title
            raise InputError(f"line {number} has no @ before a label. Mend or delete the line.")
    plain = {label: plain_label(label) for label in set(labels)}
    return pa.array(texts, TEXT), pa.array(map(plain.get, labels), TEXT)
