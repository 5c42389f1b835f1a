from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given
from hypothesis import strategies as st

from wherefrom import InputError, OptionError
from wherefrom.differential.design import build_design
from wherefrom.inputs.sheets import typed_sheet

RNG = np.random.default_rng(0)
SHEET = pd.DataFrame(
    {name: RNG.choice(list(levels), 120) for name, levels in {"a": "pq", "b": "rst", "c": "uv"}.items()}
)
SHEET = SHEET.assign(x=RNG.uniform(1, 9, 120), y=RNG.normal(size=120))
TYPED = typed_sheet(SHEET)


@pytest.mark.parametrize(
    "formula",
    [
        "a + b",
        "0 + a + b",
        "-1 + b * x",
        "a * b * c - a:b:c",
        "(a + b + c)^2",
        "(a + b) ** 2 - 1",
        "a / b",
        "(a + c) / b",
        "a:b",
        "a + b:x",
        "x:y + a:b:y",
        "a + b:(c + x)",
        "a * poly(x, 2) + log2(x)",
        "bs(x, df=4):a + a",
        "{x ** 2} + I((x + y) * 2)",
    ],
)
def test_the_design_spans_what_formulaic_gives_with_no_column_to_spare(formula):
    ours, theirs = build_design(f"~ {formula}", TYPED, {}).matrix, np.asarray(model_matrix(formula, SHEET))
    rank = np.linalg.matrix_rank
    assert ours.shape[1] == rank(ours) == rank(theirs) == rank(np.hstack([ours, theirs]))


@pytest.mark.parametrize("formula", ["a +", "a b", "(a + b", "a + b)", "log(x", "a ^ b", "2 * a", "a % b"])
def test_what_is_not_a_formula_is_refused(formula):
    with pytest.raises(OptionError, match=r"cannot be read|too many"):
        build_design(f"~ {formula}", TYPED, {})


@pytest.mark.parametrize(
    "formula",
    [
        "I(x^9^9^9^9)",
        "I(x * 9^999999999)",
        "I(x + (1 << 99999999999))",
        "I(x + [0] * 9999999999)",
        "poly(x, 999999999)",
        "bs(x, df=10^9)",
        "I(x + np.ones(9999999999))",
        "tan(x, x, x)",
        "(a + b + c)^99",
        "a^9999999999",
        "(a + b)^99^9^9",
        "*".join(f"I(x + {number})" for number in range(40)),
    ],
)
def test_what_would_not_end_is_refused(formula):
    with pytest.raises(OptionError, match=r"too large|too many|cannot be evaluated"):
        build_design(f"~ {formula}", TYPED, {})


def test_a_rhythm_can_be_written_with_sin_and_cos():
    matrix = build_design("~ sin(2*pi*x/24) + cos(2 * np.pi * x / 24) + I(x / 10^3)", TYPED, {}).matrix
    angle = 2 * np.pi * SHEET["x"] / 24
    np.testing.assert_allclose(matrix[:, 1:].T, [np.sin(angle), np.cos(angle), SHEET["x"] / 1000])


@given(st.lists(st.sampled_from(["a", "x", "log(", "(1|b)", *"()+-*/:^012.,|{}' "]), max_size=9).map("".join))
def test_any_text_gives_a_design_or_a_clear_error(text):
    with suppress(OptionError, InputError):
        assert len(build_design(text, TYPED, {}).matrix) == len(SHEET)
