"""What `enrich` and `regulators` share: loading the lists and matching their ids."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.gene_sets import Catalogue, GeneLists
from wherefrom.core.run import left_out, note
from wherefrom.core.species import find_species
from wherefrom.enrichment.identifiers import Matches, match_ids
from wherefrom.enrichment.species_check import Guess
from wherefrom.formats.affymetrix.symbols import read_chip_table
from wherefrom.formats.files import plain_name
from wherefrom.formats.genes.gene_lists import called_rows, lists_in, refuse_too_many_lists
from wherefrom.formats.genes.gmt import read_gmt
from wherefrom.formats.genes.id_tables import holds_ids
from wherefrom.formats.tables.gene_ids import joined_symbols
from wherefrom.formats.tables.numbers import looks_numeric
from wherefrom.formats.tables.table import TableSource, source_of
from wherefrom.inputs.gene_sources import GeneSource, id_table
from wherefrom.inputs.upstream_lists import Upstream, find_upstream


@dataclass(frozen=True)
class ListOptions:
    """How `enrich` and `regulators` are told to read their genes."""

    ranked: bool = False
    rank_by: str | None = None
    top: int | None = None
    background: GeneSource | None = None
    mapping: TableSource | None = None
    species: str | None = None


@dataclass(frozen=True)
class Query:
    """The lists, with what came along with them."""

    lists: GeneLists
    tables: list[pd.DataFrame]  # tables that may map their ids, the user's own first
    upstream: Upstream | None = None
    species: Guess | None = None
    top: int | None = None


def load_query(genes: GeneSource, options: ListOptions) -> Query:
    name = find_species(options.species).name if options.species else None
    upstream, ranked = find_upstream(genes, options.rank_by), options.ranked or bool(options.rank_by)
    query = _from_upstream(upstream, ranked) if upstream else _from_list(genes, ranked, options.rank_by)
    if options.top is not None and (not query.lists.ranked or options.top < 1):
        raise OptionError("--top needs a ranked list, and must be at least 1.")
    lists, tables = query.lists, query.tables
    if options.background is not None:
        earlier = find_upstream(options.background)
        tested = earlier.tested() if earlier else id_table(options.background)
        lists, tables = replace(lists, background=tested.iloc[:, 0].unique().tolist()), [*id_columns(tested), *tables]
    if options.mapping is not None:
        tables = [mapping_table(read_chip_table(options.mapping, "the mapping table")), *tables]
    return Query(lists, tables, upstream, Guess(frozenset([name]), name, "--species") if name else None, options.top)


def mapping_table(table: pd.DataFrame) -> pd.DataFrame:
    """With its header as a row too, since a two-column table often has none."""
    names = [f"{name} ({at + 1})" if name in table.columns[:at] else name for at, name in enumerate(table.columns)]
    mapping = pd.DataFrame(np.vstack([table.columns.to_numpy(), table.to_numpy()]), columns=names, dtype=object)
    mapping.attrs["source"] = source_of(table)
    return mapping


def _from_list(genes: GeneSource, ranked: bool, rank_by: str | None) -> Query:
    suffix = Path(plain_name(genes)).suffix.lower() if isinstance(genes, str | os.PathLike) else ""
    if suffix == ".gmt" and isinstance(genes, str | os.PathLike):
        if ranked:
            raise OptionError("The lists in a GMT file have no order. Leave out --ranked.")
        sets = read_gmt(genes)
        refuse_too_many_lists(len(sets.terms), f"{genes} holds")
        names = np.array(sets.catalogue.genes, dtype=object)[sets.gene_rows]
        genes = pd.DataFrame({"gene": names, "list": sets.terms["term"].to_numpy()[sets.term_rows]})
    if suffix == ".rnk" and not ranked:
        note(f"Took {genes} to be a ranked list, from its name.")
        ranked = True
    table = id_table(genes)
    called = None if ranked else called_rows(table)
    if called is not None:
        note(f"Took the {called.sum():,} called genes of {source_of(table)}, out of {len(table):,}.")
    lists = lists_in(table if called is None else table[called], ranked=ranked, rank_by=rank_by)
    if not any(map(len, lists.values())):
        raise InputError(f"{source_of(table)} holds no genes that can be used.")
    return Query(GeneLists(lists, None if called is None else table.iloc[:, 0].tolist(), ranked), id_columns(table))


def id_columns(table: pd.DataFrame) -> list[pd.DataFrame]:
    """A table of genes maps its own ids if it has others beside them, such as symbols."""
    if symbols := joined_symbols(table.iloc[:, 0]):
        accessions = [gene.partition("|")[0] for gene in table.iloc[:, 0]]
        table = table.assign(**{"id before the bar": accessions, "joined symbol": symbols})
    varied = [
        at
        for at, (name, cells) in enumerate(table.items())
        if at and (not looks_numeric(cells) or holds_ids(name, cells)) and cells.nunique() > len(table) / 10
    ]
    return [mapping_table(table.iloc[:, [0, *varied]])] if varied else []


def _from_upstream(upstream: Upstream, ranked: bool) -> Query:
    lists, tested = upstream.lists(ranked), upstream.tested()
    note(f"Took {counted(len(lists), 'list')} from `{upstream.command}`, against the {len(tested):,} genes it tested.")
    return Query(GeneLists(lists, tested.iloc[:, 0].tolist(), ranked), id_columns(tested))


def match_query(query: Query, catalogue: Catalogue) -> tuple[Matches, pd.DataFrame]:
    """Match the lists and their background, say what share matched, and tabulate the listed ids."""
    lists, listed = query.lists, query.lists.listed()
    matches = match_ids(lists.ids(), catalogue, query.tables, query.species)
    found = sum(name in matches.known for name in listed)
    text = f"Matched {found:,} of {counted(len(listed), 'listed id')} ({found / len(listed):.0%})"
    if lists.background:
        share = sum(name in matches.known for name in lists.background) / len(lists.background)
        text += f" and {share:.0%} of the background"
        _check_background(listed, lists.background, matches)
    note(f"{text} to {catalogue.source}.")
    if merged := len(listed) - len(set(map(matches.gene, listed))):
        best = ", at its best rank" if lists.ranked else ""
        note(f"{counted(merged, 'listed id')} named a gene that another id names too. Each gene counts once{best}.")
    left_out((name for name in listed if name not in matches.known), f"not found in {Path(catalogue.source).name}")
    table = pd.DataFrame({"id": listed, "gene": [matches.known.get(name, "") for name in listed]})
    return matches, table.assign(database=catalogue.source)


def _check_background(listed: list[str], background: list[str], matches: Matches) -> None:
    tested = set(map(matches.gene, background))
    outside = [name for name in listed if matches.gene(name) not in tested]
    if len(outside) > len(listed) / 2:
        raise InputError(
            f"{len(outside):,} of the {len(listed):,} listed ids ({listing(outside, 3)}) are not in the background "
            f"({listing(background, 3)}). The background must hold every gene tested, the listed ones included."
        )
    if outside:
        note(f"Left out {counted(len(outside), 'listed id')} not in the background: {listing(outside, 3)}.")
        left_out(outside, "not in the background")
    rest = set(background) - set(listed)
    covered = sum(name in matches.mapped or name in matches.known for name in rest)
    if len(matches.mapped.intersection(listed)) > len(listed) / 2 and covered < len(rest) / 5:
        raise InputError(
            "The listed ids can be mapped but those of the background cannot, so everything would look enriched. "
            "Give --mapping a table of all the genes tested."
        )
