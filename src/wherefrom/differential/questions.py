"""What the user asks of a sample sheet: the design and hypotheses meant by the options given, or left out."""

from collections.abc import Mapping, Sequence

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, names_a_batch, resolve_names
from wherefrom.differential import hypotheses
from wherefrom.differential.design import Design, build_design
from wherefrom.differential.hypotheses import Hypothesis

_GROUP_COLUMNS = ("group", "condition", "treatment")


def pose(
    sheet: pd.DataFrame,
    formula: str | None,
    contrasts: Sequence[Sequence[str]],
    combinations: Sequence[Sequence[str]],
    term: str | None,
    held: Sequence[Sequence[str]],
) -> tuple[Design, list[Hypothesis]]:
    """The main hypothesis comes first. With several, that is their joint test. `held` are the pairs of --within."""

    def column(name: str) -> str:
        return resolve_names([name.strip("` ")], sheet.columns, "sample-sheet column")[0]

    if any(isinstance(given, str) or len(given) != 3 for given in contrasts):
        raise OptionError('A contrast is a column, a level and its reference, such as ("group", "B", "A").')
    if any(isinstance(given, str) or len(given) != 2 for given in combinations):
        raise OptionError('A combination is a column and a sum of its levels, such as ("group", "B - (A + C)/2").')
    if any(isinstance(given, str) or len(given) != 2 for given in held):
        raise OptionError('`within` gives the level of each other factor, such as {"genotype": "KO"}.')
    pairs = [(column(name), str(level), str(reference)) for name, level, reference in contrasts]
    sums = [(column(name), arithmetic) for name, arithmetic in combinations]
    tested = [column(name) for name in ([term] if term in sheet else term.split(":"))] if term else []
    within = {column(name): str(level) for name, level in held}
    named: dict[str, list[str]] = {name: [] for name in [*within, *(name for name, _ in sums)]}
    for name, *levels in pairs:
        named.setdefault(name, []).extend(levels)
    design = build_design(formula or _default_formula(sheet, [*named, *tested], tested, within), sheet, named)

    asked = [hypotheses.contrast(design, *pair, within) for pair in pairs]
    asked += [hypotheses.combination(design, *given, within) for given in sums]
    if tested or not asked:
        asked.append(hypotheses.term(design, tested or _last_term(design, within), within))
    asked = list({hypothesis.name: hypothesis for hypothesis in asked}.values())
    return design, [hypotheses.joint(asked), *asked] if len(asked) > 1 else asked


def _default_formula(sheet: pd.DataFrame, mentioned: list[str], tested: list[str], within: Mapping[str, str]) -> str:
    names = list(dict.fromkeys(mentioned))
    if names == list(within):
        names.append(_group_column(sheet.drop(columns=names)))
    joiner = " * " if within or len(tested) > 1 else " + "
    formula = "~ " + joiner.join(name if name.isidentifier() else f"`{name}`" for name in names)
    note(f'Used the design "{formula}".')
    return formula


def _group_column(sheet: pd.DataFrame) -> str:
    usual = [name for name in sheet if name_key(name) in _GROUP_COLUMNS]
    grouping = [name for name in sheet if 1 < sheet[name].nunique() < len(sheet) and not names_a_batch(name)]
    for candidates in (usual, grouping, list(sheet)):
        if len(candidates) == 1:
            return str(candidates[0])
    if sheet.columns.empty:
        raise InputError("The sample sheet holds only sample names. Add a column that gives each sample's group.")
    raise OptionError(
        f"Say what to compare, with --contrast COLUMN LEVEL REFERENCE. The sample sheet has {listing(sheet, 8)}."
    )


def _last_term(design: Design, within: Mapping[str, str]) -> list[str]:
    """As in limma and DESeq2, the last term is the one of interest; a batch or a donor never is."""
    terms = [[name for name in names if name not in within] for names in design.terms]
    terms = [names for names in terms if names]
    if not terms:
        raise OptionError(f'The design "{design.formula}" has nothing to test within {listing(within)}.')
    tested = max(reversed(terms), key=lambda names: not any(map(names_a_batch, names)))
    note(f"Tested {':'.join(tested)}. To test something else give --contrast or --term.")
    return tested
