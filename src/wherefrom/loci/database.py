"""The locus database: loci with a family and a structure, their exons, and the fragments they were made of."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wherefrom.core.intervals import STRIDE, disjoint_exons, run_starts, union
from wherefrom.core.samples import natural_order
from wherefrom.core.types import Integers
from wherefrom.loci.models import BODY, INTERNAL, LTR, UNRESOLVED
from wherefrom.loci.nomenclature import safe_name
from wherefrom.loci.rebuild import Assembly

STRUCTURES = ("solo_LTR", "complete", "truncated", "unresolved")
COMPLETE_COVERAGE = 0.9  # of its model, for an element that has no LTRs
_REGIONS = ("5LTR", "LTR", "3LTR", "internal", "body")


@dataclass(frozen=True)
class Database:
    """`exons` and `fragments` refer to a locus by its row number in `loci`."""

    loci: pd.DataFrame  # chrom, strand, family, structure, repertoire, coverage, source, and any given `name`
    exons: pd.DataFrame  # locus, start, end, region
    fragments: pd.DataFrame  # chrom, start, end, strand, name, locus, region, model_start, model_end, ...


def describe(fragments: pd.DataFrame, assembly: Assembly, source: str) -> Database:
    """Label the elements of an assembly and cut them into regions."""
    hits, models = assembly.hits, assembly.models
    element, role, row = (hits[column].to_numpy() for column in ("element", "role", "row"))
    leader = _leading_hits(hits)
    side = _sides(hits, role[leader])
    coverage = _coverage(hits, leader)
    has_ltr = [np.bincount(element[side == end], minlength=len(leader)) > 0 for end in (-1, 1)]
    whole = np.where(role[leader] == INTERNAL, has_ltr[0] & has_ltr[1], coverage >= COMPLETE_COVERAGE)
    structure = np.select([role[leader] == LTR, role[leader] == UNRESOLVED, whole], [0, 3, 1], 2)
    model = hits["model"].to_numpy()[leader]
    loci = fragments[["chrom", "strand"]].iloc[row[leader]].reset_index(drop=True)
    loci["family"] = pd.Categorical(models["family"].map(safe_name))[model]
    loci["structure"] = pd.Categorical.from_codes(structure, STRUCTURES)
    loci["repertoire"] = pd.Categorical(models["repeat_class"].map(safe_name))[model]
    loci["coverage"], loci["source"] = coverage.round(3), pd.Categorical([source]).repeat(len(loci))

    region = pd.Categorical.from_codes(np.select([role == LTR, role == INTERNAL], [side + 1, 3], 4), _REGIONS)
    placed = fragments.take(row)
    placed["locus"], placed["region"], placed["best"] = element, region, hits["best"].to_numpy()
    placed["source"] = loci["source"].array[element]
    pieces = placed.loc[hits["usable"].to_numpy(), ["locus", "start", "end", "region"]]
    return Database(loci, disjoint_exons(pieces), placed.take(np.argsort(row, kind="stable")))


def _leading_hits(hits: pd.DataFrame) -> Integers:
    """Each element's best-scoring hit, of its internal region if it has one."""
    score = hits["score"].to_numpy(dtype=float)
    precedence = np.array([{INTERNAL: 3, BODY: 2, UNRESOLVED: 1, LTR: 0}[role] for role in range(4)])
    key = (precedence[hits["role"]] + 4 * hits["best"].to_numpy()) * (np.ptp(score) + 1) + score
    return np.asarray(pd.Series(key).groupby(hits["element"].to_numpy()).idxmax())


def _sides(hits: pd.DataFrame, element_role: Integers) -> Integers:
    """-1 for an LTR hit before its element's internal region, 1 for one after it, and 0 for any other hit."""
    element, middle = hits["element"].to_numpy(), (hits["start"] + hits["end"]).to_numpy() // 2
    internal = hits.loc[(hits["role"] == INTERNAL) & hits["best"], ["element", "start", "end"]]
    inside = internal.groupby("element").agg({"start": "min", "end": "max"})
    start, end = inside.reindex(range(len(element_role)), fill_value=0).to_numpy()[element].T
    flank = (hits["role"].to_numpy() == LTR) & (element_role[element] == INTERNAL)
    return np.asarray(flank * ((middle > end).astype(np.int64) - (middle < start)))


