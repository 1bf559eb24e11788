"""``--config``: a command's options from a run's ``summary.json`` or from a TOML file."""

import glob
import json
import os
import tomllib
from pathlib import Path
from typing import Any

import click

from hpfin.errors import InputError

_EARLIER_INPUTS = "hpfin.earlier_inputs"
"""The key in ``ctx.meta`` for the fingerprints of the run that is repeated."""

WORDS = {
    "label": ("rank", "return"),
    "neutralize": ("volatility",),
    "weights": ("equal", "inverse_volatility"),
}
"""What options take beside the name of a file."""
TABLES = {*WORDS, "features", "scores", "cost_bps", "borrow_bps", "delisting_return"}

_OF_ONE_RUN = ("out", "workers", "scheduler")
_PATHS = {*TABLES, "sources", "universe", "factors", "quotes", "trades", "articles", "dictionary"}


def recorded_options(ctx: click.Context) -> dict[str, Any]:
    """All that it takes to repeat the command, from any folder."""
    given = {name: value for name, value in ctx.params.items() if name not in _OF_ONE_RUN}
    return _with_full_paths(given, Path())


def input_notes(inputs: list[dict[str, Any]]) -> list[str]:
    """A note, if these fingerprints are not those of the run that is repeated."""
    earlier = click.get_current_context().meta.get(_EARLIER_INPUTS, inputs)
    same = {own["sha256"] for own in inputs} == {own["sha256"] for own in earlier}
    return [] if same else ["The input files differ from those of the run in --config."]


def run_options(summary: dict[str, Any]) -> dict[str, Any]:
    """Those of a stored run. One that does not list them had no other files than bars."""
    if "options" in summary:
        return dict(summary["options"])
    files = [file["path"] for file in summary["inputs"]]
    universe = Path(summary["reading"].get("universe", ""))
    seed = summary["data"].get("simulated", {}).get("seed", 0)
    sources = [file for file in files if Path(file) != universe]
    settings = dict(summary["settings"])
    if settings["purge"] == settings["horizon"]:  # then it follows any new horizon
        del settings["purge"]
    return {**settings, **summary["reading"], "sources": sources, "seed": seed}


def _load(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    if path.suffix.lower() == ".toml":
        try:
            given = tomllib.loads(path.read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: it cannot be read as TOML: {error}.") from None
        given = {name.replace("-", "_").lower(): value for name, value in given.items()}
        options = {
            "sources" if name in ("bars", "data") else name: value for name, value in given.items()
        }
        options = _with_full_paths(options, path.parent)
    else:
        from hpfin.io.runs import read_summary

        summary = read_summary(path)
        if summary["command"].split()[-1] != ctx.command.name:
            raise InputError(f"{path} is a run of hpfin {summary['command']}. Use that command.")
        options, ctx.meta[_EARLIER_INPUTS] = run_options(summary), summary["inputs"]
    known = {str(own.name): own for own in ctx.command.params if own.expose_value}
    if unknown := sorted(options.keys() - known.keys()):
        raise InputError(f"{path}: hpfin {ctx.command.name} has no setting {unknown[0]!r}.")
    ctx.default_map = {
        name: _as_typed(known[name], value)
        for name, value in options.items()
        if value is not None or name == "components"
    }


def _as_typed(parameter: click.Parameter, value: Any) -> Any:
    """As on the command line, so that it is checked in the same way."""
    if parameter.multiple or parameter.nargs == -1:
        return list(map(str, value if isinstance(value, list) else [value]))
    if isinstance(value, dict):
        spell = json.dumps if parameter.name == "model_params" else str
        return ",".join(f"{key}={spell(own)}" for key, own in value.items())
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _with_full_paths(options: dict[str, Any], base: Path) -> dict[str, Any]:
    def full(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return list(map(full, value))
        if not isinstance(value, str) or any(value.lower() in own for own in WORDS.values()):
            return value
        path = os.path.abspath(base / os.path.expanduser(value))
        return path if os.path.exists(path) or glob.glob(path) else value

    return {name: full(value) if name in _PATHS else value for name, value in options.items()}


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    callback=_load,
    is_eager=True,
    expose_value=False,
    help="Take options from a run's summary.json or a TOML file.",
)
