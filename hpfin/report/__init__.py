"""Results to one offline HTML page, which opens with the verdict."""

from hpfin.report.pages import html, write

__all__ = ["html", "write"]
