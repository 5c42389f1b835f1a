import numpy as np
import pandas as pd
import pytest

from wherefrom import InputError, OptionError, cycle
from wherefrom.cycles.detection import change as model
from wherefrom.simulate.courses import simulate_rhythms


@pytest.fixture(scope="module")
def mice():
    return simulate_rhythms(genes=3000, knockout=True)


@pytest.fixture(scope="module")
def found(mice):
    return run(mice)


def run(study, expression=None, samples=None, **options):
    expression = study.expression if expression is None else expression
    options = {"scale": "log2", "cycle_length": 24} | options
    return cycle(expression, study.samples if samples is None else samples, **options)


@pytest.mark.parametrize(
    "design", [{}, {"scale": "counts"}, {"times": (0, 1, 2, 3, 5, 9, 14, 15, 21, 27, 33, 40), "replicates": 1}], ids=str
)
def test_p_values_and_intervals_are_calibrated(design):
    study = simulate_rhythms(genes=3000, **design)
    fit = run(study, scale=design.get("scale", "log2")).rhythms.join(study.truth, rsuffix="_true")
    assert 0.035 < np.mean(fit["p"][~fit["rhythmic"]] < 0.05) < 0.06
    fit = fit[fit["rhythmic"]]
    assert fit["called"].mean() > 0.55
    assert 0.92 < fit["amplitude_true"].between(fit["amplitude_lower"], fit["amplitude_upper"]).mean() < 0.98
    missed = (fit["peak_true"] - fit["peak_lower"]) % 24 > (fit["peak_upper"] - fit["peak_lower"]) % 24
    assert 0.02 < missed.mean() < 0.07


def test_estimates_are_those_of_least_squares():
    study = simulate_rhythms(genes=20, rhythmic=1)
    angle = study.samples["time"].to_numpy() * np.pi / 12
    _, a, b = np.linalg.lstsq(np.column_stack([angle**0, np.cos(angle), np.sin(angle)]), study.expression.T)[0]
    fit = run(study).rhythms.sort_index()
    np.testing.assert_allclose(fit["amplitude"], np.hypot(a, b))
    np.testing.assert_allclose(fit["peak"], np.arctan2(b, a) * 12 / np.pi % 24)


def test_changes_come_from_the_test_of_the_difference(mice, found):
    change, truth = found.differences["change"], mice.truth["change"][found.differences.index]
    for kind in ("gained", "lost", "shifted"):
        assert (truth[change == kind] == kind).mean() > 0.88
        assert (change[truth == kind] == kind).mean() > 0.35
    assert set(change[~found.differences["called"]]) == {"same", "unclear", "no rhythm"}
    assert 0.035 < np.mean(found.differences["p"][truth.isin(["same", "no rhythm"])] < 0.05) < 0.06
    shifted = found.rhythms.query("condition == 'KO'").loc[truth.index[truth == "shifted"]].dropna(subset="shift")
    assert ((shifted["shift_lower"] < 6) & (shifted["shift_upper"] > 6)).mean() > 0.9


def test_the_reference_decides_what_is_gained(mice, found):
    turned = run(mice, reference="KO").differences["change"]
    assert set(turned.index[turned == "lost"]) == set(found.differences.query("change == 'gained'").index)


@pytest.mark.parametrize("control", ["healthy", "uninfected", "NC"])
def test_a_control_is_the_reference_whatever_the_alphabet_says(mice, found, control):
    sheet = mice.samples.replace({"WT": control, "KO": "ailing"})
    assert run(mice, samples=sheet).differences["change"].equals(found.differences["change"])


def test_each_of_several_conditions_is_set_against_the_reference(mice):
    sheet = mice.samples.assign(genotype=mice.samples["genotype"].mask(np.isin(range(36), range(0, 18, 3)), "sibling"))
    result = run(mice, samples=sheet)
    changed = {
        name: sum(counts[kind] for kind in ("gained", "lost", "shifted"))
        for name, counts in result.summary["changes"].items()
    }
    assert changed["sibling"] < 0.1 * changed["KO"]
    assert result.differences["change"].str.fullmatch("KO: .*; sibling: .*").all()


@pytest.mark.parametrize("spell", ["ZT{}", "{:02d}:00", "2024-03-01 {:02d}:00", "{} h", "ZT{}_day0"])
def test_times_may_be_written_in_any_way(mice, found, spell):
    result = run(mice, samples=mice.samples.assign(time=mice.samples["time"].map(spell.format)))
    pd.testing.assert_frame_equal(result.rhythms, found.rhythms)


