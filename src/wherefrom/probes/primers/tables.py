"""Pairs and loci as tables, in the coordinates of the genome's own sequences."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.sequences import decode, encode, reverse_complement
from wherefrom.core.types import Flags, Integers
from wherefrom.probes.primers.choice import MOST_BLOCKERS, Obstacle, Pairs, margins_of
from wherefrom.probes.primers.rules import MARGINS, MOST_SITES
from wherefrom.probes.primers.sites import primer_bases, site_text
from wherefrom.probes.primers.thermodynamics import Reaction
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.targets import NOT_IN_GENOME, TargetLayout, places

ROLES = np.array(["forward", "reverse"], object)
_REASONS = {
    Obstacle.TOO_SHORT: "no unbroken stretch is as long as an amplicon",
    Obstacle.NO_PRIMERS: "no two primers meet the limits on melting temperature, GC, runs and unknown bases",
    Obstacle.TOO_MANY_SITES: f"its primers have over {MOST_SITES:,} sites",
    Obstacle.PARALOGS: "every pair also amplifies another place",
    Obstacle.STRUCTURE: "every pair that could be specific forms a hairpin or dimer",
    Obstacle.NONE: "",
}
_FIGURES = ["forward_tm", "reverse_tm", "forward_gc", "reverse_gc", "hairpin_tm", "dimer_dg", "end_dimer_dg"]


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
    miss, known, rows = places(genome, layout, *edges.T), distance[:, 0] >= 0, np.arange(len(pairs))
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


def _pair_table(
    genome: Genome, layout: TargetLayout, pairs: Pairs, numbers: Integers, reaction: Reaction
) -> pd.DataFrame:
    """The forward primer reads as its locus does. `numbers` are those of the pairs' loci."""
    loci = layout.loci.iloc[numbers].reset_index(drop=True)
    minus, rows = (loci["strand"] == "-").to_numpy(), np.arange(len(pairs))
    table = loci[["locus"]].astype(object)
    for side, role in enumerate(ROLES):
        primers = zip(*(pairs[field][rows, minus ^ side] for field in ("words", "lengths")), strict=True)
        table[role] = pd.Series([decode(primer_bases(*primer)) for primer in primers], dtype=object)
    table = table.join(places(genome, None, *pairs["edges"].T).drop(columns="locus").astype({"start": int, "end": int}))
    rank = table.groupby("locus").cumcount() + 1
    names = [f"{locus}_{number}" for locus, number in zip(table["locus"], rank, strict=True)]
    table = table.assign(strand=np.where(minus, "-", "+"), pair=names, rank=rank, length=table["end"] - table["start"])
    amplicons = [decode(genome.codes(start, end)) for start, end in pairs["edges"].tolist()]
    more = figures(table["forward"].tolist(), table["reverse"].tolist(), reaction)
    return pd.concat([table, more, specificity(genome, layout, pairs, minus)], axis=1).assign(
        amplicon=[reverse_complement(text) if turn else text for text, turn in zip(amplicons, minus, strict=True)]
    )


def design_tables(
    genome: Genome, layout: TargetLayout, numbers: Integers, outcome: Mapping[str, NDArray[Any]], reaction: Reaction
) -> dict[str, pd.DataFrame]:
    """From what `design_pairs` gave for the loci with these numbers. The table `loci` has all of the layout's."""
    obstacles, counts, others = outcome["loci"].T
    pairs = _pair_table(genome, layout, outcome["pairs"], np.repeat(numbers, counts), reaction)
    owners = np.repeat(numbers, others.clip(max=MOST_BLOCKERS))
    blockers = places(genome, layout, *outcome["blockers"].T)
    named = (blockers["locus"] != "") & (blockers["locus"] != layout.names(owners))
    names = pd.Series(np.where(named, blockers["locus"], spelled(blockers)), dtype=object)
    found = pd.DataFrame({"pairs": counts}, numbers).assign(
        margin=pairs["margin"][pairs["rank"] == 1].set_axis(numbers[counts > 0]).astype(object),
        reason=[_REASONS[obstacle] for obstacle in obstacles],
        other_products=pd.Series(others, numbers, "Int64").where(others > 0),
        blocked_by=names.groupby(owners).agg(lambda own: "; ".join(own.unique())),
    )
    loci = layout.loci[["locus", "chrom", "start", "end", "strand", "family"]].join(found)
    loci = loci.fillna({"pairs": 0, "margin": "", "reason": NOT_IN_GENOME, "blocked_by": ""}).astype({"pairs": int})
    return {"primers": pairs, "loci": loci, "order": _order_sheet(pairs)}


def _order_sheet(pairs: pd.DataFrame) -> pd.DataFrame:
    """A row for each oligo, beginning with the two columns that vendors' forms take."""
    parts = [
        pd.DataFrame({"name": [f"{pair}_{role[0].upper()}" for pair in pairs["pair"]], "sequence": pairs[role]}).assign(
            length=pairs[role].map(len), tm=pairs[f"{role}_tm"], locus=pairs["locus"], rank=pairs["rank"]
        )
        for role in ROLES
    ]
    return pd.concat(parts).sort_index(kind="stable", ignore_index=True)
