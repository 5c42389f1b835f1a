"""`train --degenerate`: the probes with which a lab calibrates the model for its own platform."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.run import Run, note
from wherefrom.formats.fasta import fasta_text
from wherefrom.formats.genomic.oligos import read_oligos
from wherefrom.formats.tables.table import TableSource
from wherefrom.probes.model.weights import LONGEST, SHORTEST
from wherefrom.probes.training.degenerate import VARIANTS, degenerate_probes
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from wherefrom.report.page import Page

MOST_PARENTS = 5000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrainingProbesResult(Result):
    """`training_probes` becomes a training table once it has a column of intensities for each array."""

    training_probes: pd.DataFrame

    @property
    def answer(self) -> str:
        return (
            f"Wrote {self.summary['probes']:,} training probes for {counted(self.summary['perfect'], 'perfect probe')} "
            f"in {counted(self.summary['probesets'], 'probeset')}. Hybridise them, add a column of intensities for "
            "each array to training_probes.tsv, and give that to train."
        )

    def files(self) -> dict[str, Callable[[Path], object]]:
        names = self.training_probes["name"].str.replace(r"\s", "_", regex=True)
        text = fasta_text(zip(names, self.training_probes["sequence"], strict=True))
        return {"training_probes.fa": lambda path: path.write_text(text, encoding="utf-8")}

    def page(self) -> Page:
        from wherefrom.report.train import training_probes_page

        return training_probes_page(self.training_probes)


def training_probes(source: TableSource, run: Run, seed: int) -> TrainingProbesResult:
    listed = read_oligos(source, name="the probes")
    perfect = listed.drop_duplicates()
    if len(perfect) < len(listed):
        note(f"Left out {counted(len(listed) - len(perfect), 'repeated probe')}.")
    if len(perfect) > MOST_PARENTS:
        raise InputError(
            f"Each probe gets {VARIANTS} variants, so the limit is {MOST_PARENTS:,} probes, not {len(perfect):,}. "
            "The paper used 20 probesets of 10."
        )
    lengths = perfect["sequence"].str.len()
    if not (covered := lengths.between(SHORTEST, LONGEST)).all():
        probeset, length = perfect["probeset"][~covered].iloc[0], lengths[~covered].iloc[0]
        raise InputError(f"A probe of {probeset} has {length} bases; the model covers {SHORTEST} to {LONGEST}.")
    if (lengths == SHORTEST).any():
        note(f"Probes of {SHORTEST} bases get no deletions, which would leave them too short for the model.")
    probes = degenerate_probes(perfect, seed)
    summary = {"probes": len(probes), "perfect": len(perfect), "probesets": perfect["probeset"].nunique()}
    return TrainingProbesResult(run=run, summary=summary, training_probes=probes)
