"""Figures in one style, made without pyplot and so without a window or global state."""

import io
import warnings

from matplotlib import rc_context
from matplotlib.axes import Axes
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


def new_axes(
    width: float, height: float, margins: tuple[float, float, float, float]
) -> tuple[Figure, Axes]:
    """Inches throughout; the margins are left, bottom, right and top. Automatic layout is slow."""
    left, bottom, right, top = margins
    figure = Figure((width, height))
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
