"""Pairs and loci as tables, in the coordinates of the genome's own sequences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.sequences import decode, encode, reverse_complement
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.design.layout import TargetLayout
from wherefrom.probes.primers.candidates import primer_bases
from wherefrom.probes.primers.choice import Obstacle, Pairs, margins_of
from wherefrom.probes.primers.rules import MARGINS, MOST_SITES
from wherefrom.probes.primers.sites import site_text
from wherefrom.probes.primers.thermodynamics import Reaction
from wherefrom.probes.search.genome import Genome

ROLES = np.array(["forward", "reverse"], object)
_REASONS = {
    Obstacle.TOO_SHORT: "no unbroken stretch is as long as an amplicon",
    Obstacle.NO_PRIMERS: "no two primers meet the limits on melting temperature, GC and runs",
    Obstacle.TOO_MANY_SITES: f"its primers have over {MOST_SITES:,} sites",
    Obstacle.PARALOGS: "every pair also amplifies another place",
    Obstacle.STRUCTURE: "every pair that could be specific forms a hairpin or dimer",
    Obstacle.NONE: "",
}
_FIGURES = ["forward_tm", "reverse_tm", "forward_gc", "reverse_gc", "hairpin_tm", "dimer_dg", "end_dimer_dg"]


def places(genome: Genome, layout: TargetLayout | None, edges: Integers) -> pd.DataFrame:
    """Rows of start and end on the genome's axis as locus, chrom, start and end. A start of -1 is no place."""
    known, middle = edges[:, 0] >= 0, edges.sum(axis=1) // 2
    records = genome.locate(middle)[0]
    names = np.append(layout.loci["locus"].to_numpy(object), "")[layout.index.at(middle)] if layout else ""
    start, end = (pd.Series(edge - genome.starts[records], dtype="Int64").where(known) for edge in edges.T)
    chrom = np.where(known, np.array(genome.names, object)[records], "")
    return pd.DataFrame(
        {"locus": np.where(known, names, "").astype(object), "chrom": chrom, "start": start, "end": end}
    )


def spelled(found: pd.DataFrame) -> list[str]:
    """`places` as genome browsers write them, counting from 1."""
    rows = found[["chrom", "start", "end"]].itertuples(index=False)
    return [f"{chrom}:{start + 1}-{end}" if chrom else "" for chrom, start, end in rows]


def figures(forward: Sequence[str], reverse: Sequence[str], reaction: Reaction) -> pd.DataFrame:
    """Each primer's melting temperature and GC, and the worst hairpin and dimers of the two."""
    rows = []
    for texts in zip(forward, reverse, strict=True):
        both = one, other = [encode(text).copy() for text in texts]
        dimers = [reaction.dimer(*strands) for strands in ((one, one), (other, other), (one, other))]
        gc = [(text.count("G") + text.count("C")) / len(text) for text in texts]
        hairpin = max(map(reaction.hairpin, both))
        rows.append((*map(reaction.melting_temperature, both), *gc, hairpin, *map(min, zip(*dimers, strict=True))))
    return pd.DataFrame(rows, columns=_FIGURES, dtype=float).round(2)


def specificity(genome: Genome, layout: TargetLayout | None, pairs: Pairs, minus: Flags) -> pd.DataFrame:
    """The sites and nearest miss of each pair. Where `minus` is set, its second primer is the forward one."""
    distance, edges, primers, count = np.split(pairs["miss"], [1, 3, 5], axis=1)
    miss, known, rows = places(genome, layout, edges), distance[:, 0] >= 0, np.arange(len(pairs))
    columns = {f"{role}_sites": pairs["sites"][rows, minus ^ side] for side, role in enumerate(ROLES)} | {
        "margin": np.select([margins_of(pairs) >= least for least in MARGINS.values()], list(MARGINS), ""),
        "near_misses": count[:, 0],
        "miss_distance": pd.Series(distance[:, 0], dtype="Int64").where(known),
        "miss_locus": miss["locus"],
        "miss_place": spelled(miss),
    }
    for side, name in enumerate(("left", "right")):
        words, lengths = (pairs[field][rows, primers[:, side]] for field in ("words", "lengths"))
        sites = zip(words, lengths.tolist(), edges[:, side].tolist(), strict=True)
        columns[f"miss_{name}_primer"] = np.where(known, ROLES[primers[:, side] ^ minus], "")
        columns[f"miss_{name}_site"] = [site_text(genome, *site, bool(side)) if site[2] >= 0 else "" for site in sites]
    return pd.DataFrame(columns)


