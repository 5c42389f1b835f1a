import pandas as pd
import pytest

from wherefrom import InputError
from wherefrom.core.samples import covariate_matrix, match_names, natural_order


def test_names_match_across_spellings_but_never_by_guess():
    wanted = ["8dpp-1", " wt A", "s3", "007", "a-1", "a.1", "x_1", "X-1"]
    available = ["X8dpp.1", "WT_a", "/data/s3.CEL.gz", "7", "a.1", "a-1", "x.1"]
    assert match_names(wanted, available) == dict(zip(wanted, [*available[:4], "a-1", "a.1"], strict=False))


def test_natural_order():
    assert natural_order(["10 dpp", "8 dpp", "10 dpp", "P1.5", "P1"]) == ["8 dpp", "10 dpp", "P1", "P1.5"]


def test_numbered_batches_are_labels_and_ages_are_numbers():
    sheet = pd.DataFrame({"Batch": ["1", "2", "3"], "donor_age": ["30", "41,5", "50"], "sex": ["F", "f", ""]})
    matrix = covariate_matrix(sheet, ["batch", "donor_age"])
    assert matrix.to_dict("list") == {"Batch=2": [0, 1, 0], "Batch=3": [0, 0, 1], "donor_age": [30, 41.5, 50]}
    with pytest.raises(InputError, match="sex has no value"):
        covariate_matrix(sheet, ["sex"])
