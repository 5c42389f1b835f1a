"""Tables are written cell for cell as Python would write them."""

import csv

import numpy as np
import pandas as pd
import pytest

from wherefrom.core import tsv

EDGES = [0, -0.0, np.inf, -np.inf, 1, 10, 100, 0.5, 1e7, 1e8, 99999999.6, 1e-4, 9.99999999e-5, 5e-324, 1.7e308]


def written(table, tmp_path):
    tsv.write_tsv(table, tmp_path / "table.tsv")
    with (tmp_path / "table.tsv").open(encoding="utf-8", newline="") as stream:
        return list(csv.reader(stream, delimiter="\t"))[1:]


def test_every_size_of_number_has_eight_digits(tmp_path):
    rng = np.random.default_rng(0)
    exponents = np.concatenate([rng.integers(-320, 308, 5000), rng.integers(-6, 10, 5000)])
    values = np.concatenate([rng.normal(size=10_000) * 10.0**exponents, rng.normal(8, 3, 5000).round(3), EDGES])
    texts = [text for (text,) in written(pd.DataFrame({"value": values}), tmp_path)]
    assert list(map(float, texts)) == [float(f"{value:.8g}") for value in values]
    assert max(len(text.partition("e")[0].replace(".", "").strip("-0")) for text in texts) == 8


def test_every_kind_of_column_in_several_blocks(tmp_path):
    columns = {
        "text": (["=SUM(A1)", "+", 'é\t"', None], ["'=SUM(A1)", "+", 'é\t"', ""]),
        "label": (pd.Categorical(["a", None, "@b", "a"]), ["a", "", "'@b", "a"]),
        "whole": ([10**12, -5, 0, 1], ["1000000000000", "-5", "0", "1"]),
        "nullable": (pd.array([1, None, 3, 4], "Int64"), ["1", "", "3", "4"]),
        "flag": (pd.array([True, False, None, True], "boolean"), ["TRUE", "FALSE", "", "TRUE"]),
        "double": ([np.nan, 2, 1 / 3, np.nan], ["", "2", "0.33333333", ""]),
        "single": (np.float32([0.25, np.nan, -1.5, np.nan]), ["0.25", "", "-1.5", ""]),
        "mixed": ([1, "a", 2.5, None], ["1", "a", "2.5", ""]),
    }
    table = pd.DataFrame({name: cells for name, (cells, _) in columns.items()})
    rows = list(map(list, zip(*(texts for _, texts in columns.values()), strict=True)))
    assert written(table.iloc[np.tile(range(4), 7000)], tmp_path) == rows * 7000
    assert written(table.head(0), tmp_path) == []


@pytest.mark.parametrize("cells", [["", ""], [None, None], ["+", "-"], ["-", "-1.5"]])
def test_cells_that_need_no_care_are_written_as_they_are(tmp_path, cells):
    tsv.write_tsv(pd.DataFrame({"id": ["a", "b"], "cell": pd.Series(cells, dtype=object)}), tmp_path / "table.tsv")
    assert (tmp_path / "table.tsv").read_text() == "id\tcell\na\t{}\nb\t{}\n".format(*(cell or "" for cell in cells))
