"""What a second demo keeps of the first: the other studies, and the files that the user changed."""

import itertools
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from wherefrom.core.errors import listing
from wherefrom.core.output import check_destination, files_in, read_record, recorded_files
from wherefrom.core.run import note
from wherefrom.formats.files import checksum


class DemoFolder:
    def __init__(self, path: Path, kept_studies: Collection[str]) -> None:
        check_destination(path, "demo")
        self.path, self._kept, self._record = path, kept_studies, read_record(path) or {}

    def kept_files(self) -> list[str]:
        return list(filter(self._is_kept, recorded_files(self._record)))

    def kept_record(self) -> dict[str, Any]:
        """The earlier record's entries for the studies that stay."""
        return {
            part: {name: value for name, value in self._record.get(part, {}).items() if self._is_kept(name)}
            for part in ("summary", "studies", "checksums")
        }

    def save_edited_files(self, arriving: Mapping[str, str]) -> None:
        """Copy aside each file about to be replaced that is neither as it was written nor as it will be."""
        written = self._record.get("checksums", {})
        edited = [
            name
            for name in recorded_files(self._record)
            # Release 0.2.0 kept no checksums, and its results differ from ours without anyone's help.
            if (name in written or "/inputs/" in name) and not self._is_kept(name) and (self.path / name).is_file()
            if checksum(self.path / name) not in (written.get(name), arriving.get(name))
        ]
        if edited:
            aside = next(path for number in itertools.count(1) if not (path := self.path / f"edited-{number}").exists())
            for name in edited:
                (aside / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.path / name, aside / name)
            note(f"Saved the files that you changed in {aside}: {listing(edited)}.")

    def _is_kept(self, name: str) -> bool:
        return name.partition("/")[0] in self._kept


def checksums(folder: Path) -> dict[str, str]:
    return {name: checksum(folder / name) for name in files_in(folder)}
