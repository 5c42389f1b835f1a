"""All-or-nothing output folders: a run that fails leaves nothing behind and harms nothing that was there."""

import json
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import SCHEMA_VERSION

RECORD = "run.json"
_SCRATCH, _ARRIVING = ".wherefrom-", "arriving.json"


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
    """Refuse a folder that cannot take this command's result. Cheap, so call it before the work.

    If a run was killed while it replaced a result there, that result is put back.
    """
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file. The output needs a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not writable. Choose another output folder.")
    for backup in list(folder.glob(f"{_SCRATCH}*/old")):
        _discard(folder, backup.parent)
    record = read_record(folder)
    if record and record["command"] != command:
        raise InputError(f"{folder} holds the result of `{record['command']}`. Choose another output folder.")


@contextmanager
def staged_output(folder: Path, record: dict[str, Any], keep: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty folder to write in. On success its files and `record` replace the earlier result in `folder`.

    Files that no earlier run wrote are never replaced or removed. Those in `keep` stay part of the result.
    """
    check_destination(folder, record["command"])
    home = folder if folder.exists() else folder.absolute().parent
    home.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=home))
    try:
        staging = scratch / "new"
        staging.mkdir()
        yield staging
        text = json.dumps({**record, "files": sorted({*files_in(staging), *keep})}, indent=2, ensure_ascii=False)
        (staging / RECORD).write_text(text + "\n", encoding="utf-8")
        if folder.exists():
            _swap(folder, scratch, keep)
        else:
            staging.rename(folder)
    finally:
        _discard(folder, scratch)


def files_in(folder: Path) -> list[str]:
    """Every file below a folder, by its relative path, with the folder's own record last."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(names, key=lambda name: (name == RECORD, name))


def recorded_files(record: dict[str, Any] | None) -> list[str]:
    """The files that a record claims, as far as they lie within its folder."""
    names = (record or {}).get("files", [])
    return [name for name in names if not Path(name).is_absolute() and ".." not in Path(name).parts]


def _swap(folder: Path, scratch: Path, keep: Collection[str]) -> None:
    """Move the earlier result out and the new one in. `run.json` leaves first and arrives last."""
    earlier, arriving = read_record(folder), files_in(scratch / "new")
    leaving = [RECORD, *(name for name in recorded_files(earlier) if name not in keep)] if earlier else []
    if foreign := [name for name in arriving if name not in leaving and (folder / name).exists()]:
        raise InputError(f"Writing to {folder} would overwrite your {listing(foreign)}. Choose another output folder.")
    (scratch / _ARRIVING).write_text(json.dumps({"files": arriving}), encoding="utf-8")
    (scratch / "old").mkdir()
    _move(leaving, folder, scratch / "old")
    _move(arriving, scratch / "new", folder)


def _discard(folder: Path, scratch: Path) -> None:
    """Remove a scratch folder, and first undo its swap if that began and did not end. Safe to interrupt and repeat."""
    if (scratch / "old").is_dir() and (scratch / "new" / RECORD).exists():
        _move(recorded_files(json.loads((scratch / _ARRIVING).read_text(encoding="utf-8"))), folder, scratch / "new")
        _move(files_in(scratch / "old"), scratch / "old", folder)
        (scratch / "new" / RECORD).unlink()
    shutil.rmtree(scratch, ignore_errors=True)


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).is_file() and not (target / name).exists():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).rename(target / name)
