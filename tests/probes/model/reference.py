"""The model's arithmetic on strings, written for reading."""

import itertools
import math

import numpy as np

from wherefrom.probes.model.hybridisation import LEAST_COST, LEAST_SHARE, REACH
from wherefrom.probes.model.thermodynamics import STACKS
from wherefrom.probes.model.weights import SHAPES, table

PAIRS = {"AT", "TA", "CG", "GC"}


def code(bases):
    return int(bases.translate(str.maketrans("ACGT", "0123")), 4)


def framed(index, count, places):
    return math.floor(index / (count - 1) * (places - 1) + 0.5)


def level_off(value):
    return value / np.sqrt(1 + value**2)


def stem_energy(probe, axis, inner, outer):
    """Of the stem from the pair at `inner` out to `outer`, or infinity if either end is unpaired."""
    faces = {left: probe[left] + probe[axis - left] for left in range(outer, inner + 1)}
    if not {faces[inner], faces[outer]} <= PAIRS:
        return math.inf
    loop = axis - 2 * inner - 1
    energy = 3.7 + 1.05 * math.log(max(loop, 4) / 4) + 0.25 * (loop == 3) + 0.65 * (loop < 3)
    for left in range(outer, inner):
        if faces[left] not in PAIRS:
            energy += {"AC": 0.25, "GT": 0.7}.get("".join(sorted(faces[left])), 1.2)
        elif faces[left + 1] in PAIRS:
            energy += STACKS["DNA"][code(probe[left]), code(probe[left + 1])]
    return energy


def hairpin(probe):
    length, total = len(probe), 0
    for axis in range(4, 2 * length - 5):
        arm = range(max(0, axis - length + 1), (axis + 1) // 2)
        ends = itertools.combinations_with_replacement(arm, 2)
        best = min(stem_energy(probe, axis, inner, outer) for outer, inner in ends)
        total += math.exp(-(best + 0.065 * abs(axis - length + 1)) / 1.3)
    return min(1.3 * math.log(1 + total * 25 / length), 6) - 1.4


def word_sum(cells, probe, size):
    count = len(probe) - size + 1
    return (
        sum(cells[framed(at, count, len(cells)), code(probe[at : at + size])] for at in range(count))
        * len(cells)
        / count
    )


def affinity(weights, probe, target):
    """`probe` and `target` are aligned, with any gap at the 5' end of its run."""
    tables = {name: table(weights, name).astype(float) for name in SHAPES}
    edits, bases = list(edits_of(probe, target)), probe.replace("-", "")
    length, intercept = len(bases), tables["intercept"][0]
    longer = math.exp(tables["per_base"][0] * (length - 25))
    padded = [0, *map(code, bases), 0]
    change = sum(tables["edits"][framed(at, length, 25), *padded[at : at + 3], kind] for at, kind in edits)
    for (first, _), (second, _) in itertools.pairwise(edits):
        change += tables["interactions"][framed(first, length, 25), second - first]
    pentamers = word_sum(tables["pentamers"], bases, 5)
    if tables["additive"][0]:
        perfect = max(intercept + pentamers, LEAST_SHARE * intercept)
        change += sum(tables["variants"][cell] for cell in variants_of(bases, edits))
        return longer * max(perfect + min(change, 0), LEAST_SHARE * perfect)
    folding = hairpin(bases)
    units = level_off(
        word_sum(tables["unit_dimers"], bases, 2) + tables["unit_hairpin"] * folding + tables["unit_bias"]
    )
    binding, tolerance = units @ tables["unit_outputs"] + tables["hairpin"] * folding + tables["bias"]
    perfect = math.exp(intercept + REACH * level_off((binding + pentamers) / REACH))
    exposure = sum(tables["exposure"][framed(at, length, 25)] for at, _ in edits)
    tolerated = [at for at, kind in edits if kind < 4 or not tables["plain_gaps"][0]]
    change += tolerance * sum(tables["exposure"][framed(at, length, 25)] for at in tolerated) * 2 / max(len(edits), 2)
    return longer * perfect * math.exp(min(change, -LEAST_COST * exposure) * 25 / length)


def edits_of(probe, target):
    """The probe base at each edit, and its kind."""
    for column, (base, letter) in enumerate(zip(probe, target, strict=True)):
        if base != letter:
            kind = 4 + code(letter) if base == "-" else 8 if letter == "-" else code(letter)
            yield len(probe[:column].replace("-", "")), kind


def variants_of(bases, edits):
    for start in range(len(bases) - 4):
        row = framed(start, len(bases) - 4, 21) // 7, code(bases[start : start + 5])
        inside = [(at, kind) for at, kind in edits if start <= at < start + 5]
        yield from ((*row, 105 + 5 * (kind == 8) + at - start) for at, kind in inside if kind >= 4)
        changes = sorted((start + 4 - at, (kind ^ code(bases[at])) - 1) for at, kind in inside if kind < 4)
        match changes:
            case [(place, change)]:
                yield *row, 3 * place + change
            case [(low, first), (high, second)]:
                yield *row, 15 + 9 * (math.comb(high, 2) + low) + 3 * first + second
