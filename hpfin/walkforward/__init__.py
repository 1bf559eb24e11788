"""The main job: bars in; scores from purged folds, and their rank IC, out."""

from hpfin.walkforward.result import WalkForward
from hpfin.walkforward.run import Progress, walk_forward

__all__ = ["Progress", "WalkForward", "walk_forward"]
