"""Subjects and conditions, in `cycle` and `cluster`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from wherefrom import InputError, OptionError, cluster, cycle
from wherefrom.simulate.courses import simulate_rhythms, simulate_skin, simulate_trial


@pytest.fixture(scope="module")
def trial():
    return simulate_trial(genes=1000)


def run(study, expression=None, samples=None, **options):
    expression = study.expression if expression is None else expression
    return cycle(expression, study.samples if samples is None else samples, scale="log2", **options)


def assert_found(table, truth, share):
    called = truth[table.index[table["called"]]]
    assert called.sum() > share * truth.sum()
    assert (~called).mean() < 0.1


def test_subjects_and_conditions_are_used_unasked(trial):
    result = run(trial)
    assert_found(result.genes, trial.truth["changing"], 0.9)
    assert_found(result.differences, trial.truth["differing"], 0.7)
    assert "differs between placebo and treated" in result.answer
    pooled = run(trial, subject="none", condition="none")
    assert pooled.differences is None
    assert pooled.summary["called"] < 0.2 * result.summary["called"]


def test_unequal_times_missing_samples_and_gaps(trial):
    sheet = trial.samples.query("not (condition == 'treated' and time == 3)").sample(frac=0.85, random_state=0)
    values = trial.expression.mask(np.random.default_rng(0).random(trial.expression.shape) < 0.05)
    values.loc[values.index[:50], sheet.index[sheet["time"] == 7]] = np.nan
    result = run(trial, values, sheet)
    assert len(result.genes) == len(values)
    assert_found(result.genes, trial.truth["changing"], 0.75)
    assert_found(result.differences, trial.truth["differing"], 0.4)


@pytest.mark.parametrize("wandering", [0, 0.5])
def test_p_values_hold_when_subjects_wander(wandering):
    study = simulate_trial(genes=3000, wandering=wandering, times=range(8), subjects=8)
    result, null = run(study), ~study.truth["changing"]
    for p in (result.genes["p"], result.differences["p"], result.differences["p_level"]):
        assert 0.03 < np.mean(p[null] < 0.05) < 0.065


def test_a_constant_difference_is_one_of_level_and_not_of_course():
    study = simulate_trial(genes=600, subject_sd=0)
    raised = study.truth.index[~study.truth["changing"]][:40]
    values = study.expression.copy()
    values.loc[raised] += (study.samples["condition"] == "treated") * 1.0
    differences = run(study, values).differences.loc[raised]
    assert differences["called"].sum() <= 2
    assert (differences["q_level"] < 0.05).all()


def test_a_shared_baseline_starts_every_condition():
    study = simulate_trial(genes=600, subject_sd=0)
    sheet = study.samples.assign(condition=study.samples["condition"].mask(study.samples["time"] == 0, "untreated"))
    result = run(study, samples=sheet.drop(columns="subject"))
    assert_found(result.differences, study.truth["differing"], 0.85)
    assert any("start of every other" in text for text in result.notes)


def test_conditions_with_no_time_in_common_are_not_compared(trial):
    sheet = trial.samples.assign(time=trial.samples["time"] + 0.5 * (trial.samples["condition"] == "treated"))
    result = run(trial, samples=sheet)
    assert result.differences is None
    assert "cannot be compared" in result.cautions[0]


def test_visits_on_each_subjects_own_days_get_a_spline():
    study = simulate_trial(genes=600, times=(0, 10, 20, 30, 40))
    days = study.samples["time"] + np.random.default_rng(0).uniform(0, 2, 60).round(2)
    result = run(study, samples=study.samples.assign(time=days))
    assert any("natural spline" in text for text in result.notes)
    assert_found(result.differences, study.truth["differing"], 0.6)


def test_two_columns_of_conditions_are_crossed(trial):
    sheet = trial.samples.assign(genotype=np.repeat(["KO", "WT"], 30))
    assert run(trial, samples=sheet).summary["conditions"][0] == "placebo WT"
    assert run(trial, samples=sheet, condition="genotype").summary["conditions"] == ["WT", "KO"]
    assert run(trial, samples=sheet, covariates="genotype").summary["conditions"] == ["placebo", "treated"]


def test_conditions_without_replicates_keep_their_levels_and_are_not_compared(trial):
    result = run(trial, samples=trial.samples[:10].drop(columns="subject"))
    assert result.differences is None
    assert any("No condition has replicates" in text for text in result.notes)


def test_one_subject_for_a_condition_is_a_caution(trial):
    assert "One subject stands for treated" in run(trial, samples=trial.samples[:15]).cautions[0]


def test_the_cycle_is_tested_within_conditions():
    skin = simulate_skin(genes=1000, replicates=(4,) * 8)
    mutant = np.arange(32) % 2
    values = skin.expression + np.outer(np.random.default_rng(0).normal(size=1000), mutant)
    result = run(skin, values, skin.samples.assign(genotype=np.array(["WT", "KO"])[mutant]))
    assert_found(result.genes, skin.truth["cyclic"], 0.7)
    assert result.summary["differing"] <= 2


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"condition": "arm"}, (InputError, OptionError), "arm"),
        ({"condition": "none", "reference": "placebo"}, OptionError, "needs conditions"),
        ({"condition": "visit"}, InputError, "one time point"),
        ({"condition": "gappy"}, InputError, "gives no gappy for s060"),
    ],
)
def test_bad_conditions_are_explained(trial, options, error, message):
    sheet = trial.samples.assign(visit=trial.samples["time"], gappy=[*trial.samples["condition"][:-1], ""])
    with pytest.raises(error, match=message):
        run(trial, samples=sheet, **options)


def test_p_values_hold_in_a_small_panel_of_genes_that_move_together():
    rng, sheet = np.random.default_rng(0), simulate_rhythms(genes=1, times=range(4)).samples
    p = []
    for _ in range(40):
        shared = rng.normal(size=(30, 2)) @ rng.standard_t(4, (2, 12))
        values = pd.DataFrame(shared + rng.normal(0, 0.7, (30, 12)), [f"g{at}" for at in range(30)], sheet.index)
        p += list(cycle(values, sheet, scale="log2").genes["p"])
    assert np.mean(np.array(p) < 0.01) < 0.02
    assert stats.kstest(p, "uniform").statistic < 0.1


def test_clusters_keep_the_conditions_side_by_side(trial):
    result = cluster(trial.expression, trial.samples, genes=run(trial), scale="log2")
    assert list(result.profiles["condition"][:10]) == ["placebo"] * 5 + ["treated"] * 5
    assert result.courses.columns[5] == "treated: 0"
    purity = trial.truth["differing"][result.clusters.index].groupby(result.clusters["cluster"]).mean()
    assert (np.maximum(purity, 1 - purity) > 0.8).all()
    assert result.plot("heatmap").axes[0].images[0].get_array().shape == (len(result.clusters), 11)


def test_real_lung_has_clusters_that_hold_together(shared_data):
    folder = shared_data / "expression/mouse_flu_lung"
    result = cluster(folder / "expression.tsv.gz", folder / "samples.tsv.gz", scale="log2")
    assert result.profiles["condition"].nunique() == 3
    assert result.clusters["correlation"].min() > 0.15
    assert len(result.clusters) > 400


def test_differences_hold_where_each_gene_scatters_most_at_its_own_time():
    study, rng = simulate_trial(genes=3000, times=range(8), subjects=8), np.random.default_rng(0)
    wide = rng.integers(8, size=(3000, 1)) == study.samples["time"].to_numpy()
    values = study.expression * 0 + rng.normal(8, 0.2 + 0.6 * wide)
    assert np.mean(run(study, values, subject="none").differences["p"] < 0.01) < 0.035


def test_the_table_of_differences_chooses_the_genes_to_cluster(trial, tmp_path):
    found = run(trial)
    chosen = found.write(tmp_path / "out", report=False) / "differences.tsv"
    result = cluster(trial.expression, trial.samples, genes=chosen, scale="log2")
    assert {*result.clusters.index, *result.unclustered.index} == set(found.differences.query("called").index)


def with_duplicates(study):
    """Every sample measured twice, in two batches."""
    twice = pd.concat([study.samples.assign(batch=1), study.samples.assign(batch=2).rename("{}b".format)])
    noise = np.random.default_rng(0).normal(0, 0.05, (len(study.expression), len(twice)))
    return pd.DataFrame(np.tile(study.expression, 2) + noise, study.expression.index, twice.index), twice


def test_samples_of_one_subject_at_one_time_are_not_replicates(trial):
    values, sheet = with_duplicates(trial)
    result = run(trial, values, sheet)
    averaged = run(trial, (values[trial.samples.index] + values.iloc[:, 60:].to_numpy()) / 2)
    np.testing.assert_allclose(result.genes["p"], averaged.genes["p"], rtol=1e-6)
    assert np.mean(result.genes["p"][~trial.truth["changing"]] < 0.05) < 0.065
    assert any("s001 + s001b" in text for text in result.notes)
    assert sorted(result.samples.index) == sorted(sheet.index)
    assert "were averaged" in result.page().methods
    assert result.plot("arrays").axes
    assert len(cluster(values[:60], sheet, scale="log2", k=2).study.samples) == 60


def test_a_gene_must_be_detected_in_all_the_samples_that_are_averaged(trial):
    values, sheet = with_duplicates(trial)
    calls = pd.DataFrame("P", values.index, values.columns)
    calls.iloc[0, 60:] = "A"
    assert set(run(trial, values, sheet, detection=calls).genes.index) == set(values.index[1:])


def test_the_only_subject_of_a_condition_keeps_its_replicates(trial):
    result = run(trial, samples=trial.samples.assign(subject=trial.samples["condition"]))
    assert len(result.study.samples) == 60
    assert "One subject stands for" in result.cautions[0]


@pytest.mark.parametrize("kept", [1, 0.85])
def test_donors_in_both_conditions_are_their_own_controls(kept):
    study, rng = simulate_trial(genes=2000, subject_sd=0.1), np.random.default_rng(0)
    donor, step = np.arange(60) // 10, np.arange(60) % 5
    shared = rng.normal(size=(2000, 6, 1)) + rng.normal(0, 0.5, (2000, 6, 5))
    null = ~study.truth["changing"]
    raised = null & (np.arange(2000) < 300)
    values = study.expression + shared[:, donor, step] + 0.7 * np.outer(raised, study.samples["condition"] == "treated")
    sheet = study.samples.sample(frac=kept, random_state=0)
    paired = run(study, values, sheet.assign(subject=pd.Series(donor, study.samples.index)))
    apart = run(study, values, sheet).differences
    assert_found(paired.differences, study.truth["differing"], 0.4)
    assert paired.summary["differing"] > 2 * apart["called"].sum()
    assert (paired.differences["q_level"][raised] < 0.05).mean() > 0.9 > 0.1 > (apart["q_level"][raised] < 0.05).mean()
    for p in (paired.genes["p"], paired.differences["p"], paired.differences["p_level"]):
        assert np.mean(p[null & ~raised] < 0.05) < 0.07


def test_mice_that_only_share_their_numbers_lose_nothing(trial):
    numbered = run(trial, samples=trial.samples.assign(subject=np.arange(60) // 10))
    assert numbered.summary["differing"] == pytest.approx(run(trial).summary["differing"], rel=0.03)
    assert not any("within each" in text for text in numbered.notes)