def pair_table(genome: Genome, layout: TargetLayout, pairs: Pairs, reaction: Reaction) -> pd.DataFrame:
    """The forward primer reads as its locus does. `pairs` give their loci as rows of the layout's."""
    loci = layout.loci.iloc[pairs["locus"]].reset_index(drop=True)
    minus, rows = (loci["strand"] == "-").to_numpy(), np.arange(len(pairs))
    table = loci[["locus"]].astype(object)
    for side, role in enumerate(ROLES):
        primers = zip(*(pairs[field][rows, minus ^ side] for field in ("words", "lengths")), strict=True)
        table[role] = pd.Series([decode(primer_bases(*primer)) for primer in primers], dtype=object)
    table = table.join(places(genome, None, pairs["edges"]).drop(columns="locus").astype({"start": int, "end": int}))
    rank = table.groupby("locus").cumcount() + 1
    names = [f"{locus}_{number}" for locus, number in zip(table["locus"], rank, strict=True)]
    table = table.assign(strand=np.where(minus, "-", "+"), pair=names, rank=rank, length=table["end"] - table["start"])
    amplicons = [decode(genome.codes(start, end)) for start, end in pairs["edges"].tolist()]
    more = figures(table["forward"].tolist(), table["reverse"].tolist(), reaction)
    return pd.concat([table, more, specificity(genome, layout, pairs, minus)], axis=1).assign(
        amplicon=[reverse_complement(text) if turn else text for text, turn in zip(amplicons, minus, strict=True)]
    )


def locus_table(
    genome: Genome, layout: TargetLayout, numbers: Integers, outcome: Mapping[str, NDArray[Any]], pairs: pd.DataFrame
) -> pd.DataFrame:
    """A row for each of the layout's loci. `outcome` is what `design_pairs` gave for those with these `numbers`."""
    loci = layout.loci[["locus", "chrom", "start", "end", "strand", "family"]].copy()
    best = pairs[pairs["rank"] == 1].set_index("locus")
    loci["pairs"] = loci["locus"].map(pairs["locus"].value_counts()).fillna(0).astype(int)
    loci["margin"] = loci["locus"].map(best["margin"].to_dict()).astype(object).fillna("")
    reasons = pd.Series([_REASONS[obstacle] for obstacle in outcome["obstacles"]], numbers, object)
    loci["reason"] = reasons.reindex(loci.index, fill_value="not in the genome")
    loci["other_products"] = pd.Series(outcome["others"], numbers, "Int64").where(outcome["others"] > 0)
    rows, _ = listed = np.nonzero(outcome["blockers"][:, :, 0] >= 0)
    blockers, owners = places(genome, layout, outcome["blockers"][listed]), numbers[rows]
    named = (blockers["locus"] != "") & (blockers["locus"] != loci["locus"].to_numpy()[owners])
    names = pd.Series(np.where(named, blockers["locus"], spelled(blockers)), dtype=object)
    blocked_by = names.groupby(owners).agg(lambda own: "; ".join(own.unique()))
    return loci.assign(blocked_by=blocked_by.reindex(loci.index, fill_value=""))


def order_sheet(pairs: pd.DataFrame) -> pd.DataFrame:
    """A row for each oligo, beginning with the two columns that vendors' forms take."""
    parts = [
        pd.DataFrame({"name": [f"{pair}_{role[0].upper()}" for pair in pairs["pair"]], "sequence": pairs[role]}).assign(
            length=pairs[role].map(len), tm=pairs[f"{role}_tm"], locus=pairs["locus"], rank=pairs["rank"]
        )
        for role in ROLES
    ]
    return pd.concat(parts).sort_index(kind="stable", ignore_index=True)
