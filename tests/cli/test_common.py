"""What all commands share: the error boundary, help and progress bars."""

import ast
import errno
import inspect
import os
import pty
import subprocess
import sys
from contextlib import suppress

import click
import pytest
from click.testing import CliRunner

import wherefrom
from wherefrom import InputError
from wherefrom.cli.common import error_boundary
from wherefrom.cli.main import commands


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (InputError("bad table"), 1, "Error: bad table"),
        (KeyboardInterrupt(), 130, "Interrupted"),
        (OSError(errno.ENOSPC, "No space left on device"), 1, "No space left"),
        (ZeroDivisionError("oops"), 1, "--debug"),
    ],
)
def test_failures_become_a_message_and_an_exit_code(error, code, message):
    @click.command()
    def failing():
        with error_boundary(debug=False):
            raise error

    done = CliRunner().invoke(failing)
    assert (done.exit_code, message in done.stderr) == (code, True)


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from wherefrom.cli.main import commands\n"
        "commands(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "assign" in loaded
    assert not {"numpy", "scipy", "pandas", "numba", "matplotlib"} & set(loaded)


def test_progress_is_drawn_only_on_a_terminal():
    script = (
        "import time; from wherefrom.cli.common import terminal_progress\n"
        "from wherefrom.core.threads import thread_map\n"
        "with terminal_progress(): thread_map(time.sleep, [0.01], label='Sleeping')"
    )
    screen, terminal = pty.openpty()
    drawn = b""
    with subprocess.Popen([sys.executable, "-c", script], stderr=terminal, env={**os.environ, "TERM": "xterm"}) as run:
        os.close(terminal)
        # A terminal hands over its text in pieces, and on Linux ends with an error.
        with suppress(OSError):
            while piece := os.read(screen, 4096):
                drawn += piece
    os.close(screen)
    assert (run.returncode, b"Sleeping" in drawn) == (0, True)
    assert not subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr


@pytest.mark.parametrize("name", commands.list_commands(None))
def test_help_says_whether_the_seed_is_used(name):
    body = ast.parse(inspect.getsource(getattr(wherefrom, name)))
    is_used = any(isinstance(node, ast.Name) and node.id == "seed" for node in ast.walk(body))
    [seed] = [option for option in commands.get_command(None, name).params if option.name == "seed"]
    assert seed.help.startswith("Fixes" if is_used else "Has no effect")
