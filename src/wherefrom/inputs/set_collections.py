"""Loading the collections of sets that `enrich` tests."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing, require
from wherefrom.core.gene_sets import GeneSets, term_table
from wherefrom.core.options import as_list
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, resolve_names
from wherefrom.enrichment.identifiers import best_column
from wherefrom.enrichment.lists import GeneLists
from wherefrom.enrichment.sets.ontology import propagate
from wherefrom.enrichment.species import find_species
from wherefrom.formats.files import PathLike, plain_name
from wherefrom.formats.genes.gmt import GO_NAMESPACES, read_gmt
from wherefrom.formats.genes.go import read_annotations, read_obo
from wherefrom.formats.genes.id_tables import names_ids
from wherefrom.formats.genes.term_tables import column_sets, is_term_table, read_term_table
from wherefrom.formats.tables.table import TableSource, source_of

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


def given_sets(sources: SetSource | Sequence[SetSource] | None, lists: GeneLists) -> list[GeneSets]:
    """A collection for each file, however often it is named, and for each dict or frame."""
    given, collections = [sources] if isinstance(sources, Mapping) else as_list(sources), {}
    for number, source in enumerate(given, 1):
        name = str(source) if isinstance(source, str | os.PathLike) else f"sets {number}" if len(given) > 1 else "sets"
        if not isinstance(source, Mapping):
            find_ids = partial(_id_column, lists)
            collections[name] = read_term_table(source, name, find_ids) if is_term_table(source) else read_gmt(source)
        elif source:
            members = [list(map(str, as_list(genes))) for genes in source.values()]
            collections[name] = GeneSets.from_members(name, term_table(map(str, source)), members)
    return list(collections.values())


def cached_files(species: str, cache: PathLike | None = None) -> tuple[Path, Path]:
    """Where `fetch` keeps a species' ontology and annotations. Each has its own ontology, of the same release."""
    found = find_species(species)
    root = cache or os.environ.get("WHEREFROM_CACHE") or require("pooch", extra="fetch").os_cache("wherefrom")
    folder = Path(root) / "go-v1" / found.name
    return folder / "go-basic.obo", folder / f"{found.go_file}.gaf.gz"


def fetched_go(species: str, *, required: bool) -> tuple[Path, Path] | tuple[None, None]:
    ontology, annotations = cached_files(species)
    if ontology.is_file() and annotations.is_file():
        note(f"Used the GO files that `fetch` saved in {ontology.parent}.")
        return ontology, annotations
    missing = f"There are no GO files for {species} in the cache. Run: wherefrom fetch {species}"
    if required:
        raise InputError(missing)
    note(f"Tested the gene table alone. {missing}")
    return None, None


def load_go(ontology: PathLike, annotations: TableSource, excluded: Sequence[str], lists: GeneLists) -> GeneSets:
    """`excluded` names evidence codes."""
    terms, renamed, release = read_obo(ontology)
    pairs, catalogue = read_annotations(annotations, partial(_id_column, lists), excluded)
    return replace(propagate(terms, renamed, pairs, catalogue), release=release)


def within_namespaces(collections: list[GeneSets], namespaces: Sequence[str]) -> list[GeneSets]:
    """Keep the terms of these namespaces. A collection that has no namespaces stays whole."""
    present = {name for sets in collections for name in sets.terms["namespace"].unique() if name}
    if not present:
        raise OptionError("--namespace applies to GO terms, and these sets have no namespaces.")
    spelled = [_SHORT_NAMESPACES.get(name.lower(), name) for name in namespaces]
    wanted = ["", *resolve_names(spelled, sorted(present), "namespace")]
    return [sets.only(sets.terms["namespace"].isin(wanted).to_numpy()) for sets in collections]


def feature_sets(table: pd.DataFrame, columns: Sequence[str], lists: GeneLists, *, required: bool) -> list[GeneSets]:
    """A collection for each named column of a gene table, or else for the chromosome and the biotype."""
    name = source_of(table)
    if table.columns.has_duplicates:
        raise InputError(f"{name} has two columns named '{table.columns[table.columns.duplicated()][0]}'.")
    chosen = resolve_names(columns, table.columns, "gene-table column")
    if not chosen and (chosen := [column for column in table.columns if name_key(column) in _FEATURE_COLUMNS]):
        note(f"Tested the {listing(chosen)} of {name}; --column chooses others.")
    if not chosen and required:
        raise InputError(f"Name the columns of {name} to test with --column: {listing(table.columns, 12)}.")
    if len(set(chosen)) == table.shape[1]:
        raise InputError(f"{name} needs a column of gene ids besides those to test.")
    id_column = _id_column(lists, table.drop(columns=chosen))
    collections = [column_sets(table, id_column, column) for column in dict.fromkeys(chosen)]
    if empty := [sets.column for sets in collections if sets.terms.empty]:
        raise InputError(f"The column {empty[0]} of {name} is empty.")
    return collections


def labelled(collections: list[GeneSets]) -> dict[str, GeneSets]:
    """Each by its column, GO, or its file's name without the suffixes; with the whole path where that is shared."""
    labels = [
        sets.column or ("GO" if sets.release is not None else Path(plain_name(sets.catalogue.source)).stem)
        for sets in collections
    ]
    return {
        label if labels.count(label) == 1 else f"{label} ({sets.catalogue.source})": sets
        for label, sets in zip(labels, collections, strict=True)
    }


def _id_column(lists: GeneLists, table: pd.DataFrame) -> str:
    """The column that holds the ids, or else most of what a mapping table leads to, or else is named like ids."""
    mapped = (cell for mapping in lists.tables for cell in mapping.to_numpy().ravel(order="F"))
    found = best_column(table, lists.ids()) or best_column(table, list(mapped))
    return found or str(next(filter(names_ids, table.columns), table.columns[0]))
