import numpy as np
import pytest
from scipy import stats

from tests.arrays import reference
from wherefrom.arrays import li_wong, mas5
from wherefrom.arrays.probe_model import fit_probesets
from wherefrom.arrays.probesets import ProbeMatrix, medians
from wherefrom.arrays.rma import density_mode, expected_signal, fit_convolution, polish
from wherefrom.core.chips import Layout
from wherefrom.stats.quantiles import quantile_normalise, rank

SIZES = [3, 4, 11, 30]


def chip(columns, rows, starts, pm, mm):
    names = [f"set{number}" for number in range(len(starts) - 1)]
    return Layout((), columns, rows, names, names, np.array(starts), pm, mm)


@pytest.mark.parametrize("count", [1, 2, 5, 128, 129, 300])
def test_medians(count):
    values = np.random.default_rng(count).normal(size=(3, count, 2)).round(2)
    np.testing.assert_array_equal(medians(values, 1), np.median(values, axis=1, keepdims=True))


def test_probesets_of_mixed_sizes_keep_their_own_values():
    layout, values = chip(4, 3, [0, 3, 4, 7, 9, 12], np.arange(12), np.arange(12)), np.arange(24.0).reshape(2, 12)
    matrix = ProbeMatrix(layout, 2, float)
    for array, row in enumerate(values):
        matrix.write(array, row)
    np.testing.assert_array_equal(matrix.read(1), values[1])
    sums = matrix.fit(lambda tables, _: tables.sum(axis=2), "Summing")
    np.testing.assert_array_equal(sums.T, np.add.reduceat(values, layout.starts[:-1], axis=1))


@pytest.mark.parametrize("arrays", [1, 2, 5, 24])
@pytest.mark.parametrize("size", SIZES)
def test_median_polish(arrays, size):
    tables = np.random.default_rng(arrays).normal(8, 1, (5, arrays, size)).round(1)
    np.testing.assert_allclose(polish(tables.copy()), [reference.median_polish(table) for table in tables])


@pytest.mark.parametrize("arrays", [4, 12])
@pytest.mark.parametrize("size", SIZES)
def test_huber_fit_whichever_side_is_longer(arrays, size):
    tables = 8 + np.random.default_rng(arrays).standard_t(3, (3, arrays, size))
    levels, errors, _ = fit_probesets(tables)
    expected = np.array([reference.huber_fit(table) for table in tables])
    np.testing.assert_allclose(levels, expected[:, 0])
    np.testing.assert_allclose(errors, expected[:, 1])


def test_a_single_probe_has_a_level_but_no_error():
    levels, errors, _ = fit_probesets(np.array([[[5.0], [6.5], [7.0]]]))
    np.testing.assert_allclose(levels, [[5, 6.5, 7]])
    assert np.isnan(errors).all()


def test_expected_signal_is_a_truncated_normal_mean_even_far_below_the_background():
    intensities = np.array([0.0, 800, 990, 1000, 1030, 60000])
    shifted = intensities - 1000 - 0.01 * 10**2
    expected = stats.truncnorm.mean(-shifted / 10, np.inf, shifted, 10)
    np.testing.assert_allclose(expected_signal(intensities, 1000.0, 10.0, 0.01), expected, rtol=1e-6)


def test_the_background_fit_finds_planted_noise():
    rng = np.random.default_rng(0)
    noise = rng.normal(100, 10, 50_000)
    assert density_mode(*np.unique(noise, return_counts=True)) == pytest.approx(100, abs=1.5)
    scanned = noise + rng.exponential(300, 50_000) * (rng.random(50_000) < 0.4)
    mean, deviation, _ = fit_convolution(*np.unique(scanned.round(1), return_counts=True))
    assert mean == pytest.approx(100, abs=4)
    assert 10 < deviation < 16


def test_quantile_normalisation_gives_ties_their_average_rank():
    values = np.random.default_rng(0).integers(0, 20, (50, 4)).astype(float)
    target = np.sort(values, axis=0).mean(axis=1)
    np.testing.assert_allclose(
        quantile_normalise(values), np.interp(stats.rankdata(values, axis=0), range(1, 51), target)
    )


@pytest.mark.parametrize("size", [1, *SIZES])
def test_mas5_signals_and_detection(size):
    pm, mm = 10.0 * np.random.default_rng(0).integers(1, 6, (2, 8, size))
    mm[0], mm[1, 0] = 50000, 50000
    np.testing.assert_allclose(mas5.signals(pm, mm), list(map(reference.mas5_signal, pm, mm)))
    np.testing.assert_allclose(mas5.detection_p_values(pm, mm), list(map(reference.detection_p, pm, mm)))


