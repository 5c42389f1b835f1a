"""Simulated time courses with planted truth: mouse skin as in Lin et al. 2004, clusters, a trial and daily rhythms."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.expression import Scale
from wherefrom.core.types import Floats
from wherefrom.simulate.common import numbered, write_files

PHASES = ("P1", "P6", "P14", "P17", "P23")
TIMES = (*PHASES, "9 weeks", "5 months", "1 year")
REPLICATES = (3, 3, 3, 3, 3, 3, 3, 4)
# log2 courses over early, middle and late anagen, catagen and telogen.
PATTERNS = {
    "early anagen": (1.0, 0.6, -0.2, -0.6, -0.8),
    "middle anagen": (-0.2, 1.0, 0.6, -0.4, -1.0),
    "late anagen": (-1.0, 0.2, 1.0, 0.7, -0.9),
    "catagen peak": (-0.3, -0.3, -0.2, 1.2, -0.4),
    "catagen drop": (0.3, 0.3, 0.4, -1.3, 0.3),
    "rise at catagen": (-0.5, -0.7, -0.6, 0.8, 1.0),
    "low in anagen": (0.7, -0.8, -0.9, 0.0, 1.0),
    "telogen peak": (-0.5, -0.2, -0.1, -0.5, 1.3),
}
BACKGROUND, BACKGROUND_NOISE = 20.0, 8.0

RHYTHM_CHANGES = ("same", "lost", "gained", "shifted")


@dataclass(frozen=True)
class SimulatedCourse:
    """`truth` is by gene. `mixtures` holds each asynchronous sample's true shares of the phases."""

    expression: pd.DataFrame
    samples: pd.DataFrame
    truth: pd.DataFrame
    mixtures: pd.DataFrame | None = None
    detection: pd.DataFrame | None = None
    known: pd.DataFrame | None = None

    def write(self, folder: Path) -> dict[str, Path]:
        """Write each table as `<name>.tsv`, and give the paths by name."""
        tables = {f"{name}.tsv": table for name, table in vars(self).items() if table is not None}
        return {path.stem: path for path in write_files(folder, tables)}


