"""Replicated time courses reduced to a mean and a sum of squares for each gene and time point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers
from wherefrom.stats.linear import mean_square

# A course whose time points differ by less than this share of its level is constant but for rounding.
ROUNDING = 1e-10


@dataclass(frozen=True)
class Courses:
    """Genes × time points. Where a gene has no replicate, its mean and sum of squares are zero."""

    means: Floats
    squares: Floats
    replicates: Integers
    shapes: bool = False  # whether they are standardised

    def __len__(self) -> int:
        return len(self.means)

    def take(self, genes: Integers | Flags) -> "Courses":
        return Courses(self.means[genes], self.squares[genes], self.replicates[genes], self.shapes)

    @cached_property
    def seen(self) -> Flags:
        return self.replicates > 0

    @property
    def observed(self) -> Floats:
        return np.where(self.seen, self.means, np.nan)

    @property
    def df(self) -> Floats:
        return np.maximum(self.replicates - 1, 0).astype(float)

    @property
    def noise(self) -> Floats:
        """Each gene's variance between replicates, pooled over time points; NaN where it has none."""
        return mean_square(self.squares.sum(axis=1), self.df.sum(axis=1))

    @cached_property
    def level(self) -> Floats:
        """Each gene's mean over its time points, as a column."""
        return np.asarray(self.means.sum(axis=1) / np.maximum(self.seen.sum(axis=1), 1))[:, None]

    @cached_property
    def amplitude(self) -> Floats:
        """The standard deviation of each gene's time points, as a column; 0 if it is constant."""
        squares = np.sum(self.seen * (self.means - self.level) ** 2, axis=1)
        amplitude = np.sqrt(squares / np.maximum(self.seen.sum(axis=1) - 1, 1))[:, None]
        return np.where(amplitude > ROUNDING * np.abs(self.level), amplitude, 0)

    def standardized(self) -> "Courses":
        """Shapes alone: level 0 and amplitude 1. A constant course has no shape and becomes unobserved."""
        replicates = self.replicates * (self.amplitude > 0)
        scale = np.divide(1, self.amplitude, out=np.zeros_like(self.means), where=replicates > 0)
        return Courses((self.means - self.level) * scale, self.squares * scale**2, replicates, shapes=True)

    @cached_property
    def average(self) -> Floats:
        """The course of the average gene."""
        return np.asarray(self.means.sum(axis=0) / np.maximum(self.seen.sum(axis=0), 1))

    @cached_property
    def filled(self) -> Floats:
        return np.where(self.seen, self.means, self.average)

    @cached_property
    def variance(self) -> float:
        """The scatter of all values about the average course; 1 if there is none, so that it can serve as a unit."""
        return float(self.filled.var(axis=0).mean() + self.squares.sum() / max(self.replicates.sum(), 1)) or 1.0

    @cached_property
    def cells(self) -> tuple[Integers, Integers]:
        """The distinct pairs of a time point and a number of replicates. Means in one cell are equally precise."""
        width = self.replicates.max() + 1
        keys = self.replicates + width * np.arange(self.means.shape[1])
        return np.divmod(np.flatnonzero(np.bincount(keys[self.seen])), width)

    @cached_property
    def moments(self) -> Floats:
        """4 × cells × genes: 1, the mean less the average, its square and the sum of squares; 0 outside a cell."""
        times, counts = self.cells
        inside = self.replicates.T[times] == counts[:, None]
        means = inside * (self.means - self.average).T[times]
        return np.array([inside, means, means**2, inside * self.squares.T[times]])


def summarize_courses(values: Floats, time: Integers) -> Courses:
    """Reduce genes × samples, where NaN is missing; `time` numbers each sample's time point from zero."""
    membership = np.eye(int(time.max()) + 1)[time]
    seen = ~np.isnan(values)
    replicates = seen @ membership
    deviations = np.where(seen, values, 0.0)
    means = deviations @ membership / np.maximum(replicates, 1)
    np.subtract(deviations, means @ membership.T, out=deviations, where=seen)
    squares = np.square(deviations, out=deviations) @ membership
    return Courses(means, squares, replicates.astype(np.int64))


def unit_shapes(courses: Floats) -> Floats:
    """Courses scaled so that the dot product of two is their correlation."""
    shapes = courses - courses.mean(axis=1, keepdims=True)
    return np.asarray(shapes / np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), 1e-300))
