"""Short, slow versions of the statistics, for the fast ones to be checked against."""

from fractions import Fraction
from math import comb

import numpy as np


def tail(hits, total, size, drawn):
    ways = sum(comb(size, k) * comb(total - size, drawn - k) for k in range(max(hits, 0), min(size, drawn) + 1))
    return Fraction(ways, comb(total, drawn))


def minimum_hypergeometric(member, cuts):
    """Eden et al.'s lattice walk in exact arithmetic: count the rankings that never get as extreme."""
    total, size = len(member), sum(member)
    statistic = min([tail(sum(member[:n]), total, size, n) for n in cuts], default=1)
    if statistic == 1:
        return 1.0, 1.0
    paths = [1] + [0] * size
    for n in range(1, total + 1):
        paths = [paths[k] + (paths[k - 1] if k else 0) for k in range(size + 1)]
        if n in cuts:
            paths = [0 if tail(k, total, size, n) <= statistic else count for k, count in enumerate(paths)]
    return float(statistic), float(1 - Fraction(paths[size], comb(total, size)))


def summed_odds(sequence, counts, background):
    odds = (counts + 0.25) / (counts.sum(axis=1, keepdims=True) + 1) / background
    total = 0.0
    for start in range(len(sequence) - len(counts) + 1):
        window = sequence[start : start + len(counts)].astype(int)
        if window.max() < 4:
            total += sum(odds[np.arange(len(counts)), bases].prod() for bases in (window, 3 - window[::-1]))
    return total


def recovery_curves(ranks, depth):
    return np.array([[(column <= rank).sum() for rank in range(depth)] for column in ranks.T])


def random_rankings(rng, genes, motifs):
    return rng.permuted(np.tile(np.arange(genes, dtype=np.int16)[:, None], motifs), axis=0)


def selected_then_tested(p, family, level):
    """Benjamini and Bogomolov's procedure as they state it, with families chosen by Simes's test."""

    def rejected(values, level):
        passing = [value for rank, value in enumerate(sorted(values), 1) if value <= level * rank / len(values)]
        return np.array(values) <= max(passing, default=-1)

    members = [np.flatnonzero(family == name) for name in set(family)]
    simes = [min(value * len(rows) / rank for rank, value in enumerate(sorted(p[rows]), 1)) for rows in members]
    selected, calls = rejected(simes, level), np.zeros(len(p), bool)
    for rows, is_selected in zip(members, selected, strict=True):
        calls[rows] = is_selected & rejected(p[rows], level * selected.mean())
    return calls.tolist()
