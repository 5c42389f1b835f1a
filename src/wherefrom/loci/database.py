"""The locus database: putting its parts together, naming its loci and counting them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csgraph

from wherefrom.core.errors import InputError, counted
from wherefrom.core.intervals import STRIDE, disjoint_exons, intersect, on_axis, run_starts, subtract
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order
from wherefrom.core.types import Flags, Integers
from wherefrom.loci.nomenclature import safe_name

# The table "loci" (chrom, strand, family, structure, repertoire, coverage, source, and any given name), and tables
# whose `locus` is a row number in it: "exons" (start, end, region), "fragments", "features" and "orfs".
Database = dict[str, pd.DataFrame]
STRUCTURES = ("solo_LTR", "complete", "truncated", "unresolved")
_SLIVER = 25  # too short for a probe, so no sub-region of its own
_COLUMNS = {
    "loci": "locus chrom start end strand family structure repertoire coverage bases fragments source",
    "fragments": "chrom start end strand name locus region model_start model_end score best source",
}


def components(count: int, *links: Any) -> Integers:
    """Number the connected groups of `count` items by their first item. Each of `links` is two rows of items."""
    left, right = np.hstack(links)
    graph = coo_array((np.ones(len(left)), (left, right)), (count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.int64)


def overlay(above: pd.DataFrame, below: pd.DataFrame) -> pd.DataFrame:
    """Exons of both kinds. Where two of one locus overlap, that from `above` stands, and absorbs any sliver left."""
    above_start, above_end = on_axis(above, above["locus"].to_numpy())
    row, start, end = subtract(*on_axis(below, below["locus"].to_numpy()), above_start, above_end)
    left = below.iloc[row].assign(start=start % STRIDE, end=end % STRIDE)
    region = left["region"].to_numpy(object, copy=True)
    neighbour = dict(zip([*above_start.tolist(), *above_end.tolist()], above["region"].tolist() * 2, strict=True))
    for sliver in np.flatnonzero(end - start < _SLIVER):
        region[sliver] = neighbour.get(start[sliver], neighbour.get(end[sliver], region[sliver]))
    return disjoint_exons(pd.concat([above.astype({"region": object}), left.assign(region=region)]))


def concatenate(parts: list[Database]) -> Database:
    """Later parts are renumbered in place."""
    tables: dict[str, list[pd.DataFrame]] = {}
    for part in parts:
        offset = sum(map(len, tables.get("loci", [])))
        for name, table in part.items():
            if name != "loci":
                table["locus"] += offset
            tables.setdefault(name, []).append(table)
    return {name: own[0] if len(own) == 1 else pd.concat(own, ignore_index=True) for name, own in tables.items()}


def combine(copies: Database, annotated: Database) -> Database:
    """One database from both routes, in which two loci are the same if they share half the bases of either.

    The prototype's annotation wins, unless its copy holds less than half of the merged locus, as the scrap of pol that
    one family's prototype finds in another family does.
    """
    both = concatenate([copies, annotated])
    loci, exons = both.pop("loci"), both.pop("exons")
    locus, is_copy = exons["locus"].to_numpy(), np.arange(len(loci)) < len(copies["loci"])
    bases = np.bincount(locus, exons["end"] - exons["start"])
    links = _shared_bases(loci, exons, is_copy[locus]).sort_values("shared", ascending=False, kind="stable")
    sides = ["copy", "annotated"]
    same = (links[2 * links["shared"] >= bases[links[side]]].drop_duplicates(side)[sides].T for side in sides)
    group = components(len(loci), *same)
    copy_bases, annotated_bases = (np.bincount(group, bases * side) for side in (is_copy, ~is_copy))
    stands = is_copy == (2 * copy_bases >= annotated_bases)[group]
    for name, table in both.items():
        kept = table if name == "fragments" else table[stands[table["locus"]]]
        both[name] = kept.assign(locus=group[kept["locus"]])
    leader = pd.Series(bases + bases.max() * stands).groupby(group).idxmax()
    exons["locus"] = group[locus]
    found_twice, lost = int((copy_bases * annotated_bases > 0).sum()), len(set(group[is_copy & ~stands]))
    exception = f", except in {lost:,} of which it matches less than half" if lost else ""
    note(f"Both routes found {counted(found_twice, 'locus', 'loci')}. The prototype's annotation stands{exception}.")
    return both | {
        "loci": loci.iloc[leader],
        "exons": overlay(exons[(is_copy & stands)[locus]], exons[~is_copy[locus]]),
    }


def _shared_bases(loci: pd.DataFrame, exons: pd.DataFrame, of_copy: Flags) -> pd.DataFrame:
    """Bases on one strand that each copy shares with each annotated locus."""
    locus, strand = exons["locus"].to_numpy(), 2 * pd.factorize(loci["chrom"])[0] + (loci["strand"] == "-").to_numpy()
    start, end = on_axis(exons, strand[locus])
    others = np.flatnonzero(~of_copy)[np.argsort(start[~of_copy], kind="stable")]
    # Neighbouring loci overlap by a few bases; these go to the earlier, to make the list disjoint.
    other_end = np.maximum.accumulate(end[others])
    other_start = np.maximum(start[others], np.append(0, other_end[:-1]))
    row, other, first, last = intersect(start[of_copy], end[of_copy], other_start, other_end)
    pairs = pd.DataFrame({"copy": locus[of_copy][row], "annotated": locus[others][other], "shared": last - first})
    return pairs.groupby(["copy", "annotated"], as_index=False).sum()


def finish(parts: list[Database]) -> Database:
    """The tables as users get them: the loci in genome order, with their spans and names, and "families"."""
    if not (parts := [part for part in parts if len(part["loci"])]):
        raise InputError("No locus is left to write.")
    tables = {"fragments": pd.DataFrame({"locus": range(0)})} | concatenate(parts)
    loci, exons = tables.pop("loci"), tables.pop("exons")
    locus, start, end = (exons[column].to_numpy() for column in ("locus", "start", "end"))
    first = run_starts(locus)
    loci = loci.assign(start=start[first], end=end[np.roll(first, -1)])
    loci["bases"] = np.add.reduceat(end - start, np.flatnonzero(first))
    loci["fragments"] = np.bincount(tables["fragments"]["locus"], minlength=len(loci))
    chrom = pd.Categorical(loci["chrom"], categories=natural_order(loci["chrom"].unique())).codes
    order = np.argsort(2 * on_axis(loci, chrom)[0] + (loci["strand"] == "-").to_numpy(), kind="stable")
    loci, number = loci.iloc[order].reset_index(drop=True), np.argsort(order, kind="stable")
    loci["locus"] = _names(loci)
    for name, table in tables.items():
        table["locus"] = loci["locus"].to_numpy()[number[table["locus"]]]
        if name != "fragments":
            tables[name] = table.sort_values(["chrom", "start", "end"], kind="stable", ignore_index=True)
    tables["exons"] = exons.assign(locus=number[locus]).sort_values("locus", kind="stable", ignore_index=True)
    tables["fragments"] = tables["fragments"].reindex(columns=_COLUMNS["fragments"].split())
    tables["loci"] = loci = loci.reindex(columns=_COLUMNS["loci"].split())
    if "orfs" in tables:
        intact = tables["orfs"].query("intact").groupby("locus")["orf"].agg(",".join)
        loci["intact_orfs"] = loci["locus"].map(intact.to_dict()).astype(object)
    return tables | {"families": _count_families(loci[loci["source"] != "given"])}


def _names(loci: pd.DataFrame) -> pd.Series:
    """`family_chrom_start`, which no other locus can change; genes keep their own names."""
    family, chrom = (loci[column].astype("category").map(safe_name).tolist() for column in ("family", "chrom"))
    places = zip(family, chrom, loci["start"].tolist(), strict=True)
    names = pd.Series([f"{label}_{sequence}_{start}" for label, sequence, start in places], dtype=object)
    if "name" in loci:
        names.update(loci["name"].dropna().map(safe_name))
    while len(set(names.tolist())) < len(names):
        repeated = names.duplicated()
        names[repeated] += "." + (names[repeated].groupby(names[repeated]).cumcount() + 2).astype(str).astype(object)
    return names


def _count_families(loci: pd.DataFrame) -> pd.DataFrame:
    """The loci of each family, in all and by structure, and their bases. The largest family comes first."""
    counts = {"loci": 1, **{name: loci["structure"] == name for name in STRUCTURES}, "bases": loci["bases"]}
    families = pd.DataFrame(counts).groupby([loci["family"], loci["repertoire"]], observed=True).sum()
    table = families.reset_index().astype({"family": object, "repertoire": object})
    return table.sort_values(["loci", "family"], ascending=[False, True], ignore_index=True)


def count_loci(tables: Database) -> dict[str, Any]:
    loci, families = tables["loci"], tables["families"]
    return {
        "loci": len(loci),
        "repeat_loci": int(families["loci"].sum()),
        "fragments": len(tables["fragments"]),
        "families": len(families),
        "structures": {name: int(families[name].sum()) for name in STRUCTURES},
        "added": loci["repertoire"][loci["source"] == "given"].astype(object).value_counts(sort=False).to_dict(),
        "loci_with_intact_orf": int(loci["intact_orfs"].notna().sum()) if "intact_orfs" in loci else None,
    }
