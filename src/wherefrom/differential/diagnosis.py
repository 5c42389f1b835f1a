"""What a design cannot answer, said in terms of the user's samples."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.run import caution, note
from wherefrom.core.samples import names_a_batch
from wherefrom.differential.design import Design
from wherefrom.differential.hypotheses import Hypothesis
from wherefrom.stats.copies import first_copies
from wherefrom.stats.linear import estimable, orthonormal_basis, with_blocks

_LISTED_LEVELS = 4
LARGEST_SHIFT, MANY_GENES = 0.3, 1000  # log2


def check_design(design: Design, hypothesis: Hypothesis) -> None:
    """Refuse a test that the samples cannot support, and caution about one that they barely do."""
    basis, _ = orthonormal_basis(design.matrix)
    if not np.allclose(basis @ basis.sum(axis=0), 1):  # a slope would take up each gene's level, and all be called
        raise OptionError(f'The design "{design.formula}" gives genes no baseline level. Remove its 0 or -1.')
    if not hypothesis.rows.any():
        raise InputError(f'The design "{design.formula}" gives every sample the same {hypothesis.variables[0]}.')
    sizes = {group: int(samples.sum()) for group, samples in hypothesis.groups.items()}
    if not estimable(design.matrix, hypothesis.rows).all():
        if empty := [group for group, size in sizes.items() if not size]:
            raise InputError(
                f"{hypothesis.name} cannot be estimated, because no sample has {listing(empty, 1)}. "
                "Choose a level that has both sides with --within, or join the terms with + in place of *."
            )
        raise InputError(_confounding(design, hypothesis))
    samples, rank = basis.shape
    if rank == samples:
        raise InputError(_no_replicates(design))
    if rank < design.matrix.shape[1]:
        note(f'Some terms of "{design.formula}" repeat what others say. This does not affect the test.')
    if single := [group for group, size in sizes.items() if size == 1]:
        caution(
            f"There are no replicates of {listing(single)}. Variability is borrowed from the other groups, and a fault "
            "in a lone sample cannot be told from a real difference."
        )


def check_samples(design: Design, hypothesis: Hypothesis, sheet: pd.DataFrame, values: pd.DataFrame) -> None:
    """Look for samples that are not independent: by a column that the design leaves out, or as copies."""
    for name, labels in sheet.loc[design.variables.index].items():
        if name in design.variables or not names_a_batch(str(name)) or not 1 < labels.nunique() < len(labels):
            continue
        if estimable(with_blocks(design.matrix, labels), hypothesis.rows).all():
            note(f"The design leaves out {name}. If samples with the same {name} are related, add it.")
        else:
            caution(
                f"The compared groups also differ in {name}, so what is found may be due to {name}. If samples "
                f"of one {name} are repeats of each other, the p-values are too small: give --subject {name}."
            )
    first = first_copies(values.to_numpy())
    for sample in np.flatnonzero(np.bincount(first) > 1):
        caution(
            f"The samples {listing(values.columns[first == sample])} have identical values. Copies are not replicates "
            "and make the p-values too small: keep one of them in the sheet."
        )


def check_shift(name: str, tests: pd.DataFrame) -> None:
    """A difference in brightness between groups does not show among replicates, but moves every gene."""
    if "log2_fold" in tests and len(tests) >= MANY_GENES and abs(shift := tests["log2_fold"].median()) > LARGEST_SHIFT:
        caution(
            f"In {name} the typical gene moves {2 ** abs(shift):.2f}-fold {'up' if shift > 0 else 'down'}. Unless most "
            "genes really change, the samples are not normalised and most calls are false: try --normalize quantile."
        )


def _confounding(design: Design, hypothesis: Hypothesis) -> str:
    def estimable_without(name: str) -> bool:
        kept = [column for names, columns in design.terms.items() if name not in names for column in columns]
        return bool(kept) and bool(estimable(design.matrix[:, kept], hypothesis.rows[:, kept]).all())

    tested, groups = ":".join(hypothesis.variables), hypothesis.groups
    others = [name for name in design.variables if name not in hypothesis.variables]
    culprits = list(filter(estimable_without, others)) or others or hypothesis.variables[-1:]
    culprit = culprits[0]
    evidence = ": " + "; ".join(
        f"{group} has only {culprit} {listing(design.variables[culprit][samples].unique(), _LISTED_LEVELS)}"
        for group, samples in list(groups.items())[:_LISTED_LEVELS]
    )
    nested = design.is_label(culprit) and len(design.levels(culprit)) > len(groups)
    return (
        f"{tested} is confounded with {listing(culprits)}{evidence * (len(groups) > 1)}. The data cannot tell their "
        f"effects apart, so {hypothesis.name} cannot be tested. Leaving {culprit} out of the design would run, but "
        f"would credit its effect to {tested}. Only samples that cross the two can separate them."
    ) + f" If {culprit} names the subjects of each group, write (1|{culprit})." * nested


def _no_replicates(design: Design) -> str:
    samples = len(design.matrix)
    cause = f'The design "{design.formula}" has as many effects as there are samples ({samples})'
    if unique := [name for name in design.variables if design.is_label(name) and design.variables[name].is_unique]:
        cause = f"Each {unique[0]} has a single sample"
    return (
        f"{cause}: with no replicates among the {counted(samples, 'sample')}, there is no measure of chance "
        f"variation and no p-value can be given. Add replicates{' or drop a term' * (len(design.terms) > 2)}."
    )