def _labelled(values: Floats, samples: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(values, numbered("gene", len(values), 5, "gene"), samples.index.rename(None))


def _mice(replicates: tuple[int, ...]) -> pd.DataFrame:
    return pd.DataFrame({"time": np.repeat(TIMES, replicates)}, numbered("mouse", sum(replicates), 2, "sample"))


def _noise(rng: np.random.Generator, shape: tuple[int, int], tails: float | None) -> Floats:
    """Unit variance, normal or Student t."""
    return rng.normal(size=shape) if tails is None else rng.standard_t(tails, shape) * np.sqrt(1 - 2 / tails)


def simulate_skin(
    *,
    genes: int = 6000,
    cyclic: float = 0.3,
    drifting: float = 0.3,
    replicates: tuple[int, ...] = REPLICATES,
    scale: Scale = "log2",
    tails: float | None = None,
    poor_array: float = 1.0,
    batch: float = 0.0,
    seed: int = 0,
) -> SimulatedCourse:
    """Five synchronous ages, then three at which each mouse is its own mixture of the five phases.

    `cyclic` and `drifting` are the shares of genes that follow the hair cycle and that change with age. `tails` makes
    the noise Student t, `poor_array` multiplies that of the last array, and `batch` is the size of an effect on every
    other mouse. On the linear scale there is additive background too, a fifth of genes are silent, and calls are made.
    """
    rng = np.random.default_rng(seed)
    samples, time = _mice(replicates), np.repeat(np.arange(len(TIMES)), replicates)
    late = time >= len(PHASES)
    samples["period"] = np.where(late, "asynchronous", "synchronous")
    shares = np.eye(len(PHASES))[np.where(late, 0, time)]
    shares[late] = rng.dirichlet([0.5, 0.6, 0.6, 0.4, 1.4], late.sum())

    expressed = rng.random(genes) >= (0.2 if scale == "linear" else 0)
    cycles, drifts = (rng.random((2, genes)) < [[cyclic], [drifting]]) & expressed
    pattern = rng.integers(len(PATTERNS), size=genes)
    course = np.array(list(PATTERNS.values()))[pattern] + rng.normal(0, 0.12, (genes, len(PHASES)))
    course *= (cycles * rng.lognormal(np.log(0.8), 0.45, genes))[:, None]
    drift = np.outer(drifts * rng.normal(0, 0.5, genes), np.exp(-time / 2))
    noise = _noise(rng, (genes, len(time)), tails) * 0.15 * np.sqrt(8 / rng.chisquare(8, (genes, 1)))
    noise[:, -1] *= poor_array
    values = rng.normal(9, 1.5, (genes, 1)) + np.log2(2**course @ shares.T) + drift + noise
    if batch:
        samples["batch"] = np.arange(len(time)) % 2 + 1
        values += np.outer(rng.normal(0, batch, genes), samples["batch"] == 2)

    detection = None
    if scale == "counts":
        values = rng.poisson(2**values * rng.lognormal(0, 0.3, len(time))).astype(float)
    elif scale == "linear":
        values = expressed[:, None] * 2**values + rng.normal(BACKGROUND, BACKGROUND_NOISE, values.shape)
        calls = np.array(["A", "M", "P"])[np.digitize((values - BACKGROUND) / BACKGROUND_NOISE, [2, 2.5])]
        detection = _labelled(calls, samples)
    expression = _labelled(values, samples)
    names = np.where(cycles, np.array(list(PATTERNS))[pattern], "")
    truth = pd.DataFrame({"cyclic": cycles, "pattern": names, "drifting": drifts}, expression.index)
    mixtures = pd.DataFrame(shares[late], samples.index[late], PHASES)
    known = pd.DataFrame({"gene": truth.index[cycles][:40]})
    return SimulatedCourse(expression, samples, truth, mixtures, detection, known)


def with_factors(study: SimulatedCourse, sizes: Sequence[float], *, share: float = 1.0, seed: int = 0) -> pd.DataFrame:
    """Log2 expression plus a hidden factor of each size. Every factor moves its own `share` of the genes."""
    rng, (genes, samples) = np.random.default_rng([seed, 1]), study.expression.shape
    loadings = rng.normal(0, sizes, (genes, len(sizes))) * (rng.random((genes, len(sizes))) < share)
    return study.expression + loadings @ rng.normal(size=(len(sizes), samples))


def simulate_clusters(*, genes: int = 2500, clusters: int = 30, rough: bool = False, seed: int = 0) -> SimulatedCourse:
    """Log2 courses from the paper's mixture model, with clusters of unequal size.

    `rough` breaks its assumptions as real genes do: each has its own amplitude and noise level, departs from its
    cluster smoothly over time, and has outliers.
    """
    rng = np.random.default_rng(seed)
    samples, time, times = _mice(REPLICATES), np.repeat(np.arange(len(TIMES)), REPLICATES), len(TIMES)
    member = rng.choice(clusters, genes, p=rng.dirichlet(np.full(clusters, 6.0)))
    centre = rng.normal(size=(clusters, times))[member]
    if rough:
        smooth = np.linalg.cholesky(0.7 ** np.abs(np.arange(times)[:, None] - np.arange(times)))
        level = centre * rng.lognormal(0, 0.3, (genes, 1)) + 0.3 * _noise(rng, (genes, times), 5) @ smooth.T
        noise = _noise(rng, (genes, len(time)), 4) * rng.lognormal(-1, 0.5, (genes, 1))
    else:
        level = rng.normal(centre, rng.uniform(0.1, 0.4, (clusters, times))[member])
        noise = rng.normal(0, rng.lognormal(-0.6, 0.5, (clusters, times))[member][:, time])
    expression = _labelled(level[:, time] + noise, samples)
    return SimulatedCourse(expression, samples, pd.DataFrame({"cluster": member + 1}, expression.index))


def _gene_noise(rng: np.random.Generator, genes: int, samples: int) -> Floats:
    return rng.normal(0, 0.25, (genes, samples)) * np.sqrt(8 / rng.chisquare(8, (genes, 1)))


def simulate_trial(
    *,
    genes: int = 3000,
    subjects: int = 12,
    times: Sequence[float] = (0, 1, 3, 7, 14),
    subject_sd: float = 1.0,
    wandering: float = 0.0,
    seed: int = 0,
) -> SimulatedCourse:
    """Log2 values of subjects on placebo or treated, each sampled at every time.

    A tenth of the genes change in both arms, and a tenth in the treated arm alone. Each subject has its own level of
    each gene, from which it wanders by steps of size `wandering`.
    """
    rng, steps = np.random.default_rng(seed), len(times)
    subject, step = np.divmod(np.arange(subjects * steps), steps)
    treated = subject % 2 == 1
    samples = pd.DataFrame({"time": np.array(times)[step]}, numbered("s", len(step), 3, "sample"))
    samples["subject"] = numbered("patient", subjects)[subject]
    samples["condition"] = np.where(treated, "treated", "placebo")
    kind, along = rng.choice(3, genes, p=[0.8, 0.1, 0.1]), step / (steps - 1)
    shapes = np.array([along, np.sin(np.pi * along), along > 0])
    course = shapes[rng.integers(len(shapes), size=genes)] * rng.choice([-1, 1], (genes, 1))
    course *= rng.lognormal(0, 0.3, (genes, 1)) * np.array([0 * treated, 1 + 0 * treated, treated])[kind]
    own = rng.normal(0, subject_sd, (genes, subjects, 1)) + rng.normal(0, wandering, (genes, subjects, steps)).cumsum(2)
    values = rng.normal(8, 1.5, (genes, 1)) + course + own.reshape(genes, -1) + _gene_noise(rng, genes, len(step))
    expression = _labelled(values, samples)
    truth = pd.DataFrame({"changing": kind > 0, "differing": kind == 2}, expression.index)
    return SimulatedCourse(expression, samples, truth)


def simulate_rhythms(
    *,
    genes: int = 3000,
    times: Sequence[float] = (0, 4, 8, 12, 16, 20),
    replicates: int = 3,
    rhythmic: float = 0.3,
    knockout: bool = False,
    scale: Scale = "log2",
    seed: int = 0,
) -> SimulatedCourse:
    """Cosines of 24 hours in wild-type mice, as log2 values or counts; amplitudes are about 0.5 in log2.

    With `knockout` there is a second genotype, in which each rhythm is the same, lost, gained or 6 hours later.
    """
    rng = np.random.default_rng(seed)
    time = np.tile(np.repeat(times, replicates), 1 + knockout)
    mutant = np.arange(len(time)) >= len(times) * replicates
    samples = pd.DataFrame({"time": time}, numbered("s", len(time), 3, "sample"))
    samples["genotype"] = np.where(mutant, "KO", "WT")
    cycles, peak = rng.random(genes) < rhythmic, rng.uniform(0, 24, genes)
    amplitude = cycles * rng.lognormal(np.log(0.5), 0.5, genes)
    change = np.where(cycles, rng.choice(RHYTHM_CHANGES if knockout else ["same"], genes), "no rhythm")
    present = np.where(mutant, (change != "lost")[:, None], (change != "gained")[:, None])
    angle = 2 * np.pi / 24 * (time - peak[:, None] - 6 * np.outer(change == "shifted", mutant))
    values = rng.normal(9, 1.5, (genes, 1)) + np.outer(rng.normal(0, 0.3, genes), mutant)
    values += present * amplitude[:, None] * np.cos(angle) + _gene_noise(rng, genes, len(time))
    if scale == "counts":
        values = rng.poisson(2**values * rng.lognormal(0, 0.3, len(time))).astype(float)
    expression = _labelled(2**values if scale == "linear" else values, samples)
    truth = {"rhythmic": cycles, "amplitude": amplitude, "peak": np.where(cycles, peak, np.nan), "change": change}
    return SimulatedCourse(expression, samples, pd.DataFrame(truth, expression.index))
