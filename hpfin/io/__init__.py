"""Files and frames to typed tables, and results to run folders."""

from hpfin.io.blocks import read_blocks
from hpfin.io.dates import Stamps
from hpfin.io.layout import Column, Head, Layout, Names
from hpfin.io.options import ProseOptions, ReadOptions
from hpfin.io.reader import read_tables
from hpfin.io.sources import Source
from hpfin.io.tables import Dates, Table, Texts

__all__ = [
    "Column",
    "Dates",
    "Head",
    "Layout",
    "Names",
    "ProseOptions",
    "ReadOptions",
    "Source",
    "Stamps",
    "Table",
    "Texts",
    "read_blocks",
    "read_tables",
]
