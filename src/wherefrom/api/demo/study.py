"""A study of the demo: its chain of commands, and how much of its planted truth they find."""

import shlex
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from wherefrom.report.result import Result


@dataclass(frozen=True)
class Step:
    command_line: str
    folder: Path
    answer: str


@dataclass(frozen=True)
class Recovery:
    """What a step found of something that the simulation planted."""

    what: str
    planted: int
    found: int
    wrong: int | None  # calls of things that were not planted, where those can be counted

    @classmethod
    def of(cls, what: str, planted: Any, called: Any, *, only_planted: bool = True) -> "Recovery":
        planted, called = set(planted), set(called)
        return cls(what, len(planted), len(planted & called), len(called - planted) if only_planted else None)

    @classmethod
    def in_lists(cls, what: str, truth: pd.DataFrame, table: pd.DataFrame, column: str) -> "Recovery":
        """Lists share genes, so a set planted in one is rightly found in others too; only misses are counted."""
        called = table.reset_index().query("called")[column]
        return cls.of(f"{what} planted in the lists", truth[column], called, only_planted=False)


@dataclass
class DemoStudy:
    """Runs each step as a user would: from files, with the last step's folder as it stands."""

    folder: Path
    report: bool
    seed: int
    title: str = ""
    steps: list[Step] = field(default_factory=list)
    recoveries: list[Recovery] = field(default_factory=list)

    @property
    def inputs(self) -> Path:
        return self.folder / "inputs"

    def as_json(self) -> dict[str, Any]:
        """What the demo's index shows of the study."""
        steps = [asdict(step) | {"folder": step.folder.as_posix(), "name": step.folder.name} for step in self.steps]
        recoveries = list(map(asdict, self.recoveries))
        return {"title": self.title, "report": self.report, "steps": steps, "recoveries": recoveries}

    def run(self, command: Callable[..., Result], *paths: Path, **options: Any) -> tuple[Any, Path]:
        result = command(*paths, **options, seed=self.seed)
        folder = result.write(self.folder / command.__name__, report=self.report, index="../../report.html")
        words = ["wherefrom", command.__name__, *paths]
        for name, value in options.items():
            value = ",".join(value) if isinstance(value, list) else value
            words += [f"--{name.replace('_', '-')}", *(value if isinstance(value, tuple) else [value])]
        words += ["--seed", self.seed] * bool(self.seed)
        self.steps.append(Step(shlex.join(map(str, [*words, "-o", folder])), folder, result.answer))
        return result, folder
