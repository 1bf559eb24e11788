"""The ``hpfin`` command. Commands import the library only when they run, so that help is quick."""

import re
from typing import Any

import click

import hpfin
from hpfin.cli.backtest import backtest
from hpfin.cli.cluster import cluster
from hpfin.cli.doctor import doctor
from hpfin.cli.news import news
from hpfin.cli.score import score
from hpfin.cli.sentiment import sentiment
from hpfin.cli.sweep import sweep
from hpfin.cli.terminal import plain
from hpfin.cli.ticks import ticks
from hpfin.cli.walkforward import walkforward


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except hpfin.InputError as error:
            click.echo(f"Error: {plain(self._with_options(ctx, str(error)))}", err=True)
        except MemoryError:
            click.echo(
                "Error: Out of memory. Select fewer --symbols, or a later --start.", err=True
            )
        raise click.exceptions.Exit(2)

    def _with_options(self, ctx: click.Context, message: str) -> str:
        """The library's messages say ``min_train=5``, where the command takes ``--min-train=5``."""
        command = self.commands[ctx.invoked_subcommand or ""]
        commands = command.commands.values() if isinstance(command, click.Group) else [command]
        options = [own for one in commands for own in one.params if isinstance(own, click.Option)]
        names = "|".join(str(option.name) for option in options)
        message = message.replace("grid=False", "--no-grid").replace(
            "components=None", "components=none"
        )
        message = message.replace("standardize=True", "--standardize")
        setting = rf"(?:^|(?<= ))({names})(?==| must )"
        return re.sub(setting, lambda match: "--" + match[1].replace("_", "-"), message)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(hpfin.__version__, prog_name="hpfin")
def main() -> None:
    """Fast, exact, leak-proof machine learning on financial data."""


for _command in (backtest, cluster, doctor, news, score, sentiment, sweep, ticks, walkforward):
    main.add_command(_command)
