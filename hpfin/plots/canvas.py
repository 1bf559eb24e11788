"""Figures in one style, made without pyplot and so without a window or global state."""

import io
import warnings
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

COLOURS = ("#1f6fb2", "#d9730d", "#2a8f5b", "#c23b4b", "#7d5bb5", "#8c6239", "#d05fa2", "#1799a8")
GREY = "#8a9099"


def svg(figure: Figure) -> str:
    """The same text for the same figure. Labels stay text, so a browser's fonts draw any script."""
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "hpfin"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return text.getvalue()


class _Shown(Figure):
    """A notebook shows a plain ``Figure`` only once pyplot has been imported."""

    def _repr_svg_(self) -> str:
        return svg(self)


def chart(across: str, up: str, left: float = 0.85) -> tuple[Figure, Axes]:
    """The usual size, with labels for the two axes and room for a legend above."""
    figure, axes = new_axes(5.6, 3.0, (left, 0.5, 0.15, 0.3))
    axes.set_xlabel(across, size=9)
    axes.set_ylabel(up, size=9)
    axes.grid(axis="y", color="#e8ebef")
    axes.set_axisbelow(True)
    return figure, axes


def legend(figure: Figure, axes: Axes) -> Figure:
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
    drawn = axes.legend(
        ncols=4, fontsize=8, frameon=False, handlelength=1.4, columnspacing=1.2, **place
    )
    for text in drawn.get_texts():
        text.set_parse_math(False)
    return figure


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=GREY, lw=0.8)


def in_percent(axis: Axis) -> None:
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 9) + 0.0:g}%")


def new_axes(
    width: float, height: float, margins: tuple[float, float, float, float]
) -> tuple[Figure, Axes]:
    """Inches throughout; the margins are left, bottom, right and top. Automatic layout is slow."""
    left, bottom, right, top = margins
    figure = _Shown((width, height))
    box = left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height
    axes = figure.add_axes(box)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(labelsize=9, color=GREY)
    return figure, axes


def printable(text: object, most: int = 24) -> str:
    """A label that XML can hold, and that fits."""
    shown = "".join(char if char.isprintable() else "?" for char in str(text))
    return shown if len(shown) <= most else shown[: most - 1] + "…"
