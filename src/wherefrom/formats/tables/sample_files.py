"""Folders with a file or a subfolder for each sample: finding the files, and naming the samples."""

import re
from pathlib import Path

import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.formats.files import plain_name
from wherefrom.formats.tables.table import MAX_VALUES

_PROGRAMS_ENDING = re.compile(
    r"([._-]?(ReadsPerGene|quant|abundance|telescope_report|TE_counts)"
    r"|[._-](genes?|isoforms|results|sf|out|tab|txt|tsv|csv|cntTable|htseq|(feature)?counts?|abund))+$",
    re.IGNORECASE,
)


def files_in(folder: Path) -> list[Path]:
    paths = (path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth) if path.is_file())
    return sorted(path for path in paths if not any(part[0] == "." for part in path.relative_to(folder).parts))


def by_sample(files: list[Path], folder: Path) -> dict[str, Path]:
    """The sample's name is in the file's name, or else in whichever folder above it tells the files apart."""
    stems = [_PROGRAMS_ENDING.sub("", plain_name(path)) for path in files]
    for names in (stems, [path.parent.name for path in files], [path.parent.parent.name for path in files]):
        if all(names) and len(set(names)) == len(files):
            return dict(zip(names, files, strict=True))
    raise InputError(f"The files in {folder} do not each name a different sample: {listing(files, 3)}.")


def file_names(files: dict[str, Path], folder: Path) -> pd.DataFrame:
    """Each sample's file, by which a sheet may also know it."""
    return pd.DataFrame({"file": [path.relative_to(folder).as_posix() for path in files.values()]}, list(files))


def refuse_many_values(rows: int, samples: int, folder: Path) -> None:
    if rows * samples > MAX_VALUES:
        raise InputError(
            f"{folder} holds {rows:,} rows for each of {samples:,} samples. The limit is {MAX_VALUES:,} values."
        )


def in_order_of(first: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """One sample's rows in the order of another's. Both carry their file's name as `source`."""
    if table.index.equals(first.index):
        return table
    if len(table) != len(first) or not (table.index.is_unique and table.index.isin(first.index).all()):
        raise InputError(
            f"{table.attrs['source']} and {first.attrs['source']} do not list the same genes. They were quantified "
            "against different references, or one is cut short."
        )
    return table.loc[first.index]
