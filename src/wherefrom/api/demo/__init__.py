"""`demo`: simulated studies, analysed end to end."""

import contextlib
import itertools
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from wherefrom.api.demo.studies import STUDIES, DemoStudy
from wherefrom.core.errors import listing
from wherefrom.core.output import check_destination, files_in, read_record, recorded_files, staged_output
from wherefrom.core.run import command, current_run, note
from wherefrom.formats.files import PathLike, checksum
from wherefrom.report.render import render_template


@dataclass(frozen=True, repr=False)
class Demo:
    folder: Path
    studies: dict[str, DemoStudy]

    def __repr__(self) -> str:
        """Each step's answer, under its study's title."""
        return "\n\n".join(
            "\n  ".join([f"{study.title}, simulated", *(f"{step.folder.name}: {step.answer}" for step in study.steps)])
            for study in self.studies.values()
        )


@command
def demo(
    name: Literal["testis", "blood", "skin", "repeats"] | None = None,
    *,
    output: PathLike = "wherefrom-demo",
    report: bool = True,
    seed: int = 0,
    threads: int | None = None,
) -> Demo:
    """Simulate one study ("testis", "blood", "skin" or "repeats") or all four, and run every step on it.

    Args:
        name: The study; by default all of them.
        output: Gets each study's input files and results, and a `report.html` that links to their reports. Other
            studies in it stay, and a file that you changed there is saved under `edited-1/` before it is replaced.
        report: Whether to write the reports.
        seed: Fixes the simulation.
        threads: By default, all cores.

    Returns:
        The folder, and each study's steps with their answers and how much of the planted truth they found.

    Example:
        >>> import wherefrom
        >>> wherefrom.demo("skin", output="demo", report=False).studies["skin"].steps[0].folder.name
        'summarize'
    """
    studies = {each: DemoStudy(Path(each), report, seed) for each in ([name] if name else STUDIES)}
    folder, others = Path(output).absolute(), STUDIES.keys() - studies.keys()
    check_destination(folder, "demo")
    earlier, record = read_record(folder) or {}, current_run().as_json({})
    # What an earlier demo wrote of the other studies stays, in the folder and in its record.
    kept = {file for file in recorded_files(earlier) if file.partition("/")[0] in others}
    for part in ("summary", "studies", "checksums"):
        record[part] = {key: value for key, value in earlier.get(part, {}).items() if key in others or key in kept}
    # Relative paths keep the recorded inputs and the printed commands true once the folder is in its place.
    with staged_output(folder, record, kept) as staging, contextlib.chdir(staging):
        for each, study in studies.items():
            STUDIES[each](study)
            record["summary"][each] = [asdict(recovery) for recovery in study.recoveries]
            record["studies"][each] = study.as_json()
        record["checksums"] |= {file: checksum(staging / file) for file in files_in(staging)}
        if report:
            shown = [record["studies"][each] for each in STUDIES if each in record["studies"]]
            Path("report.html").write_text(render_template("demo.html", studies=shown), encoding="utf-8")
        replaced = [file for file in recorded_files(earlier) if file not in kept]
        _save_edited(folder, replaced, earlier.get("checksums", {}), record["checksums"])
    return Demo(Path(output), studies)


def _save_edited(folder: Path, files: list[str], written: Mapping[str, str], arriving: Mapping[str, str]) -> None:
    """Copy aside each of the files that is neither as it was written nor as it will be."""
    # Release 0.2.0 kept no checksums, and its results differ from ours without anyone's help.
    known = [name for name in files if (name in written or "/inputs/" in name) and (folder / name).is_file()]
    if edited := [name for name in known if checksum(folder / name) not in (written.get(name), arriving.get(name))]:
        aside = next(path for number in itertools.count(1) if not (path := folder / f"edited-{number}").exists())
        for name in edited:
            (aside / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(folder / name, aside / name)
        note(f"Saved the files that you changed in {aside}: {listing(edited)}.")
