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
        if name not in self.tables:
            raise InputError(f"The folder of `{self.command}` has lost its {name}.tsv. Run `{self.command}` again.")
        return self.tables[name]


def find_outputs(source: object, *files: str) -> Outputs | None:
    """Those of a result, of an output folder, or of the folder that holds one of these `files`. Else None."""
    if isinstance(source, Findings):
        return Outputs(source.run.command, source.run.as_json(source.summary), source.tables())
    if not isinstance(source, str | os.PathLike):
        return None
    folder = Path(source).parent if Path(source).name in files else Path(source)
    if not (record := read_record(folder)):
        return None
    return Outputs(record["command"], record, {file.stem: file for file in folder.glob("*.tsv")}, folder)
