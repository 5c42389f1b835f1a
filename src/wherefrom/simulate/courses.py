"""Simulated time courses with planted truth: a trial that samples its subjects repeatedly, and daily rhythms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherefrom.core.expression import Scale
from wherefrom.core.types import Floats
from wherefrom.simulate.skin import SimulatedCourse, labelled

RHYTHM_CHANGES = ("same", "lost", "gained", "shifted")


def _sheet(**columns: object) -> pd.DataFrame:
    sheet = pd.DataFrame(columns)
    return sheet.set_axis(pd.Index([f"s{number + 1:03d}" for number in range(len(sheet))], name="sample"))


def _noise(rng: np.random.Generator, genes: int, samples: int) -> Floats:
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
    samples = _sheet(
        time=np.array(times)[step],
        subject=[f"patient{number + 1}" for number in subject],
        condition=np.where(treated, "treated", "placebo"),
    )
    kind, along = rng.choice(3, genes, p=[0.8, 0.1, 0.1]), step / (steps - 1)
    shapes = np.array([along, np.sin(np.pi * along), along > 0])
    course = shapes[rng.integers(len(shapes), size=genes)] * rng.choice([-1, 1], (genes, 1))
    course *= rng.lognormal(0, 0.3, (genes, 1)) * np.array([0 * treated, 1 + 0 * treated, treated])[kind]
    own = rng.normal(0, subject_sd, (genes, subjects, 1)) + rng.normal(0, wandering, (genes, subjects, steps)).cumsum(2)
    values = rng.normal(8, 1.5, (genes, 1)) + course + own.reshape(genes, -1) + _noise(rng, genes, len(step))
    expression = labelled(values, samples)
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
    samples = _sheet(time=time, genotype=np.where(mutant, "KO", "WT"))
    cycles, peak = rng.random(genes) < rhythmic, rng.uniform(0, 24, genes)
    amplitude = cycles * rng.lognormal(np.log(0.5), 0.5, genes)
    change = np.where(cycles, rng.choice(RHYTHM_CHANGES if knockout else ["same"], genes), "no rhythm")
    present = np.where(mutant, (change != "lost")[:, None], (change != "gained")[:, None])
    angle = 2 * np.pi / 24 * (time - peak[:, None] - 6 * np.outer(change == "shifted", mutant))
    values = rng.normal(9, 1.5, (genes, 1)) + np.outer(rng.normal(0, 0.3, genes), mutant)
    values += present * amplitude[:, None] * np.cos(angle) + _noise(rng, genes, len(time))
    if scale == "counts":
        values = rng.poisson(2**values * rng.lognormal(0, 0.3, len(time))).astype(float)
    expression = labelled(2**values if scale == "linear" else values, samples)
    truth = {"rhythmic": cycles, "amplitude": amplitude, "peak": np.where(cycles, peak, np.nan), "change": change}
    return SimulatedCourse(expression, samples, pd.DataFrame(truth, expression.index))
