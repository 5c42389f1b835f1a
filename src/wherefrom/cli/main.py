"""The `wherefrom` command."""

import gc
import importlib
import io
import os
import signal
import sys

import click

from wherefrom.core.version import VERSION

# Help is grouped by task. Each command has a module of its name in this package.
_TASKS = {
    "Start here": ["demo"],
    "Which cell population": ["assign", "deconvolve"],
    "Which cycle": ["cycle", "cluster"],
    "Which locus": ["loci", "design", "primers", "offtargets", "train", "affinity"],
    "Arrays and comparisons": ["summarize", "compare", "titration"],
    "What gene lists mean": ["enrich", "regulators", "fetch"],
}
_NAMES = [name for names in _TASKS.values() for name in names]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in _NAMES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, names in _TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(f"{name:10}", _load(name).get_short_help_str(100)) for name in names])


def _load(name: str) -> click.Command:
    command: click.Command = getattr(importlib.import_module(f"wherefrom.cli.{name}"), name)
    return command


@click.group(
    "wherefrom",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.version_option(VERSION)
def commands() -> None:
    """Find where a signal in bulk expression data came from."""


def main() -> None:
    # We run our own threads. Set before NumPy and SciPy load, this also spares them starting idle ones.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # answers hold signs such as ≤, which not every terminal has
    # A scheduler's kill should clean up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Importing the numerical libraries makes millions of objects that never die; collecting them wastes 0.4 s.
    gc.set_threshold(200_000, 50, 100)
    try:
        commands()
    finally:
        gc.freeze()
