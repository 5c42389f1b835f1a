"""Flow cytometry's gates: from a tree of counts or frequencies to populations that do not overlap."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import note
from wherefrom.core.samples import name_key
from wherefrom.core.types import Flags, Floats

Gate = tuple[str, ...]  # the path from the outermost gate
# FlowJo writes `Live/T/CD4 | Freq. of Parent`, FACSDiva `CD4 %Parent` and `CD4 #Events`, and people `CD4 (% of T)`.
_STATISTIC = re.compile(
    r"(?P<gate>.+?)[\s|,(\[_]*(?:(?P<count>(?<![a-z])(?:counts?|#? ?events|(?<=[ (_])n))"
    r"|(?:(?<![a-z])(?:freq(?:uency)?|percent(?:age)?|pct)(?![a-z])\.?|%)[\s_]*(?:of[\s_]+)?(?P<of>.*?))"
    r"(?:\s*\(%\))?[)\]]?",
    re.IGNORECASE,
)
_PERCENT_FIRST = re.compile(r"^% ?(.+?) (?=of )")  # `%CD4 of T`
_OVERLAP, _WORTH_KEEPING = 1.1, 0.2  # of a parent: children that sum to more, and a rest that is larger


@dataclass(frozen=True)
class _Column:
    heading: str
    of: str | None  # what the values are percentages of; None for counts


def from_gates(amounts: pd.DataFrame, source: str) -> tuple[pd.DataFrame, bool]:
    """Where the headings give gates, their innermost populations on one base, and whether those are percentages."""
    gates = _gates(amounts)
    if len(gates) < 2:
        return amounts, False
    if unused := [name for name in amounts if name not in {column.heading for column in gates.values()}]:
        note(f"Left out {listing(unused)} of {source}: other statistics than the gates' own count or frequency.")
    populations = _innermost({gate: _size(gate, gates, amounts) for gate in gates}, source)
    bases = {base: gate for gate, (base, _) in populations.items()}
    if len(bases) > 1:
        shares = [f"{gate[-1]} is a share of {base[-1] if base else 'all events'}" for base, gate in bases.items()]
        raise InputError(
            f"In {source}, {listing(shares)}, so they cannot be added up. Export their parent gates too, or counts."
        )
    table = pd.DataFrame({_name(gate, list(populations)): size for gate, (_, size) in populations.items()})
    if next(iter(gates.values())).of is None:
        return table, False
    # Debris and dead cells are no part of the sample, so the whole is the innermost gate around all the populations.
    around = [gate for gate in gates if all(_inside(inner, gate) for inner in populations)]
    base, whole = _size(max(around, key=len), gates, amounts) if around else (None, 1.0)
    return 100 * table.div(whole if base in bases else 1.0, axis=0), True


def _gates(amounts: pd.DataFrame) -> dict[Gate, _Column]:
    """Each gate's column: the counts if every gate has them, else the frequencies."""
    counts, shares, plain = {}, {}, {}
    # A slash in a few plain names joins two kinds of cell, as in Leptotene/Zygotene.
    has_paths = any("|" in name for name in amounts) or 2 * sum("/" in name for name in amounts) > amounts.shape[1]
    for heading in amounts:
        if not (found := _STATISTIC.fullmatch(_PERCENT_FIRST.sub(r"\1 % ", heading))):
            plain[name_key(heading)] = heading
            continue
        gate = _path(found["gate"]) if has_paths else (found["gate"],)
        if found["count"]:
            counts[gate] = _Column(heading, None)
        elif gate not in shares or name_key(found["of"]) == "parent":
            shares[gate] = _Column(heading, found["of"].strip())
    # A percentage of another column puts the gate inside that one.
    if any(name_key(column.of) in plain for column in shares.values()):
        shares |= {(name,): _Column(name, "") for name in plain.values()}
    gates = counts if counts.keys() >= shares.keys() or len(shares) < 2 else shares
    marked = any("|" in name for name in amounts) or len(counts) + len(shares) > len(plain) or len(gates) > len(counts)
    is_tree = any(_inside(gate, outer) for gate in gates for outer in gates)
    has_bases = any(column.of or "|" in column.heading for column in gates.values())
    if len(gates) > 1 and marked and (counts.keys() & shares.keys() or is_tree or has_bases):
        return {_placed(gate, gates): column for gate, column in gates.items()}
    # Paths with no statistic are percentages of the parent if they could not be amounts.
    paths = {_path(name): name for name in amounts}
    parents = [gate[:-1] for gate in paths if gate[:-1] in paths]
    if gates or len(set(parents)) == len(parents):
        return {}
    inner = pd.DataFrame({name: amounts[name] - amounts[paths[g[:-1]]] for g, name in paths.items() if g[:-1] in paths})
    return {gate: _Column(name, "parent" if (inner > 0).any(axis=None) else None) for gate, name in paths.items()}


def _path(text: str) -> Gate:
    return tuple(part.strip() for part in text.strip("/ ").split("/"))


def _inside(gate: Gate, outer: Gate) -> bool:
    return len(gate) > len(outer) and gate[: len(outer)] == outer


def _placed(gate: Gate, gates: dict[Gate, _Column], depth: int = 0) -> Gate:
    """`CD4 (% of T)` is the gate T/CD4."""
    outer = [other for other in gates if other != gate and _same(other[-1], gates[gate].of or "")]
    return (*_placed(outer[0], gates, depth + 1), *gate) if len(gate) == 1 and outer and depth < len(gates) else gate


def _same(name: str, other: str) -> bool:
    return len({re.sub(r"[\s_]+|cells?$", "", text.casefold()) for text in (name, other)}) == 1