def _coverage(hits: pd.DataFrame, leader: Integers) -> np.ndarray:
    """The share of the leading model (the internal one, if any) that each element holds."""
    element, role = hits["element"].to_numpy(), hits["role"].to_numpy()
    counts = hits["best"].to_numpy() & (role == role[leader][element])
    start, end = union(
        *(element[counts] * STRIDE + hits[edge].to_numpy()[counts].clip(0) for edge in ("model_start", "model_end"))
    )
    held = np.bincount(start // STRIDE, weights=end - start, minlength=len(leader))
    return np.asarray(np.minimum(held / hits["model_length"].to_numpy()[leader], 1))


def concatenate(databases: list[Database]) -> Database:
    if len(databases) == 1:
        return databases[0]
    offsets = np.cumsum([0, *(len(database.loci) for database in databases)])
    shifted = list(zip(databases, offsets, strict=False))
    return Database(
        _stack([database.loci for database in databases]),
        _stack([database.exons.assign(locus=database.exons["locus"] + offset) for database, offset in shifted]),
        _stack([database.fragments.assign(locus=database.fragments["locus"] + offset) for database, offset in shifted]),
    )


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """`pd.concat` that keeps categorical columns categorical."""
    frames = [frame.copy(deep=False) for frame in frames if len(frame)] or frames[:1]
    for column in frames[0].select_dtypes("category"):
        holders = [frame for frame in frames if column in frame]
        labels = list(
            dict.fromkeys(label for frame in holders for label in frame[column].astype("category").cat.categories)
        )
        for frame in holders:
            frame[column] = pd.Categorical(frame[column], categories=labels)
    return pd.concat(frames, ignore_index=True)


def finish(database: Database) -> tuple[Database, Integers]:
    """Give each locus its span and name, and put all in genome order. Also returns each locus's new row number."""
    exons = database.exons
    first = np.flatnonzero(run_starts(exons["locus"].to_numpy()))
    start, end = exons["start"].to_numpy(), exons["end"].to_numpy()
    loci = database.loci.assign(
        start=start[first],
        end=np.maximum.reduceat(end, first),
        bases=np.add.reduceat(end - start, first),
        fragments=np.bincount(database.fragments["locus"].to_numpy(np.int64), minlength=len(first)),
    )
    chrom = pd.Categorical(loci["chrom"], categories=natural_order(loci["chrom"].unique())).codes.astype(np.int64)
    order = np.argsort((chrom * STRIDE + start[first]) * 2 + (loci["strand"] == "-").to_numpy(), kind="stable")
    renumbered = np.empty(len(order), dtype=np.int64)
    renumbered[order] = np.arange(len(order))
    loci = loci.iloc[order].reset_index(drop=True)
    loci["locus"] = _names(loci)
    exons = exons.assign(locus=renumbered[exons["locus"]]).sort_values("locus", kind="stable", ignore_index=True)
    fragments = database.fragments.copy(deep=False)
    fragments["locus"] = renumbered[fragments["locus"].to_numpy(np.int64)]
    columns = ["locus", "chrom", "start", "end", "strand", "family", "structure", "repertoire"]
    return Database(loci[[*columns, "coverage", "bases", "fragments", "source"]], exons, fragments), renumbered


def count_families(loci: pd.DataFrame) -> pd.DataFrame:
    """The loci of each repeat family, in all and by structure, and their bases. The largest family comes first."""
    counts = pd.DataFrame(
        {"loci": 1, **{name: loci["structure"] == name for name in STRUCTURES}, "bases": loci["bases"]}
    )
    repeats = loci["source"] != "given"
    families = counts[repeats].groupby([loci["family"][repeats], loci["repertoire"][repeats]], observed=True).sum()
    table = families.reset_index().astype({"family": object, "repertoire": object})
    return table.sort_values(["loci", "family"], ascending=[False, True], ignore_index=True)


def _names(loci: pd.DataFrame) -> pd.Series:
    """`family_chrom_start`, which no other locus can change; genes keep their own names."""
    family, chrom = (loci[column].astype("category").map(safe_name).tolist() for column in ("family", "chrom"))
    places = zip(family, chrom, loci["start"].tolist(), strict=True)
    names = pd.Series([f"{label}_{sequence}_{start}" for label, sequence, start in places], dtype=object)
    if "name" in loci:
        names = loci["name"].map(safe_name, na_action="ignore").astype(object).where(loci["name"].notna(), names)
    while len(set(names.tolist())) < len(names):
        repeated = names.duplicated()
        names[repeated] += "." + (names[repeated].groupby(names[repeated]).cumcount() + 2).astype(str).astype(object)
    return names
