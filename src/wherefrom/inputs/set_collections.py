"""Loading the collections of sets that `enrich` tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.gene_sets import GeneSets, term_table
from wherefrom.core.options import as_list
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, resolve_names
from wherefrom.enrichment.identifiers import best_column
from wherefrom.enrichment.sets.ontology import propagate
from wherefrom.formats.files import PathLike
from wherefrom.formats.genes.gene_sets import GO_NAMESPACES, column_sets, read_gmt
from wherefrom.formats.genes.go import read_gaf, read_obo
from wherefrom.formats.tables.table import source_of
from wherefrom.inputs.gene_lists import Query
from wherefrom.inputs.go_cache import cached_files

SetSource: TypeAlias = PathLike | Mapping[str, Iterable[str]]
_SHORT_NAMESPACES = {
    short: namespace
    for namespace, letter in zip(GO_NAMESPACES, "pfc", strict=True)
    for short in (letter, namespace.split("_")[1], "".join(word[0] for word in namespace.split("_")))
}
_FEATURE_COLUMNS = frozenset(
    {"chr", "chrom", "chromosome", "chromosomename", "chromosomescaffoldname", "seqname", "seqnames"}
    | {"biotype", "genebiotype", "genetype"}
)


def load_collections(
    sets: SetSource | Sequence[SetSource] | None,
    ontology: PathLike | None,
    annotations: PathLike | None,
    species: str | None,
    namespace: str | Sequence[str],
    exclude_evidence: Sequence[str],
    has_gene_table: bool,
) -> tuple[list[GeneSets], str | None]:
    """The GMT and GO collections, and GO's release."""
    if (ontology is None) != (annotations is None):
        raise OptionError("GO needs both --ontology and --annotations.")
    collections, release = _given_sets([sets] if isinstance(sets, Mapping) else as_list(sets)), None
    if not collections and ontology is None and species:
        cached = cached_files(species)
        if all(path.is_file() for path in cached):
            ontology, annotations = cached
            note(f"Used the GO files that `fetch` saved in {ontology.parent}.")
        else:
            missing = f"There are no GO files for {species} in the cache. Run: wherefrom fetch {species}"
            if not has_gene_table:
                raise InputError(missing)
            note(f"Tested the gene table alone. {missing}")
    if ontology is not None and annotations is not None:
        go, release = load_go(ontology, annotations, as_list(exclude_evidence))
        collections.insert(0, go)
    elif exclude_evidence:
        raise OptionError("--exclude-evidence applies to GO annotations only.")
    if not collections and not has_gene_table:
        raise OptionError("Give the sets to test: --sets, --ontology with --annotations, --species or --gene-table.")
    return _within(collections, as_list(namespace)), release


def _given_sets(sources: list[SetSource]) -> list[GeneSets]:
    """A collection for each GMT file, however often it is named, and for each dict."""
    collections: dict[str, GeneSets] = {}
    for number, source in enumerate(sources, 1):
        if not isinstance(source, Mapping):
            collections[str(source)] = read_gmt(source)
        elif source:
            name = f"sets {number}" if len(sources) > 1 else "sets"
            members = (map(str, as_list(genes)) for genes in source.values())
            collections[name] = GeneSets.from_members(name, term_table(map(str, source)), members)
    return list(collections.values())


def load_go(ontology: PathLike, annotations: PathLike, exclude_evidence: Sequence[str] = ()) -> tuple[GeneSets, str]:
    graph, direct = read_obo(ontology), read_gaf(annotations, without_evidence=exclude_evidence)
    return propagate(graph.terms, graph.renamed, direct.pairs, direct.catalogue), graph.release


def _within(collections: list[GeneSets], namespaces: Sequence[str]) -> list[GeneSets]:
    """Keep the terms of these namespaces. A collection that has no namespaces stays whole."""
    if not namespaces:
        return collections
    present = {name for sets in collections for name in sets.terms["namespace"].unique() if name}
    if not present:
        raise OptionError("--namespace applies to GO terms, and these sets have no namespaces.")
    wanted = resolve_names(
        [_SHORT_NAMESPACES.get(name.lower(), name) for name in namespaces], sorted(present), "namespace"
    )
    narrowed = []
    for sets in collections:
        kept = sets.terms["namespace"].isin([*wanted, ""]).to_numpy()[sets.term_rows]
        narrowed.append(replace(sets, term_rows=sets.term_rows[kept], gene_rows=sets.gene_rows[kept]))
    return narrowed


def match_column_sets(table: pd.DataFrame, columns: Sequence[str], query: Query, *, required: bool) -> list[GeneSets]:
    """A collection for each named column, or else for the chromosome and the biotype."""
    if table.columns.has_duplicates:
        raise InputError(f"{source_of(table)} has two columns named '{table.columns[table.columns.duplicated()][0]}'.")
    chosen = resolve_names(as_list(columns), table.columns, "gene-table column")
    if not chosen:
        chosen = [column for column in table.columns if name_key(column) in _FEATURE_COLUMNS]
        if not chosen and required:
            raise InputError(
                f"Name the columns of {source_of(table)} to test with --column: {listing(table.columns, 12)}."
            )
        if chosen:
            note(f"Tested the {listing(chosen)} of {source_of(table)}; --column chooses others.")
    others = table.drop(columns=chosen)
    if not others.shape[1]:
        raise InputError(f"{source_of(table)} needs a column of gene ids besides those to test.")
    id_column = _id_column(others, query)
    collections = [column_sets(table, id_column, column) for column in chosen]
    if empty := [column for column, sets in zip(chosen, collections, strict=True) if sets.terms.empty]:
        raise InputError(f"The column {empty[0]} of {source_of(table)} is empty.")
    return collections


def _id_column(table: pd.DataFrame, query: Query) -> str:
    """The column that holds the ids, or else the one that holds most of what a mapping table leads to."""
    if direct := best_column(table, query.lists.ids()):
        return direct
    reached = [cell for mapping in query.tables for cell in mapping.to_numpy().ravel(order="F")]
    return best_column(table, reached) or str(table.columns[0])