def _size(gate: Gate, gates: dict[Gate, _Column], amounts: pd.DataFrame) -> tuple[Gate, pd.Series]:
    """A gate's count, or its fraction of the outermost gate that the frequencies lead to; and that gate."""
    column = gates[gate]
    if column.of is None:
        return (), amounts[column.heading]
    named = [gate[:depth] for depth in range(1, len(gate)) if _same(gate[depth - 1], column.of)]
    relatives = {"parent": gate[:-1], "grandparent": gate[:-2], "total": (), "": ()}
    outer = named[-1] if named else relatives.get(name_key(column.of), (column.of.lower().removesuffix(" cells"),))
    base, size = _size(outer, gates, amounts) if outer in gates else (outer, pd.Series(1.0, amounts.index))
    are_fractions = amounts[[other.heading for other in gates.values()]].max(axis=None) <= 1
    share = amounts[column.heading] / (1 if are_fractions else 100)
    # The children of an empty gate have no frequency.
    return base, (size * share).mask(size == 0, 0)


def _innermost(sizes: dict[Gate, tuple[Gate, pd.Series]], source: str) -> dict[Gate, tuple[Gate, pd.Series]]:
    """Each parent gives way to its children and any large rest, unless the children overlap."""
    kept, parents = dict(sizes), []
    for gate in sorted(sizes, key=len, reverse=True):
        if not (children := [inner for inner in kept if _inside(inner, gate)]):
            continue
        (base, size), inside = kept[gate], sum(kept[inner][1] for inner in children)
        share = (inside / size).median() if all(kept[inner][0] == base for inner in children) else 1
        is_whole = len(children) + sum(_inside(gate, outer) for outer in kept) + 1 == len(kept)
        if share > _OVERLAP and not is_whole:
            note(f"Left out the gates inside {gate[-1]} of {source}, because they overlap.")
            kept = {other: held for other, held in kept.items() if other not in children}
            continue
        parents.append(gate[-1])
        del kept[gate]
        if share < 1 - _WORTH_KEEPING and not is_whole:
            kept[*gate, f"Other {gate[-1]}"] = base, (size - inside).clip(lower=0)
    if parents:
        note(f"Replaced the parent gates {listing(parents)} of {source} by the populations inside them.")
    return kept


def _name(gate: Gate, gates: list[Gate]) -> str:
    """As little of the path as tells the gate from the others."""
    depth = next((n for n in range(1, len(gate)) if sum(other[-n:] == gate[-n:] for other in gates) == 1), len(gate))
    return "/".join(gate[-depth:])


def without_parents(amounts: pd.DataFrame, source: str) -> pd.DataFrame:
    """Drop each column that is the sum of others. Stop at one that nearly is, since its rest may be a population."""
    values, width = amounts.dropna(), amounts.shape[1]
    children, exact = dict[str, list[str]](), list[str]()
    for name in values.mean().sort_values().index if len(values) >= 4 else []:
        seen = values[values[name] > 0]
        ratios = seen.drop(columns=name).div(seen[name], axis=0)
        free = ratios.drop(columns=[child for own in children.values() for child in own])
        free = free.loc[:, (free > 1.02).mean() < 0.03]
        if free.shape[1] < 2 or len(seen) < 4 or not (parts := list(free.columns[_best_sum(free.to_numpy())])):
            continue
        inside = free[parts].sum(axis=1)
        # How steady the parts' share of the parent is, beside that of single columns; and how often chance does that.
        steadiness = inside.std() / max((ratios.std() / ratios.mean()).quantile(0.25), 1e-9)
        by_chance = min(steadiness, 1) ** max(len(seen) - len(parts) + 1, 0) * math.comb(width, len(parts) + 1)
        if (inside - 1).abs().max() <= 0.015 and steadiness <= 0.1:
            exact.append(name)
        if name in exact or (steadiness < 0.3 and by_chance < 0.003):
            children[name] = parts
    sums = listing((f"{name} ({' + '.join(parts)})" for name, parts in reversed(children.items())), 12)
    if len(exact) < len(children):
        inner = [part for parts in children.values() for part in parts if part not in children]
        others = listing(amounts.columns.drop([*children, *inner]), 30)
        raise InputError(
            f"{source} seems to hold nested gates, whose cells would count twice. Nearly the sum of others: {sums}. "
            f"Keep each of these or its parts, not both: for instance {listing(inner, 30)}"
            + (f", and whichever of {others} lie inside none of those" if others else "")
            + ". If no columns overlap, give shares that sum to 100%."
        )
    if exact:
        note(f"Left out {sums} of {source}: a parent gate, the sum of others.")
    return amounts.drop(columns=exact)


def _best_sum(ratios: Floats) -> Flags:
    """The columns with a steady sum just under one, if any: the best pair or least squares' choice, and any more."""
    single = np.eye(ratios.shape[1], dtype=bool)
    products = ratios.T @ ratios
    alone = np.diag(products) - 2 * ratios.sum(axis=0)
    pair = np.unravel_index(np.where(single, np.inf, alone[:, None] + alone + 2 * products).argmin(), single.shape)
    weighty = np.abs(np.linalg.lstsq(ratios, np.ones(len(ratios)))[0] - 1) < 0.5
    choices = np.array([single[list(pair)].any(axis=0), *[weighty] * int(weighty.sum() > 1)])
    chosen, best = np.zeros(len(single), dtype=bool), np.inf
    while True:
        sums = ratios @ choices.T
        spread = np.where(((sums > 1.02).mean(axis=0) < 0.03) & (sums.mean(axis=0) > 0.75), sums.var(axis=0), np.inf)
        if spread.min() >= 0.7 * best:
            return chosen
        chosen, best = choices[spread.argmin()], spread.min()
        choices = chosen | single
