"""Replicated time courses reduced to what the mixture needs: a mean and a sum of squares per gene and time point."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherefrom.core.types import Flags, Floats, Integers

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

    @property
    def observed(self) -> Floats:
        """The means, with NaN where nothing was measured."""
        return np.where(self.replicates > 0, self.means, np.nan)

    @cached_property
    def cells(self) -> tuple[Integers, Integers, Integers]:
        """Number the distinct (time point, replicates) pairs: each entry's cell, each cell's time and replicates."""
        width = int(self.replicates.max()) + 1
        keys = self.replicates + width * np.arange(self.means.shape[1])
        present = np.bincount(keys.ravel()) > 0
        times, replicates = np.divmod(np.flatnonzero(present), width)
        return (np.cumsum(present) - 1)[keys], times, replicates

    @cached_property
    def usual_replicates(self) -> Floats:
        return np.asarray(self.replicates.mean(axis=0))

    @cached_property
    def filled(self) -> Floats:
        """The means, with the average gene's in the gaps."""
        average = self.means.sum(axis=0) / np.maximum((self.replicates > 0).sum(axis=0), 1)
        return np.where(self.replicates > 0, self.means, average)

    @cached_property
    def variance(self) -> float:
        """The scatter of all values about the average course; 1 if there is none, so that it can serve as a unit."""
        return float(self.filled.var(axis=0).mean() + self.squares.sum() / max(self.replicates.sum(), 1)) or 1.0

    @cached_property
    def level_and_amplitude(self) -> tuple[Floats, Floats]:
        """Each gene's mean over its time points and their standard deviation, as columns."""
        seen = self.replicates > 0
        times = seen.sum(axis=1, keepdims=True)
        level = self.means.sum(axis=1, keepdims=True) / np.maximum(times, 1)
        squares = np.sum(seen * (self.means - level) ** 2, axis=1, keepdims=True)
        return level, np.sqrt(squares / np.maximum(times - 1, 1))

    @property
    def varying(self) -> Flags:
        level, amplitude = self.level_and_amplitude
        return np.asarray(amplitude > ROUNDING * np.abs(level)).ravel()

    @property
    def noisy(self) -> Flags:
        """Genes whose time points differ by less than twice the variance that their replicates would give."""
        df = np.maximum(self.replicates - 1, 0).sum(axis=1)
        error = self.squares.sum(axis=1) / np.maximum(df, 1) / np.maximum(self.replicates.mean(axis=1), 1)
        return np.asarray(self.level_and_amplitude[1].ravel() ** 2 < 2 * error)

    def standardized(self) -> "Courses":
        """Shapes alone: level 0 and amplitude 1. A constant course has no shape and becomes unobserved."""
        level, amplitude = self.level_and_amplitude
        replicates = self.replicates * self.varying[:, None]
        scale = np.divide(replicates > 0, amplitude, out=np.zeros_like(self.means), where=replicates > 0)
        return Courses((self.means - level) * scale, self.squares * scale**2, replicates, shapes=True)

    def unstandardize(self, shapes: Floats) -> Floats:
        """Give standardised courses these genes' level and amplitude again."""
        level, amplitude = self.level_and_amplitude
        return level + amplitude * shapes

    def canonical_order(self) -> Integers:
        """An order of genes that depends on their values alone, so that shuffling rows cannot change a fit."""
        keys = [np.sum(part, axis=1) for part in (self.squares, np.sin(self.means), self.means**2)]
        # Rounding hides the order of summation; sin() tells apart standardised courses, whose squares sum alike.
        return np.lexsort([*self.means.T, *(key.astype(np.float32) for key in keys)])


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
