"""Which peers and reference data this machine has. A benchmark runs without what is missing, and says so at its end."""

import atexit
import shutil
import subprocess
from functools import cache
from pathlib import Path


@cache
def has_programs(*names: str) -> bool:
    return _reported(all(map(shutil.which, names)), f"the path lacks {' or '.join(names)}")


@cache
def has_r_packages(*names: str) -> bool:
    script = "; ".join(f"library({name})" for name in names)
    return has_programs("Rscript") and _reported(_runs("Rscript", "-e", script), f"R lacks {' or '.join(names)}")


@cache
def has_module(python: str, name: str) -> bool:
    return _reported(_runs(python, "-c", f"import {name}"), f"{python} lacks {name}; see --peer-python")


@cache
def has_data(path: Path) -> bool:
    return _reported(path.exists(), f"{path} does not exist; see --data")


def _runs(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


def _reported(present: bool, reason: str) -> bool:
    if not present:
        atexit.register(print, f"\nSome figures are left out: {reason}.")
    return present
