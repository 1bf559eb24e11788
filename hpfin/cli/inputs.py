"""The bars that a command names, or the simulated market."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from hpfin.bars import Bars, describe_check, read_bars, restrict, simulate_market
from hpfin.cli.terminal import say
from hpfin.io.runs import fingerprints
from hpfin.io.sources import list_files


@dataclass(frozen=True)
class BarsInput:
    sources: tuple[str, ...]
    reading: dict[str, Any]
    seed: int

    def read(self, fields: str | None = None) -> Bars:
        if self.sources:
            source = self.sources[0] if len(self.sources) == 1 else self.sources
            return read_bars(source, fields=fields, **self.reading)
        if extra := self.reading.keys() - {"universe", "min_price", "min_dollar_volume"}:
            raise click.UsageError(f"--{min(extra).replace('_', '-')} needs BARS to read.")
        return restrict(simulate_market(seed=self.seed), **self.reading)

    def record(self) -> dict[str, Any]:
        """For ``summary.json``."""
        files = [file for source in self.sources for file in list_files(source)]
        if Path(self.reading.get("universe", "")).is_file():
            files.append(Path(self.reading["universe"]))
        return {"reading": self.reading, "inputs": fingerprints(files)}

    def say_data(self, summary: dict[str, Any]) -> None:
        """What a result was computed from, and where."""
        if not self.sources:
            say(
                "No BARS given: this is a simulated market with a weak planted signal "
                f"(seed {self.seed})."
            )
        for line in describe_check(summary["data"]):
            say(line)
        say(f"Ran on {summary['hardware']}.")
        say()
