"""Tables to matplotlib figures. Users' text is drawn as it is, never as a formula."""

from hpfin.plots.canvas import svg
from hpfin.plots.trees import dendrogram

__all__ = ["dendrogram", "svg"]
