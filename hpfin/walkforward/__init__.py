"""The main job: bars in; scores from purged folds, their rank IC and the latest model out."""

from hpfin.walkforward.result import WalkForward
from hpfin.walkforward.run import Progress, walk_forward
from hpfin.walkforward.scoring import Ranks, score
from hpfin.walkforward.stored import Model

__all__ = ["Model", "Progress", "Ranks", "WalkForward", "score", "walk_forward"]
