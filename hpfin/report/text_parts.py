"""What the sentiment classifier and the study of news show."""

import pandas as pd

from hpfin.report.page import Card, Part, errors_card
from hpfin.report.parts import of_backtest, table_card
from hpfin.studies.news import NewsStudy, describe_data
from hpfin.text import Assessment, describe_check

_WORDS_LISTED = 20
_STEMS = "Terms are shown as they were counted, so most are stems."
_NAMES = "Firms' names and boilerplate can pass the screen: look for them here."


def of_assessment(found: Assessment) -> Part:
    summary = found.summary
    two = len(summary["classes"]) == 2
    judged = f"for {str(summary['classes'][1])!r}" if two else "means over the classes"
    scores = [
        table_card(
            "By part",
            found.metrics.reset_index(),
            f"Precision, recall, F1 and AUC are {judged}.",
            wide=True,
        )
    ]
    for part, counts in found.confusion.groupby("part", sort=False):
        rows = [[actual, *row] for (_, actual), *row in counts.itertuples()]
        header = ["actual", *(f"as {name}" for name in counts.columns)]
        scores.append(Card(f"Confusion matrix: {part}", table=pd.DataFrame(rows, columns=header)))
    kept = f"{summary['terms_kept']:,} of {summary['terms']:,} terms have a weight."
    sections = {
        "Accuracy": [*scores, Card("ROC", "", found.plot("roc"))],
        "Choices": [
            Card("Penalty", f"By the validation part's log loss. {kept}", found.plot("penalty")),
            Card("Threshold", "Dashed where it was set.", found.plot("threshold")),
        ],
        "Words and phrases": [
            Card("Heaviest", _STEMS, found.plot("words")),
            Card("Word cloud", "Size follows weight.", found.plot("cloud")),
        ],
    }
    scope = f"{summary['data']['documents']:,} documents, {len(summary['classes']):,} classes"
    return Part(
        "Sentiment", summary["verdict"], summary["notes"], sections, summary, describe_check, scope
    )


def of_news(found: NewsStudy) -> Part:
    summary, words = found.summary, found.model.words_[["tone", "count", "share_up"]].reset_index()
    sections = {
        "Signal": [
            Card("Before costs", "The sum of the daily returns.", found.plot("gross")),
            Card("Decay with delay", "Bars are one standard error.", found.plot("decay")),
            errors_card("A day's return", found.table.reset_index(), "In basis points.", wide=True),
        ],
        "Learned words": [
            Card("Word cloud", f"Last fold. {_NAMES}", found.plot("cloud")),
            Card("Strongest tones", _STEMS, found.plot("words")),
            table_card("Most positive", words[words["tone"] > 0].head(_WORDS_LISTED)),
            table_card("Most negative", words[words["tone"] < 0][::-1].head(_WORDS_LISTED)),
        ],
        **of_backtest(found.backtest).sections,
        "Folds": [table_card("By fold", found.folds.reset_index(), wide=True)],
    }
    scope = "{articles:,} articles, {first_date} to {last_date}".format_map(summary["data"]["news"])
    return Part(
        "News", summary["verdict"], summary["notes"], sections, summary, describe_data, scope
    )
