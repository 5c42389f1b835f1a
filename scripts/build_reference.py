"""Write the API reference from the docstrings: `python scripts/build_reference.py FOLDER`."""

import importlib
import inspect
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import wherefrom
from wherefrom.api.models import load_model
from wherefrom.core.findings import Findings
from wherefrom.core.run import Run
from wherefrom.formats.fasta import read_fasta
from wherefrom.report.result import Result
from wherefrom.simulate.hybridisation import simulate_hybridisation
from wherefrom.simulate.testis import simulate_testis

# What the manual imports from a module, and not from the package.
SHOWN = [load_model, read_fasta, simulate_hybridisation, simulate_testis]
FUNCTIONS = [*filter(inspect.isfunction, (getattr(wherefrom, name) for name in wherefrom.__all__)), *SHOWN]


def returned_class(function: Any) -> type | None:
    returned = inspect.signature(function).return_annotation
    if isinstance(returned, str):
        returned = inspect.unwrap(function).__globals__.get(returned)
    return returned if inspect.isclass(returned) else None


def build(folder: Path) -> None:
    import pdoc
    import pdoc.render

    vars(wherefrom).update({name: getattr(wherefrom, name) for name in wherefrom.__all__})  # they load on first use
    # pdoc shows what a module's `__all__` lists, so each module is narrowed to its public part for this run.
    members = defaultdict(list)
    for member in [*SHOWN, Result, Findings, Run, *filter(None, map(returned_class, FUNCTIONS))]:
        members[member.__module__].append(member.__name__)
    for module, names in members.items():
        vars(importlib.import_module(module))["__all__"] = names
    links = "".join(f"\n- `{member.__module__}.{member.__name__}`" for member in [Result, *SHOWN])
    wherefrom.__doc__ = f"{wherefrom.__doc__}\n\nOn pages of their own, as is each function's result class:\n{links}"
    pdoc.render.configure(docformat="google", show_source=False, footer_text=f"wherefrom {wherefrom.__version__}")
    # The package `loci` has the name of a public function, and is not public itself.
    pdoc.pdoc("wherefrom", "!wherefrom.loci", *sorted(members), output_directory=folder)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
