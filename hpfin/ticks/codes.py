"""What vendors' codes mean."""

import re

import numpy as np


class Flag:
    """The bits of an event's ``flags``."""

    IRREGULAR = np.uint8(1)
    """By its condition code."""
    RETRACTED = np.uint8(2)
    """Corrected, cancelled or marked as suspicious."""
    BEST = np.uint8(4)
    """A venue's quote that is itself the national best."""
    HALT = np.uint8(8)
    UNORDERED = np.uint8(16)
    """A trade from a table that is no feed's own stream, and so says nothing of ties."""


# From 3 November 2025, the consolidated tapes give quote sizes in shares.
FIRST_DAY_IN_SHARES = 20_395
BID, ASK, TRADE, QUOTE, OTHER = range(5)
EVENTS = {
    **dict.fromkeys(("bid", "b", "bestbid", "bidbest", "quotebid", "quotebidnb"), BID),
    **dict.fromkeys(("ask", "a", "offer", "bestask", "askbest", "quoteask", "quoteasknb"), ASK),
    **dict.fromkeys(("trade", "t", "trades", "trd", "last", "tradenb"), TRADE),
    **dict.fromkeys(("quote", "q", "quotes"), QUOTE),
}
SIDES = {
    **dict.fromkeys(("buy", "b", "buyer", "1", "+1", "1.0"), 1),
    **dict.fromkeys(("sell", "s", "seller", "-1", "-1.0"), -1),
}
TRUTHS = {"true": 1, "1": 1, "t": 1, "false": -1, "0": -1, "f": -1}
UNFIRM_MODES = {"4", "7", "9", "11", "13", "14", "15", "19", "20", "27", "28"}
# Lean's bits: regular, sweep, automatic, exempt and odd lot; regular, slow, opening and manual.
LEAN_TRADES = sum(1 << bit for bit in (0, 5, 28, 29, 31))
LEAN_QUOTES = sum(1 << bit for bit in (0, 1, 11, 20))
LEAN_HALTS = sum(1 << bit for bit in (4, 5, 7, 9, 12, 15, 17, 22))


def letters(text: str) -> str:
    """Some vendors write a list, as in ['@', 'I']."""
    return re.sub(r"[^@\w]", "", text).upper()


def bits(text: str) -> int:
    return int(text, 16) if re.fullmatch(r"[0-9a-fA-F]+", text) else 0