def test_peaks_are_in_the_sheets_unit(mice, found):
    result = run(mice, samples=mice.samples.assign(time=mice.samples["time"] * 60), cycle_length=1440)
    np.testing.assert_allclose(result.rhythms["peak"], found.rhythms["peak"] * 60)


def test_fitting_in_parts_keeps_the_genes_in_order(mice, found, monkeypatch):
    monkeypatch.setattr(model, "PART_CELLS", 1000)
    parted = run(mice).genes["p"]
    assert np.corrcoef(np.log(parted), np.log(found.genes["p"][parted.index]))[0, 1] > 0.995


@pytest.mark.parametrize("subject", ["none", "volunteer"])
def test_a_steady_drift_over_two_cycles_is_no_rhythm(subject):
    study = simulate_rhythms(genes=600, times=range(0, 48, 2), replicates=4, rhythmic=0.1)
    drifting = study.truth.index[~study.truth["rhythmic"]][:100]
    values = study.expression.copy()
    values.loc[drifting] += np.outer(np.linspace(-3, 3, 100), study.samples["time"] / 48)
    sheet = study.samples.assign(volunteer=list("abcd") * 24)
    assert run(study, values, sheet, subject=subject).genes["called"][drifting].sum() <= 3


def test_subjects_sampled_round_the_clock():
    study = simulate_rhythms(genes=600, replicates=4)
    values = study.expression + np.tile(np.random.default_rng(0).normal(size=(600, 4)), 6)
    result = run(study, values, study.samples.assign(volunteer=list("abcd") * 6))
    assert result.genes["called"][study.truth["rhythmic"]].mean() > 0.8
    assert result.genes["called"][~study.truth["rhythmic"]].mean() < 0.03


@pytest.mark.parametrize(
    "times, length, message",
    [
        ((0, 12, 24, 36), 24, "only 2 phases"),
        ((0, 24, 48, 72), 24, "only 1 phase"),
        ((0, 2, 4, 6, 8), 24, "gap of 16"),
        (("0200", "0600", "1000", "1400", "1800", "2200"), 24, "400 apart"),
        (("dawn", "noon", "dusk", "night"), 24, "needs times that are numbers"),
        ((0, 6, 12, 18), 0, "above 0"),
    ],
)
def test_sampling_that_cannot_show_the_rhythm_is_refused(times, length, message):
    study = simulate_rhythms(genes=20, times=range(len(times)))
    with pytest.raises((InputError, OptionError), match=message):
        run(study, samples=study.samples.assign(time=np.repeat(times, 3)), cycle_length=length)


def test_the_command_writes_rhythms_and_their_report(command, tmp_path):
    paths = simulate_rhythms(genes=300, knockout=True, scale="counts").write(tmp_path)
    done = command("cycle", paths["expression"], paths["samples"], "--cycle-length", 24, "-o", tmp_path / "out")
    assert done.exit_code == 0, done.stderr
    rhythms = pd.read_table(tmp_path / "out/rhythms.tsv")
    assert list(rhythms)[:7] == ["gene", "condition", "amplitude", "peak", "p", "q", "called"]
    assert "Differences between conditions" in (tmp_path / "out/report.html").read_text()


def test_real_liver_clock(shared_data):
    folder = shared_data / "expression/gse108688_liver_circadian"
    mice = pd.read_table(folder / "samples.tsv.gz", index_col=0)[["time", "diet"]]
    bmal1 = cycle(folder / "expression.tsv.gz", mice, cycle_length=24).rhythms.filter(like="00000055116", axis=0)
    assert bmal1["called"].all()
    assert bmal1["peak"].between(21, 24).all()


@pytest.mark.parametrize("scale", ["counts", "linear"])
def test_amplitudes_are_log2_folds_whatever_the_level(mice, scale):
    rng, knockout = np.random.default_rng(0), (mice.samples["genotype"] == "KO").to_numpy()
    values = mice.expression[mice.truth["change"].isin(["same", "no rhythm"])] - 4
    lowered = rng.random(len(values)) < 0.3
    values[:] = rng.poisson(2 ** (values - 2.0 * np.outer(lowered, knockout)))
    result = run(mice, values, scale=scale)
    assert result.summary["differing"] <= 3
    fit = result.rhythms.join(mice.truth, rsuffix="_true").query("amplitude_true > 0.6")
    for _, own in fit.groupby("condition"):
        assert (own["amplitude"] / own["amplitude_true"]).median() == pytest.approx(1, abs=0.07)