def test_detection_is_calibrated_where_nothing_binds():
    p = mas5.detection_p_values(*np.random.default_rng(0).lognormal(5, 0.5, (2, 5000, 16)))
    assert 0.015 < (p < 0.04).mean() < 0.04


def test_blank_cells_are_not_detected():
    assert mas5.detection_p_values(np.zeros((1, 4)), np.zeros((1, 4))).tolist() == [1]


@pytest.mark.parametrize(("rows", "columns", "used_rows"), [(20, 31, 20), (45, 64, 22)])
def test_zone_background(rows, columns, used_rows):
    image, cells = np.random.default_rng(0).uniform(0, 200, (rows, columns)), np.arange(used_rows * columns)
    corrected = mas5.Zones(chip(columns, rows, [0, len(cells)], cells, cells)).subtract(image.ravel())
    np.testing.assert_allclose(corrected, reference.subtract_zones(image, used_rows).ravel())


@pytest.mark.parametrize("fault", [None, "probe", "array"])
def test_li_wong_leaves_out_planted_outliers(fault):
    rng = np.random.default_rng(1)
    table = np.outer(rng.uniform(200, 900, 12), rng.uniform(0.5, 1.5, 16)) + rng.normal(0, 5, (12, 16))
    if fault:
        spoiled = table[0] if fault == "array" else table[:, 0]
        spoiled += rng.normal(0, 90, len(spoiled))
    fitted, _ = li_wong.fit_probesets(table[None])
    expected = reference.li_wong(table, range(fault == "array", 12), range(fault == "probe", 16))
    np.testing.assert_allclose(fitted[0], expected, rtol=1e-6)


def test_li_wong_finds_no_outliers_in_the_rounding_of_an_exact_fit():
    rng = np.random.default_rng(0)
    theta, phi = rng.uniform(200, 900, (200, 8)), rng.uniform(0.5, 1.5, (200, 11))
    fitted, unsettled = li_wong.fit_probesets(theta[:, :, None] * phi[:, None])
    np.testing.assert_allclose(fitted, theta * np.sqrt((phi**2).mean(axis=1, keepdims=True)))
    assert not unsettled.any()


def test_li_wong_fits_a_probeset_the_same_in_any_company():
    tables = np.random.default_rng(0).lognormal(5, 1, (40, 8, 11))
    tables[0] = 0
    together = li_wong.fit_probesets(tables)[0]
    np.testing.assert_array_equal(together, [li_wong.fit_probesets(table[None])[0][0] for table in tables])
    assert not together[0].any()


def test_single_outliers_are_high_and_alone():
    residuals = np.random.default_rng(0).uniform(-1, 1, (12, 16))
    residuals[1, 2], residuals[3, 4], residuals[5, :3] = 9, -9, 9
    (singles,) = li_wong.single_outliers(residuals[None], np.array([12]), np.array([16]))
    assert np.argwhere(singles).tolist() == [[1, 2]]


def test_the_smoothing_spline_follows_a_curve_and_not_its_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 3000).round(2)
    points, fitted = li_wong.smoothing_spline(x, np.sin(x) + rng.normal(0, 0.2, len(x)))
    assert np.abs(fitted - np.sin(points)).mean() < 0.015


def test_invariant_set_undoes_a_curved_response_despite_changed_probes():
    rng = np.random.default_rng(0)
    baseline = rng.lognormal(5.5, 1, 20_000)
    changed = rng.random(len(baseline)) < 0.1
    scanned = 3 * (baseline * np.where(changed, 4, 1)) ** 0.9
    error = np.log2(li_wong.normalised(scanned, baseline, rank(baseline)) / baseline)
    assert abs(np.median(error[~changed])) < 0.2
    assert np.median(error[changed]) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(("centre", "spread"), [(500, 100), (0, 1), (1, 1e-14)])
def test_ranks_are_exact_for_negative_and_nearly_equal_values(centre, spread):
    rng = np.random.default_rng(0)
    values = rng.choice(rng.normal(centre, spread, 500), 1000)
    ranked = rank(values)
    np.testing.assert_array_equal(ranked.ordered, np.sort(values))
    np.testing.assert_array_equal(ranked.double_ranks / 2 + 1, stats.rankdata(values))
