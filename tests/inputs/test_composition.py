"""Composition in each layout and unit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom import InputError
from wherefrom.formats.tables.composition import read_composition
from wherefrom.inputs.composition import load_composition

NAMES = ["m1", "m2", "m3", "m4"]
COUNTS = pd.DataFrame(
    [[90, 30, 0], [50, 70, 25], [10, 80, 40], [33, 21, 66]], pd.Index(NAMES, name="id"), ["CD4+", "CD4-", "B"]
)
SHARES = COUNTS.div(COUNTS.sum(axis=1), axis=0)


def long(table, value):
    return table.rename_axis(columns="Cell type").stack().rename(value).reset_index()


LAYOUTS = {
    "wide": lambda table: table.reset_index(),
    "turned": lambda table: table.T.rename_axis("type").reset_index(),
    "with a total and an age": lambda table: table.assign(Total=table.sum(axis=1), age=8, group="wt").reset_index(),
    "long": lambda table: long(table, "amount"),
    "long without zeros": lambda table: long(table, "value").query("value > 0").iloc[::-1],
}


@given(
    layout=st.sampled_from(list(LAYOUTS)),
    table=st.sampled_from([COUNTS, SHARES, 100 * SHARES, COUNTS * 11.5]),
    separator=st.sampled_from("\t;,"),
)
def test_every_layout_and_unit_gives_the_same_shares(tmp_path, layout, table, separator):
    LAYOUTS[layout](table).to_csv(tmp_path / "c.txt", sep=separator, index=False)
    composition = read_composition(tmp_path / "c.txt", known=NAMES)
    assert set(composition.shares) == set(SHARES)
    np.testing.assert_allclose(composition.shares.loc[NAMES, SHARES.columns], SHARES)
    assert (composition.cells is not None) == (table is COUNTS)


def test_one_row_per_cell():
    rows = long(COUNTS, "n").rename(columns={"Cell type": "call"})
    cells = rows.loc[rows.index.repeat(rows.pop("n"))].reset_index(drop=True)
    cells = cells.assign(barcode=[f"c{i}" for i in cells.index], counts=cells.index * 7)
    composition = read_composition(cells, known=NAMES)
    np.testing.assert_allclose(composition.shares, SHARES)
    assert composition.cells.tolist() == COUNTS.sum(axis=1).tolist()


def test_shares_that_do_not_sum_to_one():
    np.testing.assert_allclose(read_composition(SHARES * 0.95, known=NAMES).shares, SHARES)
    partial = read_composition(SHARES.mul([50, 90, 70, 60], axis=0), known=NAMES)
    np.testing.assert_allclose(partial.shares, SHARES)
    np.testing.assert_allclose(partial.total, [0.5, 0.9, 0.7, 0.6])
    np.testing.assert_allclose(partial.with_remainder("Other").shares["Other"], [0.5, 0.1, 0.3, 0.4])
    with pytest.raises(InputError, match="part of another"):
        read_composition(SHARES.assign(T=SHARES["B"] / 2), known=NAMES)
    with pytest.raises(InputError, match=r"m3 .* sum to 50%"):
        read_composition(SHARES.mul([1, 1, 0.5, 1], axis=0), known=NAMES)


def test_an_empty_cell_is_zero_only_where_the_rest_sum_to_one():
    np.testing.assert_allclose(read_composition(SHARES.replace(0, np.nan), known=NAMES).shares, SHARES)
    with pytest.raises(InputError, match="no value for B in m1"):
        read_composition(COUNTS.replace(0, np.nan), known=NAMES)


def test_a_sample_named_twice():
    with pytest.raises(InputError, match="sample m1 twice"):
        read_composition(COUNTS.rename(index={"m2": "m1"}), known=NAMES)


def test_a_composition_for_given_samples_has_their_order_and_spelling():
    cells = load_composition(COUNTS, ["M3", "m9", "M1"], merge={"T": ["CD4+", "CD4-"]})
    assert cells.shares["T"].to_dict() == pytest.approx({"M3": 90 / 130, "M1": 1})
    assert cells.cells.to_dict() == {"M3": 130, "M1": 120}
