"""The same numbers as Bioconductor's affy, whose outputs for simulated scans are stored in tests/reference."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wherefrom

FOLDER = Path(__file__).parents[1] / "reference/affy"


def both(method, ours, theirs):
    table = getattr(wherefrom.summarize(FOLDER / "cel", layout=FOLDER / "chip.CDF.gz", method=method, qc=False), ours)
    stored = pd.read_csv(FOLDER / f"{theirs}.out.tsv.gz", sep="\t", index_col=0)
    assert table.shape == stored.shape
    return table.to_numpy(), stored.loc[table.index, table.columns].to_numpy()


@pytest.mark.parametrize(
    ("method", "ours", "theirs", "tolerance"),
    [
        ("rma", "expression", "rma", 1e-8),
        ("mas5", "expression", "mas5", 1e-8),
        ("mas5", "detection_p", "mas5_p", 1e-6),
        ("li-wong", "expression", "li_wong", 2e-3),
    ],
)
def test_summaries_equal_affys(method, ours, theirs, tolerance):
    np.testing.assert_allclose(*both(method, ours, theirs), rtol=tolerance, atol=tolerance)


def test_detection_calls_equal_affys():
    np.testing.assert_array_equal(*both("mas5", "detection", "mas5_calls"))
