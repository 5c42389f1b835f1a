"""Permutation-based maximum covariance analysis, as Ball et al. (2016) and their R package define it."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from wherefrom.core.errors import InputError
from wherefrom.core.threads import blocks, thread_map
from wherefrom.core.types import Floats, Integers

Null = Literal["each", "overall"]

_PERMUTATIONS_PER_BATCH = 50
_GENES_PER_BLOCK = 1024
_LAST_STEP = 100_000


@dataclass(frozen=True)
class Pmca:
    tau: float
    fpr: Floats  # populations × depths
    depths: Integers  # (concordant, negative) × genes × populations: the deepest component matched, or 0
    scores: Floats  # likewise: the summed distance over all components; the smaller, the more alike


def pmca(shares: Floats, logs: Floats, *, null: Null, permutations: int, fpr: float, by: int, seed: int) -> Pmca:
    """`shares` is populations × samples and `logs` genes × samples, with no gaps."""
    centred = logs - logs.mean(axis=1, keepdims=True)
    projection, zx = (part[0] for part in _decompose(shares[None], centred.T @ centred))
    zy = _unit_rms(centred @ projection.T, axis=1)
    widths = zx.std(axis=0, ddof=1)
    permuted = _PermutedData(shares, centred, null, permutations, seed)
    rates: dict[int, Floats] = {}

    def passes(step: int) -> bool:
        if step not in rates:
            steps = [other for other in (step - 1, step) if other >= 0 and other not in rates]
            rates.update(zip(steps, permuted.rates([widths / _tau(other) for other in steps]), strict=True))
        return bool(rates[step][:, by - 1].max() <= fpr)

    # A first look at one batch nearly always finds the step, so that one pass over all permutations confirms it.
    step = _first_passing(passes, _first_passing(permuted.pilot(widths, by, fpr), 0))
    distances = np.abs(np.stack([zx, -zx])[:, None] - zy[:, None, :])
    depths = np.logical_and.accumulate(distances <= widths / _tau(step), axis=-1).sum(axis=-1)
    return Pmca(_tau(step), np.broadcast_to(rates[step], zx.shape), depths, distances.sum(axis=-1))


def _tau(step: int) -> float:
    return round(1 + step / 10, 1)


def _first_passing(passes: Callable[[int], bool], guess: int) -> int:
    """Where the published search, in steps of 0.1 from 1, would stop. Narrower windows never match more genes."""
    low, high, stride = guess - 1, guess, 1
    while not passes(high):
        if high > _LAST_STEP:
            raise InputError("No window is narrow enough to reach that false-positive rate. Raise --fpr or --by.")
        low, high, stride = high, high + stride, 2 * stride
    while low >= 0 and passes(low):
        low, high, stride = max(low - stride, -1), low, 2 * stride
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if passes(middle) else (middle, high)
    return high


def _decompose(shares: Floats, gram: Floats) -> tuple[Floats, Floats]:
    """Px and Zx for a stack of compositions. The genes enter only through their samples × samples products.

    Shares sum to one, so the last component is zero and is left out.
    """
    centred = shares - shares.mean(axis=2, keepdims=True)
    directions = np.linalg.eigh(centred @ gram @ centred.mT)[1][:, :, :0:-1]
    projection = directions.mT @ centred
    return projection, _unit_rms(centred @ projection.mT, axis=2)


def _unit_rms(patterns: Floats, axis: int) -> Floats:
    return np.asarray(patterns / np.sqrt(np.square(patterns).mean(axis=axis, keepdims=True) + 1e-30))


class _PermutedData:
    """The null, in batches that are made again from their seeds whenever they are needed."""

    def __init__(self, shares: Floats, centred: Floats, null: Null, permutations: int, seed: int) -> None:
        self.shares, self.genes, self.null = shares, centred.astype(np.float32), null
        self.batches = blocks(permutations, _PERMUTATIONS_PER_BATCH)
        self.seed = seed
        self.gram = centred.T @ centred

    def rates(self, windows: list[Floats]) -> Floats:
        """Windows × populations × depths: the share of permuted genes that match."""
        counts = thread_map(
            lambda batch: np.sum([_count_matches(zx, zy, windows) for zx, zy in self._patterns(batch)], axis=0),
            self.batches,
            label="Permuting",
        )
        return np.asarray(np.sum(counts, axis=0) / (len(self.genes) * self.batches[-1].stop))

    def pilot(self, widths: Floats, by: int, fpr: float) -> Callable[[int], bool]:
        """Whether a step passes on a part of the first batch."""
        sample = list(itertools.islice(self._patterns(self.batches[0]), 6))
        trials = sum(zy[0].size for _, zy in sample)

        def passes(step: int) -> bool:
            counts = np.sum([_count_matches(zx, zy, [widths[:by] / _tau(step)]) for zx, zy in sample], axis=0)
            return bool(counts[0, :, -1].max() <= fpr * trials)

        return passes

    def _patterns(self, batch: slice) -> Iterator[tuple[Floats, Floats]]:
        """Zx (permutations × populations × components) and blocks of Zy (components × permutations × genes)."""
        rng, size = np.random.default_rng([self.seed, batch.start]), batch.stop - batch.start
        stack = np.tile(self.shares, (size, 1, 1))
        if self.null == "each":
            # Shuffling each gene once and then the samples of the composition gives every permutation the published
            # distribution, each gene in a random order of its own, at the cost of a matrix product.
            genes = rng.permuted(self.genes, axis=1)
            orders = rng.permuted(np.tile(np.arange(stack.shape[2]), (size, 1, 1)), axis=2)
            projection, zx = _decompose(np.take_along_axis(stack, orders, axis=2), (genes.T @ genes).astype(float))
        else:
            genes = self.genes
            projection, zx = _decompose(rng.permuted(stack, axis=1), self.gram)
            zx = zx[:, :1]
        rows = projection.transpose(1, 0, 2).reshape(-1, stack.shape[2]).astype(np.float32)
        for block in blocks(len(genes), _GENES_PER_BLOCK):
            yield zx, _unit_rms((rows @ genes[block].T).reshape(projection.shape[1], size, -1), axis=0)


def _count_matches(zx: Floats, zy: Floats, windows: list[Floats]) -> Integers:
    counts = np.zeros((len(windows), zx.shape[1], len(windows[0])), dtype=np.int64)
    centres = zx.astype(np.float32)
    distance = np.empty(zy.shape[1:], dtype=np.float32)
    for population in range(zx.shape[1]):
        inside = np.ones((len(windows), *distance.shape), dtype=bool)
        for depth in range(counts.shape[2]):
            np.abs(np.subtract(zy[depth], centres[:, population, depth, None], out=distance), out=distance)
            for index, window in enumerate(windows):
                inside[index] &= distance <= np.float32(window[depth])
                counts[index, population, depth] = np.count_nonzero(inside[index])
            if not counts[:, population, depth].any():
                break
    return counts
