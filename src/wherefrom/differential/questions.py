"""What the user asks of a sample sheet: the design and hypotheses meant by the options given, or left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wherefrom.core.errors import InputError, OptionError, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import note
from wherefrom.core.samples import name_key, names_a_batch, resolve_names
from wherefrom.core.sheet import Sheet
from wherefrom.differential import hypotheses
from wherefrom.differential.design import Design, build_design
from wherefrom.differential.hypotheses import Hypothesis

_GROUP_COLUMNS = ("group", "condition", "treatment")


@dataclass(frozen=True)
class Question:
    """The options of `compare` that say what to test, each given once or as a list."""

    design: str | None = None
    contrast: Sequence[Any] = ()
    combine: Sequence[Any] = ()
    term: str | Sequence[str] | None = None
    within: Mapping[str, str] | Sequence[Any] | None = None
    subject: str | None = None


def pose(sheet: Sheet, question: Question) -> tuple[Design, list[Hypothesis]]:
    """The main hypothesis comes first. With several, that is their joint test."""

    def column(name: str) -> str:
        return resolve_names([name.strip("` ")], sheet.labels.columns, "sample-sheet column")[0]

    contrasts = _tuples(question.contrast, 3, 'A contrast is a column, a level and its reference: ("group", "B", "A").')
    sums = _tuples(question.combine, 2, 'A combination is a column and a sum of levels: ("group", "B - (A + C)/2").')
    held = _tuples(question.within, 2, '`within` gives the level of each other factor, such as {"genotype": "KO"}.')
    pairs = [(column(name), str(level), str(reference)) for name, level, reference in contrasts]
    sums = [(column(name), arithmetic) for name, arithmetic in sums]
    terms = [
        [column(name) for name in ([term] if term in sheet.labels else term.split(":"))]
        for term in filter(None, as_list(question.term))
    ]
    within = {column(name): str(level) for name, level in held}
    named: dict[str, list[str]] = {name: [] for name in [*within, *(name for name, _ in sums)]}
    for name, *levels in pairs:
        named.setdefault(name, []).extend(levels)
    design = build_design(question.design or _default_formula(sheet, list(named), terms, within), sheet, named)
    if question.subject and design.parsed.subject not in (None, sheet.roles.get("subject")):
        raise OptionError(f"The design has (1|{design.parsed.subject}), but --subject is {question.subject}. Keep one.")

    asked = [hypotheses.contrast(design, *pair, within) for pair in pairs]
    asked += [hypotheses.combination(design, name, arithmetic, within) for name, arithmetic in sums]
    asked += [hypotheses.term(design, names, within) for names in terms]
    asked = asked or [hypotheses.term(design, _last_term(design, within), within)]
    asked = list({hypothesis.name: hypothesis for hypothesis in asked}.values())
    return design, [hypotheses.joint(asked), *asked] if len(asked) > 1 else asked


def _tuples(given: Mapping[str, str] | Sequence[Any] | None, length: int, form: str) -> list[Sequence[str]]:
    """One tuple, several, or a mapping, as a list of tuples."""
    given = list(given.items()) if isinstance(given, Mapping) else given or ()
    listed = [given] if given and isinstance(given[0], str) else list(given)
    if any(isinstance(one, str) or len(one) != length for one in listed):
        raise OptionError(form)
    return listed


def _default_formula(sheet: Sheet, named: list[str], terms: list[list[str]], within: Mapping[str, str]) -> str:
    names = list(dict.fromkeys(named + [name for term in terms for name in term]))
    if names == list(within):
        free = sheet.labels.drop(columns=names)
        names.append(
            _group_column(free.drop(columns=[sheet.roles.get("subject")] * (free.shape[1] > 1), errors="ignore"))
        )
    joiner = " * " if within or any(len(term) > 1 for term in terms) else " + "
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
