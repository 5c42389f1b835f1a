import itertools

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom import InputError, OptionError

CHANGED = 150


def sheet_of(patients, visits, repeats, *, drop=0):
    rows = itertools.product(range(patients), ["before", "after"][:visits], range(repeats))
    sheet = pd.DataFrame([(f"P{p}", "AB"[p % 2], visit) for p, visit, _ in rows], columns=["patient", "group", "visit"])
    return sheet.sample(len(sheet) - drop, random_state=0).rename(index="s{}".format).rename_axis("sample")


def values_of(sheet, changed=None, genes=3000, counts=False):
    """Genes differ in how much patients, their visits and the repeats each vary."""
    rng, values = np.random.default_rng(0), np.full((genes, len(sheet)), 8.0)
    for labels in (sheet["patient"], sheet["patient"] + sheet["visit"], sheet.index):
        codes = pd.factorize(labels)[0]
        values += 0.2 * np.sqrt(5 / rng.chisquare(5, (genes, 1))) * rng.normal(size=(genes, len(codes)))[:, codes]
    if changed is not None:
        values[:CHANGED] += np.outer(rng.choice([-1.3, 1.3], CHANGED), changed)
    values += rng.normal(0, 1, (genes, 1))
    values = rng.poisson(2**values * rng.uniform(0.5, 2, len(sheet))) if counts else values
    return pd.DataFrame(values, [f"g{gene}" for gene in range(genes)], sheet.index)


GROUPS, VISITS = {"contrast": ("group", "B", "A")}, {"contrast": ("visit", "after", "before")}
CROSSED = {"design": "~ group * visit"}


@pytest.mark.parametrize("scale", ["log2", "counts"])
@pytest.mark.parametrize(
    ("sheet", "options", "model", "averaged"),
    [
        (sheet_of(12, 1, 3, drop=7), GROUPS, "random", False),
        (sheet_of(8, 2, 1), VISITS, "block", False),
        (sheet_of(8, 2, 3, drop=4), VISITS, "block", True),
        (sheet_of(8, 2, 3), VISITS | {"design": "~ patient + visit"}, "block", True),
        (sheet_of(12, 2, 1, drop=7), VISITS, "random", False),
        (sheet_of(12, 2, 2), GROUPS | CROSSED, "random", True),
        (sheet_of(8, 2, 1), VISITS | {"design": "~ visit + (1 | patient)"}, "random", False),
    ],
)
def test_each_layout_gets_its_model_and_keeps_its_error_rate(sheet, options, model, averaged, scale):
    column, level, _ = options["contrast"]
    values = values_of(sheet, sheet[column] == level, counts=scale == "counts")
    result = wherefrom.compare(values, sheet, scale=scale, **options)
    assert (result.summary["subject"]["model"], result.summary["subject"]["averaged"]) == (model, averaged)
    table = result.differential.reindex(values.index)
    assert 0.003 < (table["p"][CHANGED:] < 0.01).mean() < 0.017
    assert table["called"][:CHANGED].sum() > 0.7 * CHANGED


def test_the_default_block_equals_the_term_and_none_turns_it_off():
    sheet = sheet_of(5, 2, 1)
    values = values_of(sheet, genes=300, counts=True)

    def tested(sheet=sheet, **options):
        return wherefrom.compare(values, sheet, scale="counts", **VISITS, **options).differential

    pd.testing.assert_frame_equal(tested(), tested(design="~ patient + visit", subject="none"))
    pd.testing.assert_frame_equal(tested(), tested(sheet.rename(columns={"patient": "eye"}), subject="eye"))
    pd.testing.assert_frame_equal(tested(subject="none"), tested(sheet.drop(columns="patient")))


def test_an_interaction_and_a_joint_test_are_calibrated():
    sheet = sheet_of(10, 2, 2)
    values = values_of(sheet)
    for terms in ("group:visit", ["group", "visit", "group:visit"]):
        result = wherefrom.compare(values, sheet, scale="log2", term=terms, **CROSSED)
        assert 0.003 < (result.differential["p"] < 0.01).mean() < 0.017
    assert "random effect" in result.page().methods


def test_samples_with_no_subject_stand_alone():
    sheet = sheet_of(6, 1, 2)
    values = values_of(sheet, genes=100)
    sheet["patient"] = sheet["patient"].replace({"P0": "", "P1": "NA"})
    assert wherefrom.compare(values, sheet, scale="log2", **GROUPS).summary["subject"]["subjects"] == 8


@pytest.mark.parametrize(
    ("patients", "options", "error", "message"),
    [
        (2, {}, InputError, "rests on a single patient"),
        (6, {"design": "~ patient + group"}, InputError, r"write \(1\|patient\)"),
        (6, {"design": "~ group + (1|patient)", "subject": "visit"}, OptionError, "Keep one"),
    ],
)
def test_refusals(patients, options, error, message):
    sheet = sheet_of(patients, 1, 3)
    with pytest.raises(error, match=message):
        wherefrom.compare(values_of(sheet, genes=50), sheet, scale="log2", **GROUPS, **options)
