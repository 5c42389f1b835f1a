"""Whole arrays of floats are written as Python writes each."""

import numpy as np

from wherefrom.core.digits import float_rows

EDGES = [0, -0.0, np.inf, -np.inf, 1, 10, 100, 0.5, 1e7, 1e8, 99999999.6, 1e-4, 9.99999999e-5, 5e-324, 1.7e308]


def test_every_size_of_number():
    rng = np.random.default_rng(0)
    exponents = np.concatenate([rng.integers(-320, 308, 5000), rng.integers(-6, 10, 5000)])
    values = np.concatenate([rng.normal(size=10_000) * 10.0**exponents, rng.normal(8, 3, 5000).round(3), EDGES])
    assert float_rows(values[:, None]) == [f"{value:.8g}" for value in values]


def test_rows_and_gaps():
    assert float_rows(np.array([[np.nan, 1.5], [2, np.nan], [np.nan, np.nan]])) == ["\t1.5", "2\t", "\t"]
    assert float_rows(np.array([[np.nan], [0.25]], dtype=np.float32)) == ["", "0.25"]
