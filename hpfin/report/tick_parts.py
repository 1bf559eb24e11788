"""What the study of trades and quotes shows."""

import pandas as pd

from hpfin.report.page import Card, Part, errors_card
from hpfin.ticks import Study, describe_check

_ERRORS = "Each ± is a standard error across test days."
_PROFIT = (
    "The most accurate model buys at the ask or sells at the bid at every origin, and closes "
    "across the spread once the move comes. There are no fees and no impact."
)
_VARIABLES = (
    "Alone: a linear model on that variable's columns, over chance. Shuffled: the loss when "
    "they take other rows' values. A variable that another can stand in for loses little."
)


def of_study(found: Study) -> Part:
    summary, best = found.summary, found.summary["best"]
    models, trading, variables = [], [], []
    if best["momentum"]:
        models.append(Card("Momentum", "Which way the quote next moves.", found.plot("accuracy")))
        trading.append(Card("Profit by latency", _PROFIT, found.plot("latency")))
        trading.append(errors_card("A trade's profit", found.best_profit.reset_index(), _ERRORS))
        variables.append(Card("For the momentum", _VARIABLES, found.plot("momentum")))
    if best["duration"]:
        caption = "The shares traded until then. Here logistic stands for least squares."
        models.append(Card("Duration", caption, found.plot("r2")))
        variables.append(Card("For the duration", "The same, in R2.", found.plot("duration")))
    models.append(
        errors_card("Every model and set", found.scores.reset_index(), _ERRORS, wide=True)
    )
    sections = {"Models": models, "Trading": trading, "Variables": variables}
    if (chosen := best["momentum"] or best["duration"]) and summary["data"]["symbols"] > 1:
        key, levels = (chosen["model"], chosen["set"]), ("model", "set")
        table = pd.DataFrame(found.by_symbol.xs(key, level=levels)).reset_index()
        sections["Symbols"] = [errors_card("{} on {}".format(*key), table, _ERRORS, wide=True)]
    verdict, notes = summary["verdict"], summary["notes"]
    return Part("Momentum and duration", verdict, notes, sections, summary, describe_check)
