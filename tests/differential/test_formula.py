import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given
from hypothesis import strategies as st

from wherefrom import OptionError
from wherefrom.differential.design import build_design
from wherefrom.differential.formula import parse_terms

RNG = np.random.default_rng(0)
SHEET = pd.DataFrame(
    {name: RNG.choice(list(levels), 120) for name, levels in {"a": "pq", "b": "rst", "c": "uv"}.items()}
)
SHEET = SHEET.assign(x=RNG.uniform(1, 9, 120), y=RNG.normal(size=120))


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
    ours, theirs = build_design(f"~ {formula}", SHEET.astype(str), {}).matrix, np.asarray(model_matrix(formula, SHEET))
    rank = np.linalg.matrix_rank
    assert ours.shape[1] == rank(ours) == rank(theirs) == rank(np.hstack([ours, theirs]))


@pytest.mark.parametrize("formula", ["", "a +", "a b", "(a + b", "a + b)", "log(x", "a ^ b", "2 * a", "a % b", "a:0"])
def test_what_is_not_a_formula_is_refused(formula):
    with pytest.raises(OptionError, match="cannot be read"):
        build_design(f"~ {formula}", SHEET.astype(str), {})


@given(st.lists(st.sampled_from(["a", "b", "f(", *"()+-*/:^012 "]), max_size=9).map("".join))
def test_any_text_gives_distinct_terms_or_a_syntax_error(text):
    try:
        terms = parse_terms(text)
    except SyntaxError:
        return
    assert len(set(map(frozenset, terms))) == len(terms)
