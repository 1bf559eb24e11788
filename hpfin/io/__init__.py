"""Files and frames to typed tables, and results to run folders."""

from hpfin.io.dates import Stamps
from hpfin.io.layout import Column, Head, Layout, Names
from hpfin.io.sources import Source
from hpfin.io.tables import Dates, ReadOptions, Table, Texts, read_tables

__all__ = [
    "Column",
    "Dates",
    "Head",
    "Layout",
    "Names",
    "ReadOptions",
    "Source",
    "Stamps",
    "Table",
    "Texts",
    "read_tables",
]
