"""What a design cannot answer, said in terms of the user's samples."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.samples import names_a_batch
from wherefrom.core.types import Flags
from wherefrom.differential.design import Design
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.stats.copies import first_copies
from wherefrom.stats.linear import estimable, orthonormal_basis

_LISTED_LEVELS = 4


def members(design: Design, hypothesis: Hypothesis) -> dict[str, Flags]:
    """The samples of each compared group, by its description. A test of a number alone has one group."""
    groups = {}
    for labels in filter(None, hypothesis.cells):
        matches = [(design.variables[name] == label).to_numpy() for name, label in labels.items()]
        groups[" and ".join(f"{name} {label}" for name, label in labels.items())] = np.all(matches, axis=0)
    return groups or {"all samples": np.ones(len(design.matrix), bool)}


def check_design(design: Design, hypothesis: Hypothesis) -> list[str]:
    """Refuse a test that the samples cannot support; return cautions about one that they barely do."""
    _require_baseline(design)
    if not hypothesis.rows.any():
        raise InputError(f'The design "{design.formula}" gives every sample the same {hypothesis.variables[0]}.')
    sizes = {group: int(samples.sum()) for group, samples in members(design, hypothesis).items()}
    if not estimable(design.matrix, hypothesis.rows).all():
        if empty := [group for group, size in sizes.items() if not size]:
            raise InputError(
                f"{hypothesis.name} cannot be estimated, because no sample has {listing(empty, 1)}. "
                "Choose a level that has both sides with --within, or join the terms with + in place of *."
            )
        raise InputError(_confounding(design, hypothesis))
    samples, rank = orthonormal_basis(design.matrix)[0].shape
    if rank == samples:
        raise InputError(_no_replicates(design))
    if rank < design.matrix.shape[1]:
        note(f'Some terms of "{design.formula}" repeat what others say. This does not affect the test.')
    if not (single := [group for group, size in sizes.items() if size == 1]):
        return []
    return [
        f"There are no replicates of {listing(single)}. Variability is borrowed from the other groups, and a fault "
        "in a lone sample cannot be told from a real difference."
    ]


def _require_baseline(design: Design) -> None:
    """Without one, a slope takes up each gene's level of expression and every gene is called."""
    basis, _ = orthonormal_basis(design.matrix)
    if not np.allclose(basis @ basis.sum(axis=0), 1):
        raise OptionError(f'The design "{design.formula}" gives genes no baseline level. Remove its 0 or -1.')


def copy_cautions(values: pd.DataFrame) -> list[str]:
    """A sample entered twice passes for a perfect replicate."""
    first = first_copies(values.to_numpy())
    same = [values.columns[first == sample] for sample in np.flatnonzero(np.bincount(first) > 1)]
    return [
        f"The samples {listing(copies)} have identical values. Copies are not replicates and make the p-values too "
        "small: keep one of them in the sheet."
        for copies in same
    ]


def ignored_batches(design: Design, hypothesis: Hypothesis, sheet: pd.DataFrame) -> list[str]:
    """Cautions about sheet columns, such as batch or donor, that the design leaves out."""
    cautions = []
    sheet = sheet.loc[design.variables.index]
    for name in sheet.columns.difference(design.variables.columns):
        if not names_a_batch(name) or not 1 < sheet[name].nunique() < len(sheet):
            continue
        widened = np.column_stack([design.matrix, pd.get_dummies(sheet[name]).to_numpy(dtype=float)])
        rows = np.pad(hypothesis.rows, [(0, 0), (0, sheet[name].nunique())])
        if estimable(widened, rows).all():
            note(f"The design leaves out {name}. If samples with the same {name} are related, add it.")
        else:
            cautions.append(
                f"The compared groups also differ in {name}, so what is found may be due to {name}. If samples "
                f"of one {name} are repeats of each other, the p-values are too small: give --subject {name}."
            )
    return cautions


def _confounding(design: Design, hypothesis: Hypothesis) -> str:
    tested = ":".join(hypothesis.variables)
    others = [name for name in design.variables if name not in hypothesis.variables]
    culprits = [name for name in others if _estimable_without(design, hypothesis, name)]
    if not culprits:
        culprits = others or list(hypothesis.variables[1:])
    evidence = _crossing(design, hypothesis, culprits[0]) if culprits else ""
    nested = bool(culprits) and design.is_label(culprits[0]) and len(design.levels(culprits[0])) > len(hypothesis.cells)
    return (
        f"{tested} is confounded with {listing(culprits)}{evidence}. The data cannot tell their effects apart, so "
        f"{hypothesis.name} cannot be tested. Leaving {listing(culprits[:1])} out of the design would run, but would "
        f"credit its effect to {tested}. Only samples that cross the two can separate them."
        + (f" If {culprits[0]} names the subjects of each group, write (1|{culprits[0]})." if nested else "")
    )


def _estimable_without(design: Design, hypothesis: Hypothesis, name: str) -> bool:
    kept = [column for names, columns in design.terms.items() if name not in names for column in columns]
    return bool(kept) and bool(estimable(design.matrix[:, kept], hypothesis.rows[:, kept]).all())


def _crossing(design: Design, hypothesis: Hypothesis, culprit: str) -> str:
    """Such as ': group A has batch 1; group B has batch 2'."""
    groups = members(design, hypothesis)
    if len(groups) == 1:
        return ""
    return ": " + "; ".join(
        f"{group} has only {culprit} {listing(design.variables[culprit][samples].unique(), _LISTED_LEVELS)}"
        for group, samples in list(groups.items())[:_LISTED_LEVELS]
    )


def _no_replicates(design: Design) -> str:
    samples = len(design.matrix)
    unique = [name for name in design.variables if design.is_label(name) and len(design.levels(name)) == samples]
    if unique:
        cause = f"Each {unique[0]} has a single sample"
    else:
        cause = f'The design "{design.formula}" has as many effects as there are samples ({samples})'
    remedy = "Add replicates" + (" or drop a term" if len(design.terms) > 2 else "")
    return (
        f"{cause}: with no replicates among the {counted(samples, 'sample')}, there is no measure of chance "
        f"variation and no p-value can be given. {remedy}."
    )
