"""``read_sentences``: texts, and their labels, from files as they are published."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hpfin.errors import InputError, flag
from hpfin.io import ReadOptions, Source, Table
from hpfin.io.choices import Chosen, chosen_columns
from hpfin.io.delimited import TextSheet
from hpfin.io.faults import naming
from hpfin.io.reader import open_sheets, read_part
from hpfin.io.sheets import Sheet
from hpfin.io.sources import File, expand
from hpfin.text.documents import TEXT, Batch
from hpfin.text.layouts import SENTENCE_NAMES, is_at_separated, is_table, sentence_layout

_LINES_LOOKED_AT = 60
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")


def read_sentences(
    source: Source,
    *,
    labelled: bool = True,
    columns: Any = None,
    separator: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A frame of ``text`` and, if ``labelled``, of ``label`` in lower case.

    It takes lines of ``sentence@label``, tables with or without a header, and, if not ``labelled``,
    plain lines. Rows that are wholly empty go. ``columns`` names ``text``, ``headline`` or
    ``label`` by header or position.
    """
    options = ReadOptions(separator=separator, encoding=encoding)
    chosen, parts = chosen_columns(columns, SENTENCE_NAMES.roles, "text"), []
    for item in expand(source):
        with naming(item.origin.name):
            table_like = isinstance(item, File) and item.suffix in _TABLE_SUFFIXES
            for sheet in open_sheets(item, options):
                parts += _read(sheet, options, chosen, flag("labelled", labelled), table_like)
    if not sum(map(len, parts)):
        raise InputError(f"{source if isinstance(source, str) else 'The source'}: it has no text.")
    table = pa.concat_tables(parts)
    filled = [pc.not_equal(column, "") for column in table.columns]
    return pd.DataFrame(table.filter(pc.or_(filled[0], filled[-1])).to_pandas())


def whole_text(table: Table) -> Batch:
    """Any headline, and then the text."""
    parts = [table.prose(own) for role in ("headline", "text") if (own := table.column(role))]
    parts = [own.fill_null("") for own in parts]
    if len(parts) > 1:
        return pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, pa.scalar("\n", TEXT)))
    return pc.utf8_trim_whitespace(parts[0])


def _read(
    sheet: Sheet, options: ReadOptions, chosen: Chosen, labelled: bool, table_like: bool
) -> list[pa.Table]:
    if isinstance(sheet, TextSheet) and not chosen:
        top = list(islice(filter(str.strip, sheet.lines()), _LINES_LOOKED_AT))
        if options.separator == "@" or (options.separator is None and is_at_separated(top)):
            return [_columns(*_at_separated(sheet.lines()), labelled)]
        # Commas in plain lines are prose, and to take them for separators would cut texts short.
        if not (labelled or options.separator or is_table(sheet.head, top, table_like)):
            lines = list(filter(None, map(str.strip, sheet.lines())))
            has_header = bool(lines and SENTENCE_NAMES.role(lines[0]))
            return [pa.table({"text": pa.array(lines[has_header:], TEXT)})]
    part = read_part(partial(sentence_layout, chosen, labelled), sheet)
    if part is None:
        return []
    table = Table([part], options)
    texts, column = whole_text(table), table.column("label")
    if column is None:
        return [pa.table({"text": texts})]
    codes, labels = table.texts(column)
    found = _columns(texts, pa.array(labels, TEXT).take(codes), labelled)
    # Files that were joined end to end repeat their header.
    return [found.filter((np.array(labels, object) != column.label)[codes])]


def _columns(texts: Batch, labels: Batch, labelled: bool) -> pa.Table:
    return pa.table({"text": texts} | ({"label": pc.utf8_lower(labels)} if labelled else {}))


def _at_separated(lines: Iterator[str]) -> tuple[Batch, Batch]:
    texts: list[str] = []
    labels: list[str] = []
    for number, line in enumerate(lines, 1):
        text, at, label = map(str.strip, line.rpartition("@"))
        if at and not (SENTENCE_NAMES.role(label) == "label" and SENTENCE_NAMES.role(text)):
            texts.append(text)
            labels.append(label)
        elif not at and label and texts:  # above the first, it is a title
            raise InputError(f"line {number} has no @ before a label. Mend or delete the line.")
    return pa.array(texts, TEXT), pa.array(labels, TEXT)
