"""Tables and progress on the terminal. Users' text is never markup or a control code."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from threading import Lock

import click
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_COMPILING = "Compiling kernels. This happens once; later runs load them from a cache."
_LOG_SECONDS = 5


def plain(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    click.echo(plain(text).encode(encoding, "backslashreplace").decode(encoding))


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """The first ``left`` columns are aligned left. Nothing is cut to fit the terminal."""
    lines = [header, *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            c + pad if at < left else pad + c
            for at, (c, pad) in enumerate(zip(line, pads, strict=True))
        ]
        say("  ".join(cells).rstrip())


@contextmanager
def show_progress() -> Iterator[Callable[[str, int, int], None]]:
    """A progress callback: a bar on a terminal, and an occasional line in a log."""
    from hpfin_kernels.dispatch import watch_compiler

    console = Console(stderr=True, highlight=False)
    bar = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task, compiled, logged = bar.add_task("", total=None), Lock(), time.monotonic()

    def update(stage: str, done: int, total: int) -> None:
        nonlocal logged
        if stage == "compiling":
            if compiled.acquire(blocking=False):
                console.print(_COMPILING, soft_wrap=True)
            return
        text = f"{stage} {done:,}/{total:,}" if total > 1 else stage
        bar.update(task, description=text, completed=done, total=total + 1)
        if bar.disable and total > 1 and time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            console.print(text)

    with watch_compiler(lambda: update("compiling", 0, 0)), nullcontext() if bar.disable else bar:
        yield update
