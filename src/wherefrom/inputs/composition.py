"""A composition for given samples, and the inputs of `assign`, with the user's exclusions and merges applied."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.composition import Composition
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.expression import Expression, Scale
from wherefrom.core.findings import Findings, find_outputs, outputs_of
from wherefrom.core.options import as_list, columns_named
from wherefrom.core.run import note
from wherefrom.core.samples import natural_order, resolve_names, shared_samples
from wherefrom.core.sheet import Sheet
from wherefrom.formats.tables.composition import read_composition
from wherefrom.formats.tables.matrices import Matrix, as_matrix
from wherefrom.formats.tables.table import TableSource, read_table
from wherefrom.inputs.expression import as_expression, possible_samples, sheet_for

CompositionSource = TableSource | Findings  # a table, or the folder or result of `deconvolve`
Merges = Mapping[str, Sequence[str]] | Sequence[Sequence[str] | str]
_NEARLY_ALL = 0.9
_ORIGIN = "wherefrom.deconvolve"


def load_composition(source: CompositionSource, samples: Sequence[str], *, merge: Merges = ()) -> Composition:
    """The composition of those of `samples` that the source has, in their order and spelling."""
    cells = _read(source, samples)
    pairs = shared_samples(samples, "the expression", cells.shares.index, "the composition")
    if absent := [name for name in samples if name not in pairs]:
        note(f"There is no composition for {counted(len(absent), 'sample')}: {listing(absent)}.")
    return _merged(cells.select(list(pairs.values()), named=list(pairs)), merge)


def load_assign_inputs(
    matrix: Matrix,
    composition: CompositionSource,
    samples: TableSource | None,
    *,
    scale: Scale | None,
    exclude: Sequence[str],
    merge: Merges,
    remainder: bool,
) -> tuple[Expression, Composition, pd.DataFrame]:
    """Expression, composition and sample sheet, for the same samples in the same order.

    The composition lists the samples here, so it gives their spelling and tells which way the expression is turned.
    With `remainder`, cells that were not measured become a population.
    """
    cells = _read(composition, possible_samples(matrix))
    if remainder and cells.total is not None and cells.total.median() < _NEARLY_ALL:
        rest = next(name for name in ("Other", "Unlisted", "Unlisted cells") if name not in cells.shares)
        note(f"The cells that were not measured hold RNA too, so they are the population {rest}.")
        cells = cells.with_remainder(rest)
    names = list(cells.shares.index)
    if excluded := resolve_names(as_list(exclude), names, "sample"):
        note(f"Excluded {listing(excluded, 20)}.")
    # A fixed order keeps the result the same however either table is sorted.
    kept = natural_order(sorted(set(names) - set(excluded)))
    data = as_expression(matrix, scale=scale, samples=kept, listed_in="the composition table", expected_extra=excluded)
    sheet = sheet_for(samples, data, matrix)
    return data, _merged(cells.select(list(data.values.columns)), merge), sheet


def _read(source: CompositionSource, known: Sequence[str]) -> Composition:
    """Whatever a user may pass as a composition, under its own sample names."""
    if made := outputs_of("deconvolve", source):
        shares = as_matrix(read_table(made.table("composition"), numbers=True)).values.rename_axis(index="sample")
        return _as_estimate(shares, made.record["summary"], read_table(made.table("markers"))["gene"].tolist())
    if made := find_outputs(source):
        raise InputError(f"The result of `{made.command}` is no composition. Give cell counts, or `deconvolve`'s.")
    assert not isinstance(source, Findings)
    cells = read_composition(source, known=known)
    if isinstance(source, pd.DataFrame) and _ORIGIN in source.attrs:
        return _as_estimate(cells.shares, *json.loads(source.attrs[_ORIGIN]))
    return cells


def marked_as_estimate(shares: pd.DataFrame, summary: Mapping[str, Any], markers: pd.Index) -> pd.DataFrame:
    """A table that is known for `deconvolve`'s when it is passed on alone, in place of the whole result."""
    marked = shares.copy()
    marked.attrs[_ORIGIN] = json.dumps([summary, markers.tolist()])  # text, since pandas deep-copies it at every step
    return marked


