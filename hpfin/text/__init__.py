"""Text: term counts, a sentiment classifier, and sentiment learned from returns."""

from hpfin.text.counter import TermCounter
from hpfin.text.statistics import chi_square, mutual_information

__all__ = ["TermCounter", "chi_square", "mutual_information"]
