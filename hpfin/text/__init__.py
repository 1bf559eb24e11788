"""Text: term counts, a sentiment classifier, and sentiment learned from returns."""

from hpfin.text.articles import Articles, describe_articles, read_articles
from hpfin.text.assessment import Assessment, describe_check
from hpfin.text.classifier import SentimentClassifier
from hpfin.text.counter import TermCounter
from hpfin.text.dictionary import dictionary_scores, read_dictionary
from hpfin.text.metrics import confusion_metrics
from hpfin.text.sentences import read_sentences
from hpfin.text.sestm import SESTM
from hpfin.text.simulation import simulate_news, simulate_sentences
from hpfin.text.statistics import chi_square, mutual_information

__all__ = [
    "SESTM",
    "Articles",
    "Assessment",
    "SentimentClassifier",
    "TermCounter",
    "chi_square",
    "confusion_metrics",
    "describe_articles",
    "describe_check",
    "dictionary_scores",
    "mutual_information",
    "read_articles",
    "read_dictionary",
    "read_sentences",
    "simulate_news",
    "simulate_sentences",
]
