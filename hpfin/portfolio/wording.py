"""A backtest's rules, verdict and notes in words."""

import math
from collections.abc import Mapping
from typing import Any

from hpfin.portfolio.book import Book
from hpfin.validation import LEVEL

EVENTS = {
    "frozen_holdings": "Holdings that could not be traded at a rebalance, and were kept",
    "unfilled_orders": "Orders that could not be filled, and were left in cash",
    "delistings": "Holdings closed after their last bar",
}


def describe_rules(settings: Mapping[str, Any]) -> str:
    """In one sentence."""
    top, cost, delay = settings["top"], settings["cost_bps"], settings["delay"]
    names = f"{100 * top:g}%" if top < 1 else f"{top:,}"
    legs = f"Long the top {names}" + f", short the bottom {names}" * settings["short"]
    if (neutral := settings.get("neutral")) is not None:
        legs += f", among scores {'either side of' if settings['short'] else 'above'} {neutral:g}"
    every = f"{settings['rebalance']:,} dates" if settings["rebalance"] > 1 else "date"
    sizes = {"equal": "equal", "inverse_volatility": "inverse-volatility"}
    when = f"{delay} date{'s' * (delay > 1)} after the score" if delay else "that the score uses"
    return (
        f"{legs}, in {sizes.get(settings['weights'], 'supplied')} weights; rebalanced every "
        f"{every}{' in staggered tranches' * settings['stagger']}, at the "
        f"{settings['trade_at']} {when}; costs of "
        f"{'each name' if isinstance(cost, str) else f'{cost:g} bp'}."
    )


def book_verdict(summary: dict[str, Any]) -> str:
    """A long-only book earns the market's return too, so it is judged against the benchmark."""
    if summary["turnover"] == 0:
        return "The book never held a position."
    short = summary["settings"]["short"]
    t, p = (summary[f"{'return' if short else 'active'}_{name}"] for name in "tp")
    if math.isnan(p):
        return "There are too few dates, or too little variation, to test the backtest."
    if short:
        outcome = "made money" if t > 0 else "lost money"
        outcome = f"{outcome} significantly" if p < LEVEL else "made no significant profit"
    else:
        outcome = "beat" if t > 0 else "trailed"
        outcome = f"significantly {outcome}" if p < LEVEL else "did not differ significantly from"
        outcome += " the equal-weighted universe"
    return f"After costs, the book {outcome} (t {t:+.2f})."


def book_notes(book: Book, summary: dict[str, Any]) -> list[str]:
    scope = " in all tranches" * summary["settings"]["stagger"]
    notes = [f"{words}: {summary[key]:,}{scope}." for key, words in EVENTS.items() if summary[key]]
    notes = book.scored.notes + book.venue.notes + notes
    if book.spacing > 1:
        every = "each of them" if book.stride == 1 else f"one in {book.stride} of them"
        notes.append(
            f"Scores come about every {book.spacing:,} dates, so rebalances follow {every}."
        )
    if summary["total_return"] <= -1:
        notes.append("The book lost everything, and was closed.")
    if summary["settings"]["delay"] == 0:
        notes.append(
            "With no delay, trades are at the very close that the score was computed from."
        )
    return notes
