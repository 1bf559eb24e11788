"""Options that several commands share. They carry the names of the Python arguments."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def whole_numbers(text: str) -> list[int]:
    """An option's type, for lists such as ``1-5,20``."""
    spans = [re.fullmatch(r"\s*(-?\d+)(?:-(\d{1,5}))?\s*", item) for item in text.split(",")]
    if not all(spans):
        raise ValueError(f"{text!r} is not a list such as 1-5,10,20")
    return [n for span in spans if span for n in range(int(span[1]), int(span[2] or span[1]) + 1)]


device_option = click.option("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
top_option = click.option("--top", default=10, type=click.IntRange(0), help="Names to print.")
out_option = click.option(
    "--out", type=click.Path(path_type=Path), help="A new folder.  [default: under runs/]"
)

READING: dict[str, dict[str, Any]] = {
    "symbols": {"metavar": "A,B,...", "help": "Read only these symbols."},
    "start": {"metavar": "DATE", "help": "Read from this date."},
    "end": {"metavar": "DATE", "help": "Read up to and including this date."},
    "adjust": {
        "type": bool,
        "help": "Adjust prices where the file gives the means.  [default: True]",
    },
    "columns": {"metavar": "ROLE=NAME,...", "help": "Name columns that are not recognised."},
    "date_format": {"help": "A strptime format; s, ms, us or ns; or excel."},
    "decimal": {"help": "The decimal mark."},
    "separator": {"help": "What separates cells."},
    "encoding": {"help": "The text's encoding."},
    "timezone": {"help": "The exchange's zone, for epochs and other stamps with a zone."},
    "universe": {"metavar": "FILE|COLUMN", "help": "Spans of membership, or a true/false column."},
    "min_price": {"type": float, "help": "Members close at this or more."},
    "min_dollar_volume": {"type": float, "help": "Members trade this much a bar, over 20 bars."},
}


def options_from(table: dict[str, dict[str, Any]]) -> Callable[[Command], Command]:
    """An option for each name, with click's settings. ``a/no_a`` is a switch."""

    def decorate(command: Command) -> Command:
        for name, details in reversed(table.items()):
            flags = "--" + name.replace("_", "-").replace("/", "/--")
            command = click.option(flags, **details)(command)
        return command

    return decorate


def bars_options(command: Command) -> Command:
    """The argument BARS, how to read it, and the seed of the market that stands in for it."""
    command = click.option(
        "--seed", default=0, help="Of the simulated market, and of random models."
    )(command)
    command = options_from(READING)(command)
    return click.argument("sources", metavar="[BARS]...", nargs=-1)(command)


def take_given(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Remove these options, and return those that were given."""
    given = {name: options.pop(name) for name in names}
    for name, value in given.items():
        if name.endswith("separator") and value == r"\t":  # a tab is hard to type in a shell
            given[name] = "\t"
    return {name: value for name, value in given.items() if value not in (None, ())}


worker_options = options_from(
    {
        "workers": {"type": int, "help": "Spread the work over so many new processes."},
        "scheduler": {"metavar": "ADDRESS", "help": "Spread it over a Dask cluster."},
    }
)
