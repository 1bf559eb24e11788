"""What a page is made of. Everything but the figures is text, which the template escapes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from hpfin.bars import describe_check
from hpfin.io.dates import spell
from hpfin.plots import svg
from hpfin.studies.wording import number, with_errors
from hpfin.version import __version__

_MOST_ROWS, _MOST_CHARACTERS = 60, 400


@dataclass(frozen=True)
class Card:
    title: str
    caption: str = ""
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    """Its index is not shown. A long one loses its middle."""
    formats: Mapping[str, str] = field(default_factory=dict)
    """By column, as for ``format``."""
    lines: list[str] = field(default_factory=list)
    wide: bool = False


@dataclass(frozen=True)
class Part:
    """What one result adds to a page."""

    title: str
    verdict: list[str]
    notes: list[str]
    sections: dict[str, list[Card]]
    summary: dict[str, Any]
    describe_data: Callable[[dict[str, Any]], list[str]] = describe_check
    scope: str = ""
    """For the page's title, where the data is not symbols on dates."""


def errors_card(title: str, table: pd.DataFrame, caption: str, *, wide: bool = False) -> Card:
    header, *rows = with_errors(table)
    return Card(title, caption, table=pd.DataFrame(rows, columns=header), wide=wide)


def render(
    title: str, verdict: list[str], notes: list[str], sections: dict[str, list[Card]]
) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"drawn": _drawn, "cells": _cells, "plain": _plain}
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    return template.render(
        title=title, verdict=verdict, notes=notes, sections=sections, version=__version__
    )


def _drawn(figure: Figure) -> Markup:
    text = svg(figure)
    return Markup(text[text.index("<svg") :])


def _cells(card: Card) -> list[list[str]]:
    assert card.table is not None
    table, half = card.table, _MOST_ROWS // 2
    long = len(table) > _MOST_ROWS
    shown = table.iloc[[*range(half), *range(-half, 0)]] if long else table
    forms = [card.formats.get(name, "") for name in table.columns]
    rows = [list(map(_cell, row, forms)) for row in shown.astype(object).to_numpy()]
    if long:
        rows.insert(half, [f"{len(table) - _MOST_ROWS:,} more", *[""] * (len(forms) - 1)])
    return rows


def _cell(value: Any, form: str) -> str:
    return spell(value) if isinstance(value, pd.Timestamp) else number(value, form)


def _plain(value: object) -> str:
    text = str(value)
    shown = "".join(char if char.isprintable() else "?" for char in text[:_MOST_CHARACTERS])
    return shown + "…" * (len(text) > _MOST_CHARACTERS)
