"""What the simulators share: numbered names, and writing their files."""

import gzip
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from wherefrom.core.tsv import write_tsv


def numbered(stem: str, count: int, digits: int = 1, name: str | None = None) -> pd.Index:
    return pd.Index([f"{stem}{number:0{digits}}" for number in range(1, count + 1)], name=name)


def write_files(folder: Path, contents: Mapping[str, pd.DataFrame | str | bytes]) -> tuple[Path, ...]:
    """Write tables, texts, and bytes that are gzipped, by their file names. Returns the paths."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        if isinstance(content, bytes):
            (folder / name).write_bytes(gzip.compress(content, 1, mtime=0))
        elif isinstance(content, str):
            (folder / name).write_text(content, encoding="utf-8")
        else:
            write_tsv(content, folder / name)
    return tuple(folder / name for name in contents)
