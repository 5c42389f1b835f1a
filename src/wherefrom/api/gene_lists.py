"""What `enrich` and `regulators` share: loading the lists, matching their ids, and expression over time."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from wherefrom.api.inputs import load_expression, load_study
from wherefrom.api.result import Result
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Scale, log2_values
from wherefrom.core.gene_sets import Catalogue, GeneLists
from wherefrom.core.output import read_record
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order, resolve_names
from wherefrom.core.species import find_species
from wherefrom.cycles.times import order_times
from wherefrom.enrichment.identifiers import Matches, match_ids
from wherefrom.enrichment.species_check import Guess
from wherefrom.formats.expression import ExpressionSource
from wherefrom.formats.files import PathLike, plain_name
from wherefrom.formats.gene_lists import lists_in, read_id_table
from wherefrom.formats.gene_sets import read_gmt
from wherefrom.formats.numbers import looks_numeric
from wherefrom.formats.tables import MISSING, TableSource, find_column, read_table, require_column, source_of

GeneSource: TypeAlias = TableSource | Result | pd.Series | Mapping[str, Iterable[str]] | Iterable[str]

_MAIN_TABLES = {"assign": "calls", "cycle": "genes", "cluster": "clusters", "compare": "differential"}
_TIME_COLUMNS = ("time", "age", "dpp", "day", "days", "timepoint", "hour", "hours", "zt", "week", "stage")


@dataclass(frozen=True)
class Query:
    """The lists, with what came along with them."""

    lists: GeneLists
    tables: list[pd.DataFrame]  # tables that may map their ids, the user's own first
    sheet: pd.DataFrame | None = None
    species: Guess | None = None


def load_query(
    genes: GeneSource,
    *,
    background: GeneSource | None,
    ranked: bool,
    rank_by: str | None,
    mapping: TableSource | None,
    species: str | None,
) -> Query:
    name = find_species(species).name if species else None
    query = _from_result(genes, ranked, rank_by) or _from_list(genes, ranked or bool(rank_by), rank_by)
    if background is not None:
        tested = (_from_result(background, False, None) or Query(_plain(background), [])).lists
        query = replace(query, lists=replace(query.lists, background=tested.background or tested.listed()))
    tables = [mapping_table(read_table(mapping, name="the mapping table"))] if mapping is not None else []
    declared = Guess(frozenset([name]), name, "--species") if name else None
    return replace(query, tables=[*tables, *query.tables], species=declared)


def mapping_table(table: pd.DataFrame) -> pd.DataFrame:
    """With its header as a row too, since a two-column table often has none."""
    names = [f"{name} ({at + 1})" if name in table.columns[:at] else name for at, name in enumerate(table.columns)]
    mapping = pd.DataFrame(np.vstack([table.columns.to_numpy(), table.to_numpy()]), columns=names, dtype=object)
    mapping.attrs["source"] = source_of(table)
    return mapping


def _as_table(genes: GeneSource) -> pd.DataFrame:
    if isinstance(genes, pd.Series) and genes.dtype.kind in "fiu" and not isinstance(genes.index, pd.RangeIndex):
        genes = pd.DataFrame({"gene": genes.index, str(genes.name or "score"): genes.to_numpy()})
    elif isinstance(genes, Mapping):
        rows = [(gene, name) for name, members in genes.items() for gene in members]
        genes = pd.DataFrame(rows, columns=["gene", "list"])
    elif isinstance(genes, Iterable) and not isinstance(genes, str | pd.DataFrame):
        genes = pd.DataFrame({"gene": sorted(genes) if isinstance(genes, set | frozenset) else list(genes)})
    assert not isinstance(genes, Result)
    return read_id_table(genes)


def _plain(genes: GeneSource) -> GeneLists:
    return GeneLists({"genes": pd.Series(0.0, _as_table(genes).iloc[:, 0].tolist())})


def _from_list(genes: GeneSource, ranked: bool, rank_by: str | None) -> Query:
    suffix = Path(plain_name(genes)).suffix.lower() if isinstance(genes, str | os.PathLike) else ""
    if suffix == ".gmt" and isinstance(genes, str | os.PathLike):
        if ranked:
            raise OptionError("The lists in a GMT file have no order. Leave out --ranked.")
        sets = read_gmt(genes)
        names = np.array(sets.catalogue.genes, dtype=object)[sets.gene_rows]
        genes = {term: names[sets.term_rows == row] for row, term in enumerate(sets.terms["term"])}
    if suffix == ".rnk" and not ranked:
        note(f"Took {genes} to be a ranked list, from its name.")
        ranked = True
    table = _as_table(genes)
    lists = lists_in(table, ranked=ranked, rank_by=rank_by)
    if not any(map(len, lists.values())):
        raise InputError(f"{source_of(table)} holds no genes that can be used.")
    return Query(GeneLists(lists, ranked=ranked), _id_columns(table))


def _id_columns(table: pd.DataFrame) -> list[pd.DataFrame]:
    """A table of genes maps its own ids if it has other text columns, such as symbols."""
    text = [at for at in range(1, table.shape[1]) if not looks_numeric(table.iloc[:, at])]
    varied = [at for at in text if table.iloc[:, at].nunique() > len(table) / 10]
    return [mapping_table(table.iloc[:, [0, *varied]])] if varied else []


def _from_result(genes: GeneSource, ranked: bool, rank_by: str | None) -> Query | None:
    """The lists of another command's result, with the genes that it tested as their background."""
    if isinstance(genes, Result):
        frames, command = genes.tables(), genes.run.command
        return _result_query(command, lambda name: frames[name], ranked, "samples" in frames)
    if not isinstance(genes, str | os.PathLike):
        return None
    path = Path(genes)
    folder = path if path.is_dir() else path.parent
    record = read_record(folder)
    if path.is_dir() and not record:
        raise InputError(f"{path} is a folder with no run.json. Give a gene list, or the folder that a command wrote.")
    if not record or (not path.is_dir() and (rank_by or path.name != f"{_MAIN_TABLES.get(record['command'])}.tsv")):
        return None
    if rank_by:
        raise OptionError("--rank-by needs a table, not a folder. Name the table inside the folder.")
    return _result_query(
        record["command"], lambda name: folder / f"{name}.tsv", ranked, (folder / "samples.tsv").exists()
    )


