"""A walk-forward's settings, once checked."""

from dataclasses import asdict, dataclass
from typing import Any

from hpfin.models import Penalty
from hpfin.validation import Schedule


@dataclass(frozen=True)
class Settings:
    """Everything that shapes a run but its features."""

    horizon: int
    schedule: Schedule
    components: int
    standardize: bool
    penalty: Penalty

    def as_arguments(self) -> dict[str, Any]:
        """By the names that ``walk_forward`` takes."""
        arguments = asdict(self)
        return {**arguments.pop("schedule"), **arguments.pop("penalty"), **arguments}
