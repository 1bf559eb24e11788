"""What a user names, as the units that are each read in one go. Nothing is opened."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hpfin.errors import InputError
from hpfin.io import Source
from hpfin.io.sources import Frame, Origin, expand, list_files
from hpfin.ticks.layouts import LOBSTER_NAME


@dataclass(frozen=True)
class Input:
    """What is read in one go: a frame, a file, or LOBSTER's messages and then its book."""

    name: str
    files: tuple[Path, ...] = ()
    frame: Frame | None = None
    wanted: str | None = None
    """``quotes`` or ``trades``, if the user has said."""

    def renamed(self, name: str) -> "Input":
        frame = self.frame and self.frame._replace(origin=self.frame.origin._replace(name=name))
        return replace(self, name=name, frame=frame)

    @property
    def is_binary_feed(self) -> bool:
        return any(".dbn" in map(str.lower, file.suffixes) for file in self.files)


def list_inputs(sources: Mapping[str | None, "Source | None"]) -> list[Input]:
    """Of each source, under what is ``wanted`` of it."""
    inputs = [
        own
        for wanted, source in sources.items()
        if source is not None
        for own in _paired(list(_inputs(source, wanted)))
    ]
    if not inputs:
        raise InputError(
            "Give a file, a folder or a frame, as the source or as quotes= and trades=."
        )
    # Rows are taken to have a known order only if they come from one table.
    names = Counter(own.name for own in inputs)
    return [
        own.renamed(f"{own.name} (input {number})") if names[own.name] > 1 else own
        for number, own in enumerate(inputs, 1)
    ]


def _paired(found: list[Input]) -> list[Input]:
    """Each file once, however often it is named, and LOBSTER's with their other halves."""
    files = {own.files[0].resolve(): own for own in found if own.files}
    inputs = [own for own in found if not own.files]
    for own in files.values():
        path = own.files[0]
        pair = tuple(
            path.with_name(LOBSTER_NAME.sub(half, path.name)) for half in ("message", "orderbook")
        )
        if pair[0] == pair[1] or not all(map(Path.exists, pair)):
            inputs.append(own)
        elif path == pair[0] or pair[0].resolve() not in files:
            inputs.append(replace(own, files=pair))
    return inputs


def _inputs(source: Source, wanted: str | None) -> Iterator[Input]:
    if isinstance(source, list | tuple):
        for item in source:
            yield from _inputs(item, wanted)
    elif isinstance(source, str) or hasattr(source, "__fspath__"):
        for path in list_files(source):  # type: ignore[arg-type]
            yield Input(str(path), (path.absolute(),), wanted=wanted)
    else:
        for frame in expand(source):
            assert isinstance(frame, Frame)
            if wanted and frame.origin.symbol is None:
                frame = frame._replace(origin=Origin(f"the frame of {wanted}"))
            yield Input(frame.origin.name, frame=frame, wanted=wanted)