def _result_query(command: str, source: Callable[[str], TableSource], ranked: bool, has_sheet: bool) -> Query:
    if command not in _MAIN_TABLES:
        raise InputError(f"The result of `{command}` holds no gene lists. Give that of {listing(_MAIN_TABLES)}.")
    table = tested = read_table(source(_MAIN_TABLES[command]))
    if command in ("assign", "cluster"):
        tested = read_table(source("genes" if command == "assign" else "background"))
    lists = {name: order for name, order in _result_lists(command, table, ranked).items() if len(order)}
    if not lists:
        hint = " --ranked uses all of them in order, with no cut-off." if table is tested else ""
        raise InputError(f"`{command}` called no genes, so there is no list to explain.{hint}")
    background = tested.iloc[:, 0].tolist()
    note(f"Took {counted(len(lists), 'list')} from `{command}`, against the {len(background):,} genes it tested.")
    sheet = read_table(source("samples"), name="the samples of the earlier run") if has_sheet else None
    return Query(GeneLists(lists, background, ranked), _id_columns(tested), sheet)


def _result_lists(command: str, table: pd.DataFrame, ranked: bool) -> dict[str, pd.Series]:
    """Best first. Ranked, a population's or cluster's genes lead, and all the other tested genes tie behind them."""

    def numbers(column: str) -> pd.Series:
        values = pd.to_numeric(table[require_column(table, column)], errors="coerce")
        return pd.Series(values.to_numpy(dtype=float), table.iloc[:, 0].tolist())

    if command in ("cycle", "compare"):
        called = (table[require_column(table, "called")].str.upper() == "TRUE").to_numpy(dtype=bool)
        if "t" not in table.columns or command == "cycle":  # an F test has no direction
            return {"cycling" if command == "cycle" else "differential": numbers("p")[called | ranked].dropna()}
        t = numbers("t")
        return {"up": -t[ranked | (called & (t > 0))].dropna(), "down": t[ranked | (called & (t < 0))].dropna()}
    if command == "cluster":
        labels, order = "cluster " + table[require_column(table, "cluster")], -numbers("probability")
        names = natural_order(labels)
    else:
        population = table[require_column(table, "population")]
        negative = table[require_column(table, "direction")] == "negative"
        labels = population.where(~negative, "anti-" + population)
        order = pd.Series(np.arange(len(table), dtype=float), table.iloc[:, 0].tolist())
        names = list(dict.fromkeys([*labels[~negative], *labels[negative]]))
    return {name: order[(labels == name).to_numpy()] for name in names}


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
    rest = set(background) - set(listed)
    covered = sum(name in matches.mapped or name in matches.known for name in rest)
    if len(matches.mapped.intersection(listed)) > len(listed) / 2 and covered < len(rest) / 5:
        raise InputError(
            "The listed ids can be mapped but those of the background cannot, so everything would look enriched. "
            "Give --mapping a table of all the genes tested."
        )


@dataclass(frozen=True)
class TimedExpression:
    values: pd.DataFrame  # log2
    times: pd.Series | None  # an ordered categorical by sample, named after its column
    tables: list[pd.DataFrame]


def load_timed(
    expression: ExpressionSource, samples: TableSource | None, query: Query, time: str | None, scale: Scale | None
) -> TimedExpression:
    """Expression, with times from the given sheet, or else from the sheet of the run that made the lists."""
    samples = query.sheet if samples is None else samples
    if samples is None:
        loaded = load_expression(expression, scale=scale, prefer_counts=False)
        sheet = loaded.sample_info.astype(str)
    else:
        loaded, sheet = load_study(expression, samples, scale=scale, prefer_counts=False)
    annotation = read_table(loaded.annotation.rename_axis("id"), name="the expression table")
    tables = [*query.tables, *_id_columns(annotation)]
    values = log2_values(loaded)
    column = (
        resolve_names([time], sheet.columns, "sample-sheet column")[0] if time else find_column(sheet, *_TIME_COLUMNS)
    )
    if column is None:
        return TimedExpression(values, None, tables)
    labels = sheet[column][~sheet[column].isin(MISSING)]
    if len(labels) < len(sheet):
        note(f"Left out the samples with no {column}: {listing(sheet.index.difference(labels.index))}.")
    if labels.nunique() < 2:
        return TimedExpression(values, None, tables)
    return TimedExpression(values[labels.index], _ordered(labels), tables)


def _ordered(labels: pd.Series) -> pd.Series:
    numbers, settled = order_times(labels.tolist())
    names = labels.groupby(np.array(numbers)).first()
    if not settled:
        note(f"The labels do not give the order of the times. Took it from the sheet: {listing(names, 12)}.")
    return pd.Series(pd.Categorical.from_codes(numbers, names, ordered=True), labels.index, name=labels.name)


def as_paths(value: PathLike | Sequence[PathLike] | None) -> list[PathLike]:
    return [value] if isinstance(value, str | os.PathLike) else list(value or [])
