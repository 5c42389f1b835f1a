import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.arrays import reference
from wherefrom.arrays import li_wong_kernels, mas5_kernels, order_kernels, probe_model_kernels, rma_kernels
from wherefrom.arrays.background import density_mode, fit_convolution
from wherefrom.arrays.invariant_set import Baseline, smoothing_spline
from wherefrom.arrays.rma import quantile_normalise, rank

STARTS = np.array([0, 3, 7, 18, 48])


def probesets(values):
    return np.split(values, STARTS[1:-1], axis=-1)


@given(st.lists(st.integers(-5, 5) | st.floats(-1e3, 1e3), min_size=1, max_size=80), st.floats(0, 1))
def test_selection_equals_sorting(values, share):
    values = np.array(values, float)
    assert order_kernels.quantile(values.copy(), len(values), share) == pytest.approx(np.quantile(values, share))
    assert order_kernels.median(values.copy(), len(values)) == pytest.approx(np.median(values))


@pytest.mark.parametrize("arrays", [1, 2, 5, 24])
def test_median_polish(arrays):
    values = np.random.default_rng(arrays).normal(8, 1, (arrays, STARTS[-1])).round(1)
    expected = [reference.median_polish(table) for table in probesets(values)]
    np.testing.assert_allclose(rma_kernels.polish_probesets(values, STARTS), expected)


@pytest.mark.parametrize("arrays", [4, 12])
def test_huber_fit_whichever_side_is_longer(arrays):
    values = 8 + np.random.default_rng(arrays).standard_t(3, (arrays, STARTS[-1]))
    levels, errors, _ = probe_model_kernels.fit_probesets(values, STARTS)
    expected = np.array([reference.huber_fit(table) for table in probesets(values)])
    np.testing.assert_allclose(levels, expected[:, 0])
    np.testing.assert_allclose(errors, expected[:, 1])


def test_a_single_probe_has_a_level_but_no_error():
    values = np.array([[5.0], [6.5], [7.0]])
    levels, errors, _ = probe_model_kernels.fit_probesets(values, np.array([0, 1]))
    np.testing.assert_allclose(levels, values.T)
    assert np.isnan(errors).all()


def test_expected_signal_is_a_truncated_normal_mean_even_far_below_the_background():
    intensities = np.array([0.0, 800, 990, 1000, 1030, 60000])
    shifted = intensities - 1000 - 0.01 * 10**2
    expected = stats.truncnorm.mean(-shifted / 10, np.inf, shifted, 10)
    np.testing.assert_allclose(rma_kernels.expected_signal(intensities, 1000.0, 10.0, 0.01), expected, rtol=1e-6)


def test_the_background_fit_finds_planted_noise():
    rng = np.random.default_rng(0)
    noise = rng.normal(100, 10, 50_000)
    assert density_mode(np.sort(noise)) == pytest.approx(100, abs=1.5)
    mean, deviation, _ = fit_convolution(np.sort(noise + rng.exponential(300, 50_000) * (rng.random(50_000) < 0.4)))
    assert mean == pytest.approx(100, abs=4)
    assert 10 < deviation < 16


def test_quantile_normalisation_gives_ties_their_average_rank():
    values = np.random.default_rng(0).integers(0, 20, (50, 4)).astype(float)
    target = np.sort(values, axis=0).mean(axis=1)
    np.testing.assert_allclose(
        quantile_normalise(values), np.interp(stats.rankdata(values, axis=0), range(1, 51), target)
    )


def test_mas5_signals_and_detection():
    rng = np.random.default_rng(0)
    pm, mm = 10.0 * rng.integers(1, 6, (2, STARTS[-1]))
    mm[:3], mm[10] = 50000, 50000
    pairs = list(zip(probesets(pm), probesets(mm), strict=True))
    np.testing.assert_allclose(mas5_kernels.signals(pm, mm, STARTS), [reference.mas5_signal(*pair) for pair in pairs])
    expected = [reference.detection_p(*pair) for pair in pairs]
    np.testing.assert_allclose(mas5_kernels.detection_p_values(pm, mm, STARTS), expected)


def test_detection_is_calibrated_where_nothing_binds():
    pm, mm = np.random.default_rng(0).lognormal(5, 0.5, (2, 16 * 5000))
    p = mas5_kernels.detection_p_values(pm, mm, np.arange(5001) * 16)
    assert 0.015 < (p < 0.04).mean() < 0.04


def test_zone_background():
    rng = np.random.default_rng(0)
    arguments = rng.uniform(0, 200, (20, 31)), *rng.uniform(1, 30, (4, 16))
    np.testing.assert_allclose(mas5_kernels.subtract_zones(*arguments), reference.subtract_zones(*arguments))


@pytest.mark.parametrize("fault", [None, "probe", "array"])
def test_li_wong_leaves_out_planted_outliers(fault):
    rng = np.random.default_rng(1)
    table = np.outer(rng.uniform(200, 900, 12), rng.uniform(0.5, 1.5, 16)) + rng.normal(0, 5, (12, 16))
    if fault:
        spoiled = table[0] if fault == "array" else table[:, 0]
        spoiled += rng.normal(0, 90, len(spoiled))
    fitted, _ = li_wong_kernels.fit_probesets(table, np.array([0, 16]))
    expected = reference.li_wong(table, range(fault == "array", 12), range(fault == "probe", 16))
    np.testing.assert_allclose(fitted[0], expected, rtol=1e-6)


def test_single_outliers_are_high_and_alone():
    residuals = np.random.default_rng(0).uniform(-1, 1, (12, 16))
    residuals[1, 2], residuals[3, 4], residuals[5, :3] = 9, -9, 9
    singles = np.zeros(residuals.shape, bool)
    li_wong_kernels.mark_singles(residuals, 2.0, 1.5, singles, np.empty(residuals.size))
    assert np.argwhere(singles).tolist() == [[1, 2]]


def test_the_smoothing_spline_follows_a_curve_and_not_its_noise():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 3000).round(2)
    points, fitted = smoothing_spline(x, np.sin(x) + rng.normal(0, 0.2, len(x)))
    assert np.abs(fitted - np.sin(points)).mean() < 0.015


def test_invariant_set_undoes_a_curved_response_despite_changed_probes():
    rng = np.random.default_rng(0)
    baseline = rng.lognormal(5.5, 1, 20_000)
    changed = rng.random(len(baseline)) < 0.1
    scanned = 3 * (baseline * np.where(changed, 4, 1)) ** 0.9
    error = np.log2(Baseline(baseline).normalise(scanned) / baseline)
    assert abs(np.median(error[~changed])) < 0.2
    assert np.median(error[changed]) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize(("centre", "spread"), [(500, 100), (0, 1), (1, 1e-14)])
def test_ranks_are_exact_for_negative_and_nearly_equal_values(centre, spread):
    rng = np.random.default_rng(0)
    values = rng.choice(rng.normal(centre, spread, 500), 1000)
    ranked = rank(values)
    np.testing.assert_array_equal(ranked.ordered, np.sort(values))
    np.testing.assert_array_equal(ranked.double_ranks / 2 + 1, stats.rankdata(values))