def _as_estimate(shares: pd.DataFrame, summary: Mapping[str, Any], markers: list[str]) -> Composition:
    if summary["wrong_tissue"]:
        raise InputError(
            "`deconvolve` found that its reference does not fit these samples, so its shares mean nothing."
        )
    note(f"The shares were estimated by `deconvolve`, from {counted(len(markers), 'marker gene')}.")
    if bad := [name for name in summary["badly_fitting_samples"] if name in shares.index]:
        note(f"Its reference fitted {listing(bad)} badly, so those shares may be wrong. Consider leaving them out.")
    cells = Composition(
        shares.div(shares.sum(axis=1), axis=0), estimated_from=frozenset(markers), of=summary["shares_of"]
    )
    for members in summary["inseparable_populations"]:
        note(f"Added up {listing(members, 20)}, which the reference cannot tell apart.")
        cells = cells.merged({"+".join(members): members})
    return cells


def rna_contents(source: Mapping[str, float] | TableSource | None, populations: list[str]) -> dict[str, float] | None:
    if source is None:
        return None
    if isinstance(source, Mapping | pd.Series):
        amounts = pd.Series(source)
    else:
        amounts = as_matrix(read_table(source, name="the RNA content table", numbers=True)).values.iloc[:, 0]
    given = dict(zip(resolve_names(list(amounts.index), populations, "population"), amounts, strict=True))
    if absent := [name for name in populations if name not in given]:
        raise InputError(f"The RNA content of {listing(absent)} is not given. Give every population's, or none.")
    if not all(np.isfinite(amount) and amount > 0 for amount in given.values()):
        raise InputError("Every RNA content must be above zero.")
    return {name: float(amount) for name, amount in given.items()}


def mixture_covariates(sheet: Sheet, named: Sequence[str], cells: Composition) -> pd.DataFrame:
    """The columns that were named, or else the sheet's batch, if the samples leave room for it."""
    if named:
        return sheet.covariates(columns_named(named))
    if (batch := sheet.role("batch")) is None:
        return sheet.labels[[]]
    if (batch == "").any() or batch.nunique() > (len(batch) - cells.shares.shape[1]) / 2:
        note(f"{batch.name} has gaps, or too many levels for these samples, so it is not allowed for as a covariate.")
        return sheet.labels[[]]
    note(f"Allowed for {batch.name} as a covariate (--covariates none turns this off).")
    return sheet.covariates([batch.name])


def _named_group(group: Sequence[str] | str) -> tuple[str, Sequence[str]]:
    """From a list of populations, or from `A,B` or `NAME=A,B`."""
    if not isinstance(group, str):
        return "", group
    name, _, listed = group.rpartition("=")
    # Names such as CD4+ hold plus signs, so a plus separates only where no comma does.
    return name.strip(), [part.strip() for part in listed.split("," if "," in listed else "+") if part.strip()]


def _merged(cells: Composition, merge: Merges) -> Composition:
    """With the user's merges, and without the populations that these samples lack."""
    for name, wanted in merge.items() if isinstance(merge, Mapping) else map(_named_group, as_list(merge)):
        if isinstance(wanted, str) or len(set(wanted)) < 2:
            raise OptionError(f"A merge needs two or more populations, as in --merge A,B; got {wanted!r}.")
        members = resolve_names(wanted, cells.shares.columns, "population")
        name = name or "+".join(members)
        if name in cells.shares and name not in members:
            raise OptionError(f"There is already a population named {name}.")
        note(f"Merged {listing(members, 20)} into {name}.")
        cells = cells.merged({name: members})
    if cells.shares.shape[1] < 2:
        raise OptionError("Merging must leave at least two populations.")
    if unseen := list(cells.shares.columns[cells.shares.sum() == 0]):
        note(f"Left out {listing(unseen)}: never seen in these samples.")
    if (seen := cells.shares.drop(columns=unseen)).shape[1] < 2:
        raise InputError(f"The composition needs at least two populations; these samples have {listing(seen)}.")
    return replace(cells, shares=seen)
