"""What one command hands to the next: its tables, its summary and the record of its run."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.output import read_record
from wherefrom.core.run import Run, current_run

_MAIN_FILES = {
    "deconvolve": ("composition.tsv",),
    "design": ("probes.tsv", "probesets.tsv", "loci.tsv"),
    "loci": ("loci.tsv", "loci.gtf", "loci.bed"),
    "summarize": ("expression.tsv",),
}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Findings:
    run: Run = field(default_factory=current_run)
    summary: Mapping[str, Any]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `write` saves, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, pd.DataFrame)}


@dataclass(frozen=True)
class Outputs:
    """What an earlier command gave, whether as a result in memory or as a folder."""

    command: str
    record: Mapping[str, Any]  # as in run.json
    tables: Mapping[str, pd.DataFrame | Path]
    folder: Path | None = None

    @property
    def facts(self) -> dict[str, Any]:
        """The run's options, and over them its summary."""
        return {**self.record.get("options", {}), **self.record.get("summary", {})}

    def table(self, name: str) -> pd.DataFrame | Path:
        if name in self.tables:
            return self.tables[name]
        if f"{name}.tsv" in self.record.get("files", ()):
            raise InputError(f"The folder of `{self.command}` has lost its {name}.tsv. Run `{self.command}` again.")
        raise InputError(f"The result of `{self.command}` has no {name} table.")


def find_outputs(source: object) -> Outputs | None:
    """Those of a result or of an output folder. Anything else gives None."""
    if isinstance(source, Findings):
        return Outputs(source.run.command, source.run.as_json(source.summary), source.tables())
    if not isinstance(source, str | os.PathLike) or not (record := read_record(folder := Path(source))):
        return None
    return Outputs(record["command"], record, {file.stem: file for file in folder.glob("*.tsv")}, folder)


def outputs_of(command: str, source: object) -> Outputs | None:
    """Those of this command only, for which one of its main files may stand too."""
    if isinstance(source, str | os.PathLike) and Path(source).name in _MAIN_FILES[command]:
        source = Path(source).parent
    found = find_outputs(source)
    return found if found and found.command == command else None
