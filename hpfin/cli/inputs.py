"""The files that a command names, or the simulated market."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from hpfin.bars import Bars, describe_check, read_bars, read_keyed, restrict, simulate_market
from hpfin.cli.config import TABLES, WORDS, input_notes, recorded_options, run_options
from hpfin.cli.options import READING, take_given
from hpfin.cli.terminal import say
from hpfin.errors import InputError
from hpfin.io import ReadOptions
from hpfin.io.runs import fingerprints, read_summary
from hpfin.io.sources import list_files


@dataclass(frozen=True)
class GivenFiles:
    sources: tuple[str, ...]
    reading: dict[str, Any]
    seed: int
    _others: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def take(cls, options: dict[str, Any], run: dict[str, Any] | None = None) -> "GivenFiles":
        """Remove BARS and the reading options. What is not given is as in an earlier ``run``."""
        earlier = run or {}
        reading = {k: v for k, v in earlier.items() if k in READING and v is not None}
        sources, seed = options.pop("sources"), options.pop("seed")
        if run and not sources:
            sources, seed = tuple(run["sources"]), run["seed"]
        return cls(sources, reading | take_given(options, READING), seed)

    def read(self, fields: str | None = None) -> Bars:
        if self.sources:
            source = self.sources[0] if len(self.sources) == 1 else self.sources
            return read_bars(source, fields=fields, **self.reading)
        if extra := self.reading.keys() - {"universe", "min_price", "min_dollar_volume"}:
            raise click.UsageError(f"--{min(extra).replace('_', '-')} needs BARS to read.")
        return restrict(simulate_market(seed=self.seed), **self.reading)

    def with_tables(self, options: dict[str, Any]) -> dict[str, Any]:
        """The options as the library takes them, with the files that they name read."""
        found = dict(options)
        for name in options.keys() & TABLES:
            if isinstance(value := options[name], list | tuple):
                found[name] = [self._table(name, own) for own in value] or None
            else:
                found[name] = self._table(name, value)
        if "factors" in options:
            found["factors"] = list(options["factors"]) or None
            self.note_files(*options["factors"])
        return found

    def note_files(self, *sources: str) -> None:
        """Beside the bars, for their fingerprints."""
        self._others.extend(file for source in sources for file in list_files(source))

    def record(self) -> dict[str, Any]:
        """For ``summary.json``."""
        files = [file for source in self.sources for file in list_files(source)]
        if Path(self.reading.get("universe", "")).is_file():
            files.append(Path(self.reading["universe"]))
        ctx, inputs = click.get_current_context(), fingerprints(files + sorted(self._others))
        self.notes.extend(input_notes(inputs))
        return {"reading": self.reading, "options": recorded_options(ctx), "inputs": inputs}

    def say_data(self, summary: dict[str, Any]) -> None:
        """What a result was computed from, and where."""
        if not self.sources:
            say(
                "No BARS given: this is a simulated market with a weak planted signal "
                f"(seed {self.seed})."
            )
        for line in (*self.notes, *describe_check(summary["data"])):
            say(line)
        say(f"Ran on {summary['hardware']}.")
        say()

    def _table(self, name: str, value: Any) -> Any:
        if not isinstance(value, str) or value.lower() in WORDS.get(name, ()):
            return value
        if name in WORDS and value.replace("_", "").isalpha() and not Path(value).exists():
            raise InputError(f"{name} must be {', '.join(WORDS[name])} or a file, not {value!r}.")
        self.note_files(value)
        # These files come from elsewhere than the bars, so the options settle only what is unclear.
        spelling = {key: self.reading[key] for key in vars(ReadOptions()) if key in self.reading}
        try:
            return read_keyed(name, value)
        except InputError:
            if not spelling:
                raise
            return read_keyed(name, value, ReadOptions(**spelling))


def earlier_options(folder: str | None) -> dict[str, Any] | None:
    """Those of the walk-forward or score that wrote a run folder, if it is one."""
    if folder is None or not Path(folder, "summary.json").is_file():
        return None
    return run_options(read_summary(Path(folder)))
