"""Spreadsheet files. Each sheet goes on as CSV text, so that one parser serves both."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from hpfin.io.delimited import TextSheet
from hpfin.io.layout import is_data
from hpfin.io.options import ReadOptions
from hpfin.io.sources import File, Origin

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_ROWS_SEARCHED, _ROWS_OF_NOTES = 60, 20


def open_workbook(file: File, options: ReadOptions) -> Iterator[TextSheet]:
    """The sheets that hold data. Of several, each is named by its title."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.load()))
        merges = file.suffix != ".ods"
        sheets = {
            title: _rows(book.get_sheet_by_name(title, load_merged_cells=merges), merges)
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise OSError(error) from error
    if options.prose:
        sheets = _without_notes(sheets)
    else:
        sheets = {
            title: rows
            for title, rows in sheets.items()
            if sum(map(is_data, rows[:_ROWS_SEARCHED])) > (len(sheets) > 1)
        }
    for title, rows in sheets.items():
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        load, (name, path, _) = partial(pa.py_buffer, text.getvalue().encode()), file.origin
        origin = Origin(
            f"{name}, sheet {title!r}", path / title if path and len(sheets) > 1 else path
        )
        yield TextSheet(origin, load(), load, replace(options, encoding="utf8", separator=","))


def _without_notes(sheets: dict[str, list[list[str]]]) -> dict[str, list[list[str]]]:
    """Notes are a few rows of one cell, beside a sheet that has more rows of several."""
    cells = {
        title: [sum(map(bool, row)) for row in rows if any(row)] for title, rows in sheets.items()
    }
    wide = {title: len(own) for title, own in cells.items() if max(own, default=0) > 1}
    most = min(max(wide.values(), default=0), _ROWS_OF_NOTES)
    return {
        title: rows for title, rows in sheets.items() if title in wide or len(cells[title]) >= most
    }


def _rows(sheet: "CalamineSheet", merges: bool) -> list[list[str]]:
    """A cell merged downwards, as pandas writes a MultiIndex, stands on each of its rows."""
    rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _text(cell: object) -> str:
    # A workbook stores every number as a float, including symbols such as 600000.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return " ".join(str(cell).splitlines())
