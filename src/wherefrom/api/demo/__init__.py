"""`demo`: simulated studies, analysed end to end."""

import contextlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from wherefrom.api.demo.blood import blood
from wherefrom.api.demo.folder import DemoFolder, checksums
from wherefrom.api.demo.repeats import repeats
from wherefrom.api.demo.skin import skin
from wherefrom.api.demo.study import DemoStudy
from wherefrom.api.demo.testis import testis
from wherefrom.core.output import staged_output
from wherefrom.core.run import command, current_run
from wherefrom.formats.files import PathLike
from wherefrom.report.render import render_template

STUDIES = {"testis": testis, "blood": blood, "skin": skin, "repeats": repeats}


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
    folder = DemoFolder(Path(output).absolute(), [each for each in STUDIES if each not in studies])
    record = current_run().as_json({}) | folder.kept_record()
    # Relative paths keep the recorded inputs and the printed commands true once the folder is in its place.
    with staged_output(folder.path, record, folder.kept_files()) as staging, contextlib.chdir(staging):
        for each, study in studies.items():
            STUDIES[each](study)
            record["summary"][each] = [asdict(recovery) for recovery in study.recoveries]
            record["studies"][each] = study.as_json()
        record["checksums"] |= checksums(staging)
        if report:
            shown = [record["studies"][each] for each in STUDIES if each in record["studies"]]
            Path("report.html").write_text(render_template("demo.html", studies=shown), encoding="utf-8")
        folder.save_edited_files(record["checksums"])
    return Demo(Path(output), studies)
