"""The repeats and the other repertoires as one set of tables."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.run import note
from wherefrom.core.sequences import Record
from wherefrom.loci import repertoires
from wherefrom.loci.database import STRUCTURES, Database, concatenate, count_families, finish
from wherefrom.loci.repertoires import spelled_like
from wherefrom.loci.routes import Repeats, RepeatSources

_FRAGMENT_COLUMNS = ["chrom", "start", "end", "strand", "name", "locus", "region", "model_start", "model_end", "score"]


def locus_tables(
    repeats: Repeats, sources: RepeatSources, exons: Mapping[str, list[pd.DataFrame]], outside: list[Record]
) -> dict[str, Any]:
    """`exons` has the tables of each repertoire, "gene" and "lncRNA"."""
    parts = [repeats.database] if repeats.database else []
    parts += [_gene_repertoire(kind, tables, repeats, sources) for kind, tables in exons.items() if tables]
    if outside:
        taken = [*repeats.sequences, *(chrom for part in parts for chrom in part.loci["chrom"].unique())]
        parts.append(repertoires.outside_genome(outside, taken))
    if not any(len(part.loci) for part in parts):
        raise InputError("No locus is left to write.")
    whole, renumbered = finish(concatenate(parts))
    names = whole.loci["locus"].to_numpy()[renumbered]
    found = whole.loci.copy(deep=False)
    fragments = whole.fragments.reindex(columns=[*_FRAGMENT_COLUMNS, "best", "source"])
    fragments["locus"] = found["locus"].to_numpy()[fragments["locus"]]
    tables = {"loci": found, "fragments": fragments, "exons": whole.exons}
    for name, table in (("features", repeats.features), ("orfs", repeats.orfs)):
        if table is not None:
            table = table.assign(locus=names[table["locus"].to_numpy(int)])
            tables[name] = table.sort_values(["chrom", "start", "end"], kind="stable", ignore_index=True)
    if "orfs" in tables:
        intact = tables["orfs"][tables["orfs"]["intact"]].groupby("locus")["orf"].agg(",".join)
        found["intact_orfs"] = found["locus"].map(intact.to_dict()).astype(object)
    return tables | {"families": count_families(found)}


def _gene_repertoire(kind: str, tables: list[pd.DataFrame], repeats: Repeats, sources: RepeatSources) -> Database:
    if names := repeats.sequences:
        tables = [
            rows.assign(chrom=spelled_like(rows["chrom"], names, f"the {kind}s", "the repeats")) for rows in tables
        ]
    exons = pd.concat([table.astype({"chrom": object}) for table in tables], ignore_index=True)
    mask = repeats.annotation if kind == "lncRNA" else None
    if kind == "lncRNA" and mask is None:
        mask = repertoires.soft_masked(sources.genome()) if sources.genome else None
        if mask is None or mask.empty:
            raise InputError("Masking the repeats of lncRNAs needs a repeat annotation, or a soft-masked --genome.")
        note("The lower-case bases of the genome were taken as the repeats to mask in lncRNAs.")
        mask["chrom"] = spelled_like(mask["chrom"], list(exons["chrom"].unique()), "the genome", "the lncRNAs")
    return repertoires.from_exons(exons, kind, mask)


def count_loci(tables: dict[str, Any], repeats: Repeats) -> dict[str, Any]:
    found, families = tables["loci"], tables["families"]
    return {
        "loci": len(found),
        "repeat_loci": int(families["loci"].sum()),
        "fragments": len(tables["fragments"]),
        "families": len(families),
        "structures": {name: int(families[name].sum()) for name in STRUCTURES},
        "added": found["repertoire"][found["source"] == "given"].astype(object).value_counts(sort=False).to_dict(),
        "chosen": repeats.chosen,
        "queries": repeats.queries,
        "loci_with_intact_orf": int(found["intact_orfs"].notna().sum()) if "intact_orfs" in found else None,
    }
