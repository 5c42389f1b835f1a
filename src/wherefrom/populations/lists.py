"""Both methods' findings as the tables of docs/assign.md."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wherefrom.core.types import Flags
from wherefrom.populations.assign.analysis import SIGNIFICANCE, Assignment
from wherefrom.populations.pmca.analysis import Pmca
from wherefrom.populations.study import MixedStudy

DIRECTIONS = ("concordant", "negative")


def mixture_lists(found: Assignment, study: MixedStudy) -> dict[str, pd.DataFrame]:
    """A call is listed under its high populations, as `concordant`; if they are most of all, under its low ones."""
    made, genes, populations = found.calls, study.levels.values.index, study.composition.shares.columns
    high, low = made.high & made.called[:, None], made.low & made.called[:, None]
    few_high = (2 * high.sum(axis=1) <= len(populations))[:, None]
    listed = np.stack([high & few_high, low & ~few_high])
    order = np.lexsort((-made.log2_fold, made.q, -(high | low).sum(axis=1)))
    calls = _calls(
        listed, genes, populations, np.argsort(order)[:, None], q=made.q[:, None], log2_fold=made.log2_fold[:, None]
    )
    reasons = {
        "": made.called,
        "the shares were estimated from it": found.circular,
        "the shares do not explain the expression": np.full(len(genes), found.p > SIGNIFICANCE),
    }
    columns = {
        "called": made.called,
        "high": _names(high, populations),
        "low": _names(low, populations),
        "undecided": _names(~high & ~low & made.called[:, None], populations),
        "log2_fold": np.where(made.called, made.log2_fold, np.nan),
        "error": made.error,
        "q": made.q,
        "reason": np.select(list(reasons.values()), list(reasons), "even, or too noisy to place"),
    }
    table = pd.DataFrame(columns, genes).iloc[order]
    lower, middle, upper = found.levels.reshape(-1, 3).T
    pairs = pd.MultiIndex.from_product([genes, populations], names=["gene", "population"])
    profiles = pd.DataFrame({"expression": middle, "lower": lower, "upper": upper}, pairs).reset_index()
    sizes = _sizes(listed, populations)
    sizes["undecided"] = (~high & ~low)[made.called].sum(axis=0)
    sizes["expected_false"] = made.error @ listed.any(axis=0)
    sizes["samples_needed"] = study.samples_needed
    sizes[["rna_per_cell", "rna_lower", "rna_upper"]] = found.rna_content
    tables = {"calls": calls, "genes": table, "populations": sizes, "profiles": profiles}
    return tables | {"overlaps": _overlaps(listed, populations), "shared": _shared(listed, populations)}


def pmca_lists(found: Pmca, genes: pd.Index, populations: pd.Index, components: int) -> dict[str, pd.DataFrame]:
    listed, depths = found.depths >= components, range(1, len(populations))
    matches = _calls(found.depths > 0, genes, populations, found.scores, components=found.depths, score=found.scores)
    best = np.where(listed, found.scores, np.inf).min(axis=(0, 2))
    columns = {
        "called": listed.any(axis=(0, 2)),
        "high": _names(listed[0], populations),
        "low": _names(listed[1], populations),
        "score": np.where(np.isfinite(best), best, np.nan),
    }
    fpr = pd.DataFrame(found.fpr, populations.rename("population"), [f"c{depth}" for depth in depths])
    sizes = {
        depth: _sizes(found.depths >= depth, populations).assign(expected_false_each=fpr[f"c{depth}"] * len(genes))
        for depth in depths
    }
    overlaps = {depth: _overlaps(found.depths >= depth, populations) for depth in depths}
    return {
        "calls": matches[matches["components"] >= components].reset_index(drop=True),
        "genes": pd.DataFrame(columns, genes).iloc[np.argsort(best, kind="stable")],
        "populations": sizes[components],
        "overlaps": overlaps[components],
        "shared": _shared(listed, populations),
        "fpr": fpr,
        "matches": matches,
        "depths": pd.concat(sizes, names=["components"]).swaplevel().reset_index(),
        "overlaps_by_depth": pd.concat(overlaps, names=["components"]).reset_index(level=0).reset_index(drop=True),
    }


def _calls(
    listed: Flags, genes: pd.Index, populations: pd.Index, rank: ArrayLike, **columns: ArrayLike
) -> pd.DataFrame:
    """`listed` is directions × genes × populations; `rank` and the columns broadcast to it."""
    direction, gene, population = where = np.nonzero(listed)
    table = pd.DataFrame(
        {
            "gene": genes[gene],
            "population": populations[population],
            "direction": np.array(DIRECTIONS, dtype=object)[direction],
            **{name: np.broadcast_to(values, listed.shape)[where] for name, values in columns.items()},
        }
    )
    order = np.lexsort((np.broadcast_to(rank, listed.shape)[where], population, direction))
    return table.iloc[order].reset_index(drop=True)


def _names(members: Flags, populations: pd.Index) -> list[str]:
    keys = (members @ (1 << np.arange(len(populations)))).tolist()
    names = {key: "; ".join(name for bit, name in enumerate(populations) if key >> bit & 1) for key in set(keys)}
    return [names[key] for key in keys]


def _sizes(listed: Flags, populations: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(listed.sum(axis=1).T, populations.rename("population"), DIRECTIONS)


def _overlaps(listed: Flags, populations: pd.Index) -> pd.DataFrame:
    members = listed.astype(float)
    index = pd.MultiIndex.from_product(
        [populations, populations, DIRECTIONS], names=["population", "other", "direction"]
    )
    return pd.DataFrame({"genes": np.moveaxis(members.mT @ members, 0, -1).ravel().astype(int)}, index).reset_index()


def _shared(listed: Flags, populations: pd.Index) -> pd.DataFrame:
    sets = [
        (names, direction)
        for direction, members in zip(DIRECTIONS, listed, strict=True)
        for names in _names(members[members.sum(axis=1) > 1], populations)
    ]
    return pd.DataFrame(sets, columns=["populations", "direction"]).value_counts().rename("genes").reset_index()
