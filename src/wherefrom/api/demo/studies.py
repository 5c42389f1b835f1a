"""The demo's studies: each one's chain of commands, and how much of its planted truth they find."""

import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import wherefrom
from wherefrom.api.models import load_model
from wherefrom.core.tsv import write_tsv
from wherefrom.simulate.annotation import simulate_annotation
from wherefrom.simulate.arrays import simulate_arrays
from wherefrom.simulate.comparisons import simulate_blood
from wherefrom.simulate.courses import simulate_skin
from wherefrom.simulate.hybridisation import simulate_hybridisation
from wherefrom.simulate.repeats import simulate_repeats
from wherefrom.simulate.testis import grade_calls, simulate_atlas, simulate_testis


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

    def run(self, command: str, *paths: Path, **options: Any) -> tuple[Any, Path]:
        result = getattr(wherefrom, command)(*paths, **options, seed=self.seed)
        folder = result.write(self.folder / command, report=self.report, index="../../report.html")
        words = ["wherefrom", command, *paths]
        for name, value in options.items():
            value = ",".join(value) if isinstance(value, list) else value
            words += [f"--{name.replace('_', '-')}", *(value if isinstance(value, tuple) else [value])]
        words += ["--seed", self.seed] * bool(self.seed)
        self.steps.append(Step(shlex.join(map(str, [*words, "-o", folder])), folder, result.answer))
        return result, folder


def testis(study: DemoStudy) -> None:
    study.title = "Which cell population: a maturing testis (after Ball et al. 2016)"
    truth = simulate_testis(batch_effect=0.1, rna_content=np.array([1, 1, 1, 1.5, 2, 3]), seed=study.seed)
    expression, cells, samples = truth.write(study.inputs)
    high = truth.pure > 1.2
    lists = {name: truth.pure.index[own & (high.sum(axis=1) == 1)] for name, own in high.items()}
    factors = {name: truth.baseline[genes].idxmax() for name, genes in lists.items()}
    silenced = truth.pure.index[high.iloc[:, 0]][::2]
    annotation = simulate_annotation(truth.pure.index, lists, factors=factors, silenced=silenced, seed=study.seed)
    files = annotation.write(study.inputs)
    atlas, labels = simulate_atlas(truth, measured=0.5, seed=study.seed).write(study.inputs)
    write_tsv(truth.cells.iloc[5::6], few := study.inputs / "five_counted.tsv")

    assigned, folder = study.run("assign", expression, cells, samples=samples)
    sets = {name: files[name] for name in ("ontology", "annotations", "gene_table")}
    enriched, _ = study.run("enrich", folder, **sets, expression=expression)
    network, _ = study.run(
        "regulators", folder, promoters=files["promoters"], motifs=files["motifs"], expression=expression
    )
    estimated, _ = study.run("deconvolve", expression, atlas, labels=labels, counted=few, samples=samples)

    close = (estimated.composition - truth.true_shares).abs().to_numpy() < 0.05
    graded = grade_calls(assigned.genes, truth.pure)
    counts = (len(graded.query(rule)) for rule in ("marker", "marker & right", "called & ~right"))
    study.recoveries += [
        Recovery("Markers, in the right populations", *counts),
        Recovery.in_lists("Gene sets", annotation.truth, enriched.enrichment, "term"),
        Recovery.in_lists("Motifs", annotation.truth, network.motifs, "motif"),
        Recovery("Shares, estimated from an atlas to within 5 points", close.size, int(close.sum()), None),
    ]


def blood(study: DemoStudy) -> None:
    study.title = "The cells or their genes: whole blood of patients and controls"
    truth = simulate_blood(samples=120, seed=study.seed)
    counts, samples, cells = truth.write(study.inputs)
    folds = truth.log2_fold
    induced = {name: folds.index[folds[name] > 0] for name in folds.columns[:2]}
    annotation = simulate_annotation(folds.index, induced, seed=study.seed)
    files = annotation.write(study.inputs)

    contrast = ("group", "patient", "control")
    compared, folder = study.run(
        "compare", counts, samples, design="~ batch + group", contrast=contrast, composition=cells
    )
    enriched, _ = study.run(
        "enrich", folder, **{name: files[name] for name in ("ontology", "annotations", "gene_table")}
    )

    calls, planted = compared.within.query("called and population != 'unclear'"), folds.index[folds.any(axis=1)]
    true = folds.stack().loc[list(zip(calls.index, calls["population"], strict=True))].to_numpy()
    right = (calls["log2_fold"] * true > 0).groupby("gene").all()
    regulated = compared.differential.index[compared.differential["cause"].isin(["regulation", "both"])]
    study.recoveries += [
        Recovery.of("Regulated genes, apart from composition", planted, regulated),
        Recovery("Regulated genes, in the right populations", len(planted), int(right.sum()), int((~right).sum())),
        Recovery.in_lists("Gene sets", annotation.truth, enriched.enrichment, "term"),
    ]


def skin(study: DemoStudy) -> None:
    study.title = "Which cycle: skin through the hair cycle (after Lin et al. 2004)"
    truth = simulate_skin(genes=3000, seed=study.seed)
    cels, layout = simulate_arrays(np.exp2(truth.expression), seed=study.seed).write(study.inputs)
    write_tsv(truth.samples, samples := study.inputs / "samples.tsv")
    cyclic = truth.truth[truth.truth["cyclic"]]
    annotation = simulate_annotation(truth.truth.index, cyclic.groupby("pattern").groups, seed=study.seed)
    files = annotation.write(study.inputs)

    _, summarised = study.run("summarize", cels, layout=layout)
    cycling, tested = study.run("cycle", summarised, samples)
    _, clustered = study.run("cluster", summarised, samples, genes=tested)
    enriched, _ = study.run("enrich", clustered, ontology=files["ontology"], annotations=files["annotations"])
    study.recoveries += [
        Recovery.of("Cycle genes", cyclic.index, cycling.genes.index[cycling.genes["called"]]),
        Recovery.in_lists("Gene sets", annotation.truth, enriched.enrichment, "term"),
    ]


def repeats(study: DemoStudy) -> None:
    study.title = "Which locus: copies of three retrovirus families (after Becker et al. 2017)"
    truth = simulate_repeats(seed=study.seed)
    files = truth.write(study.inputs)

    _, database = study.run("loci", files["genome.fa.out"], families=files["families.tsv"])
    array, designed = study.run("design", database, files["genome.fa"])
    measurable = array.loci[array.loci["locus"].isin(array.probes["locus"])]
    chosen = measurable.groupby("family").sample(3, random_state=study.seed)["locus"].tolist()
    expressed = {"healthy": chosen[::3], "tumour": chosen}
    scans = simulate_hybridisation(
        array.tables()["order"], array.loci, truth.genome, load_model(), expressed, seed=study.seed
    )
    cels, samples = scans.write(study.inputs)
    _, summarised = study.run("summarize", cels, layout=designed)
    compared, _ = study.run(
        "compare", summarised, samples, contrast=("group", "tumour", "healthy"), annotation=designed
    )
    called = compared.loci.reset_index().query("called")["locus"]
    study.recoveries.append(
        Recovery.of("Loci switched on, among silent paralogs", set(chosen) - set(chosen[::3]), called)
    )
    if len(called):
        assays, _ = study.run("primers", database, files["genome.fa"], locus=called.tolist())
        study.recoveries.append(Recovery.of("Called loci with specific qPCR primers", called, assays.primers["locus"]))


STUDIES = {"testis": testis, "blood": blood, "skin": skin, "repeats": repeats}
