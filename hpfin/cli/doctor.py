"""``hpfin doctor``."""

import click

from hpfin.cli.options import device_option
from hpfin.cli.terminal import say, say_table, show_progress


@click.command()
@device_option
def doctor(device: str) -> None:
    """Show versions and the device, and run each kernel there against the CPU.

    Exits with status 1 if a kernel fails, and 2 if the device cannot be used.
    """
    from hpfin.device import choose_device, cuda_problem
    from hpfin.io.runs import versions
    from hpfin.studies.doctor import check_kernels
    from hpfin.studies.wording import number

    say_table(["package", "version"], versions().items(), 2)
    say()
    with show_progress() as progress:
        progress("kernels", 0, 1)
        chosen = choose_device(device)
        checks = list(check_kernels(chosen))
    say(f"Device: {chosen.name} ({chosen.description})")
    if problem := cuda_problem(chosen):
        say(f"CUDA is unusable: {problem}.")
    say()
    say_table(
        ["kernel", "result", "difference from CPU", "seconds"],
        [
            [
                c.name,
                "ok" if c.passed else "FAILED",
                number(c.difference, ".1e"),
                f"{c.seconds:.2f}",
            ]
            for c in checks
        ],
        2,
    )
    for check in checks:
        if check.error:
            say(f"{check.name}: {check.error}")
    if not all(check.passed for check in checks):
        raise click.exceptions.Exit(1)
