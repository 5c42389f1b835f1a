"""All-or-nothing output folders: a run that fails leaves nothing behind and harms nothing that was there."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import SCHEMA_VERSION

RECORD = "run.json"


def read_record(folder: Path) -> dict[str, Any] | None:
    """The `run.json` of an output folder, or None if the folder is not one of ours."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(record, dict) or not {"schema_version", "command"} <= record.keys():
        return None
    if not isinstance(record["schema_version"], int) or record["schema_version"] > SCHEMA_VERSION:
        raise InputError(f"{folder} was written by a newer wherefrom. Upgrade to use it.")
    return record


def check_destination(folder: Path, command: str) -> None:
    """Refuse a folder that cannot take this command's result. Cheap, so call it before the work."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. The output needs a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not writable. Choose another output folder.")
    record = read_record(folder)
    if record and record["command"] != command:
        raise InputError(f"{folder} holds the result of `{record['command']}`. Choose another output folder.")


@contextmanager
def staged_output(folder: Path, record: dict[str, Any]) -> Iterator[Path]:
    """Yield an empty folder to write in. On success its files and `record` replace the earlier result in `folder`.

    Files that no earlier run wrote are never replaced or removed.
    """
    check_destination(folder, record["command"])
    home = folder if folder.exists() else folder.absolute().parent
    home.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".wherefrom-", dir=home))
    try:
        staging = scratch / "new"
        staging.mkdir()
        yield staging
        files = sorted(path.relative_to(staging).as_posix() for path in staging.rglob("*") if path.is_file())
        text = json.dumps({**record, "files": files}, indent=2, ensure_ascii=False)
        (staging / RECORD).write_text(text + "\n", encoding="utf-8")
        if folder.exists():
            _swap(folder, staging, [*files, RECORD], scratch / "old")
        else:
            staging.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap(folder: Path, staging: Path, files: list[str], backup: Path) -> None:
    """Move the earlier result out and the new one in. `run.json` leaves first and arrives last."""
    earlier = read_record(folder)
    listed = [RECORD, *earlier.get("files", [])] if earlier else []
    ours = [name for name in listed if not Path(name).is_absolute() and ".." not in Path(name).parts]
    if foreign := [name for name in files if name not in ours and (folder / name).exists()]:
        raise InputError(f"Writing to {folder} would overwrite your {listing(foreign)}. Choose another output folder.")
    moves = [(folder / name, backup / name) for name in ours if (folder / name).is_file()]
    moves += [(staging / name, folder / name) for name in files]
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                target.rename(source)
        raise
