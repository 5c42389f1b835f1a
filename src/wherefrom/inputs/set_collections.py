"""Loading the collections of sets that `enrich` tests."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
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
from wherefrom.formats.genes.gmt import GO_NAMESPACES, read_gmt
from wherefrom.formats.genes.go import annotations_of, gene_term_rows, is_gaf, read_gaf, read_gene_terms, read_obo
from wherefrom.formats.genes.id_tables import names_ids
from wherefrom.formats.genes.term_tables import column_sets, is_term_table, paired_sets, read_term_table
from wherefrom.formats.tables.table import TableSource, read_table, source_of
from wherefrom.inputs.gene_lists import Query, mapping_table
from wherefrom.inputs.go_cache import cached_files

SetSource: TypeAlias = TableSource | Mapping[str, Iterable[str]]
_SHORT_NAMESPACES = {
    short: namespace
    for namespace, letter in zip(GO_NAMESPACES, "pfc", strict=True)
    for short in (letter, namespace.split("_")[1], "".join(word[0] for word in namespace.split("_")))
}
_FEATURE_COLUMNS = frozenset(
    {"chr", "chrom", "chromosome", "chromosomename", "chromosomescaffoldname", "seqname", "seqnames"}
    | {"biotype", "genebiotype", "genetype"}
)


@dataclass(frozen=True)
class SetSources:
    sets: SetSource | Sequence[SetSource] | None = None
    ontology: PathLike | None = None
    annotations: TableSource | None = None
    species: str | None = None
    gene_table: TableSource | None = None
    columns: Sequence[str] = ()
    namespace: str | Sequence[str] = ()
    exclude_evidence: Sequence[str] = ()
    annotated_only: bool = False  # asked for in so many words

    def __post_init__(self) -> None:
        if (self.ontology is None) != (self.annotations is None):
            raise OptionError("GO needs both --ontology and --annotations.")
        if as_list(self.columns) and self.gene_table is None:
            raise OptionError("--column needs --gene-table.")


def load_collections(sources: SetSources, query: Query) -> tuple[list[GeneSets], Query, str | None]:
    """The collections; the query, whose ids a gene table may now map; and GO's release."""
    given = [sources.sets] if isinstance(sources.sets, Mapping) else as_list(sources.sets)
    collections, release = _given_sets(given, query), None
    ontology, annotations = sources.ontology, sources.annotations
    if not collections and ontology is None and sources.species:
        cached = cached_files(sources.species)
        missing = f"There are no GO files for {sources.species} in the cache. Run: wherefrom fetch {sources.species}"
        if all(path.is_file() for path in cached):
            ontology, annotations = cached
            note(f"Used the GO files that `fetch` saved in {ontology.parent}.")
        elif sources.gene_table is None:
            raise InputError(missing)
        else:
            note(f"Tested the gene table alone. {missing}")
    if ontology is not None and annotations is not None:
        # A ranking's default universe is every gene that GO lists, even with no data.
        no_data = ["ND"] if sources.annotated_only or not query.lists.ranked else []
        go, release = load_go(ontology, annotations, [*as_list(sources.exclude_evidence), *no_data], query)
        collections.insert(0, go)
    elif sources.exclude_evidence:
        raise OptionError("--exclude-evidence applies to GO annotations only.")
    if not collections and sources.gene_table is None:
        raise OptionError("Give the sets to test: --sets, --ontology with --annotations, --species or --gene-table.")
    collections = _within(collections, as_list(sources.namespace))
    if sources.gene_table is not None:
        table = read_table(sources.gene_table, name="the gene table")
        collections += _column_collections(table, sources.columns, query, required=not collections)
        query = replace(query, tables=[*query.tables, mapping_table(table)])
    return collections, query, release


def _given_sets(sources: list[SetSource], query: Query) -> list[GeneSets]:
    """A collection for each file, however often it is named, and for each dict or frame."""
    collections: dict[str, GeneSets] = {}
    for number, source in enumerate(sources, 1):
        name = f"sets {number}" if len(sources) > 1 else "sets"
        if isinstance(source, Mapping):
            if source:
                members = (map(str, as_list(genes)) for genes in source.values())
                collections[name] = GeneSets.from_members(name, term_table(map(str, source)), members)
        elif isinstance(source, pd.DataFrame):
            collections[name] = _table_sets(source, name, query)
        else:
            collections[str(source)] = (
                _table_sets(source, str(source), query) if is_term_table(source) else read_gmt(source)
            )
    return list(collections.values())


def _table_sets(source: TableSource, name: str, query: Query) -> GeneSets:
    table, term = read_term_table(source)
    table.attrs["source"] = name
    if table.shape[1] < 2 or (term is None and table.shape[1] > 3):
        raise InputError(f"{name} is neither a GMT file nor a table with the columns gene and term.")
    gene = _id_column(table.drop(columns=term or []), query)
    term = term or table.columns.drop(gene)[0]
    note(f"Read {name} as pairs of a gene ({gene}) and a set ({term}).")
    return paired_sets(table, gene, term)


def load_go(
    ontology: PathLike, annotations: TableSource, exclude_evidence: Sequence[str] = (), query: Query | None = None
) -> tuple[GeneSets, str]:
    graph = read_obo(ontology)
    if not isinstance(annotations, pd.DataFrame) and is_gaf(annotations):
        direct = read_gaf(annotations, without_evidence=exclude_evidence)
    else:
        table, terms = read_gene_terms(annotations)
        rows = gene_term_rows(table, terms, gene := _id_column(table, query))
        if set(exclude_evidence) - {"ND"} and rows["evidence"].isin(["", "ND"]).all():
            raise InputError(f"{source_of(table)} has no column named evidence, which --exclude-evidence needs.")
        note(f"Read {source_of(table)} as a table of genes ({gene}) and their GO terms.")
        direct = annotations_of(rows, source_of(table), exclude_evidence)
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


def _column_collections(table: pd.DataFrame, columns: Sequence[str], query: Query, *, required: bool) -> list[GeneSets]:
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


def _id_column(table: pd.DataFrame, query: Query | None) -> str:
    """The column that holds the ids, or else most of what a mapping table leads to, or else is named like ids."""
    found = best_column(table, query.lists.ids()) if query else None
    if query and not found:
        found = best_column(table, [cell for mapping in query.tables for cell in mapping.to_numpy().ravel(order="F")])
    return found or str(next(filter(names_ids, table.columns), table.columns[0]))
