import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wherefrom import InputError, OptionError, cycle, summarize
from wherefrom.cycles.detection import covariance
from wherefrom.formats.affymetrix.detection import read_detection
from wherefrom.simulate.arrays import simulate_arrays
from wherefrom.simulate.courses import BACKGROUND, BACKGROUND_NOISE, PHASES, simulate_skin, with_factors


@pytest.fixture(scope="module")
def skin():
    return simulate_skin(genes=2000)


def run(study, expression=None, samples=None, scale="log2", **options):
    expression = study.expression if expression is None else expression
    return cycle(expression, study.samples if samples is None else samples, scale=scale, **options)


def right_and_wrong(result, study):
    cyclic = study.truth["cyclic"][result.genes.index[result.genes["called"]]]
    return np.array([cyclic.sum(), (~cyclic).sum()])


def test_f_test_is_the_published_formula_with_gaps_and_unequal_replicates():
    study = simulate_skin(genes=60, replicates=(3, 1, 4, 2, 3, 2, 5, 1))
    values = study.expression.mask(np.random.default_rng(0).random(study.expression.shape) < 0.05)
    genes = run(study, values, method="f-test").genes
    for gene, row in values.iterrows():
        groups = row.groupby([study.samples["period"], study.samples["time"]])
        df = (groups.count() - 1).clip(lower=0)
        variance = (groups.var() * df).groupby("period").sum() / (df := df.groupby("period").sum())
        ratio = variance["asynchronous"] / variance["synchronous"]
        assert genes.at[gene, "variance_ratio"] == pytest.approx(ratio)
        assert genes.at[gene, "p"] == pytest.approx(stats.f.sf(ratio, df["asynchronous"], df["synchronous"]))


def test_default_finds_twice_the_true_genes_of_the_f_test(skin):
    assert right_and_wrong(run(skin), skin)[0] >= 2 * right_and_wrong(run(skin, method="f-test"), skin)[0] > 0


@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"tails": 3},
        {"poor_array": 4},
        {"drifting": 0.8},
        {"batch": 0.4},
        {"scale": "counts"},
        {"scale": "linear"},
        {"replicates": (1, 4, 2, 1, 3, 1, 5, 2)},
    ],
    ids=str,
)
def test_default_keeps_its_false_discovery_rate_and_its_power(kind):
    studies = [simulate_skin(genes=2000, seed=seed, **kind) for seed in range(3)]
    right, wrong = sum(right_and_wrong(run(study, scale=kind.get("scale", "log2")), study) for study in studies)
    assert wrong <= 0.055 * (right + wrong)
    assert right > 0.75 * sum(study.truth["cyclic"].sum() for study in studies)


@pytest.mark.parametrize("damage", ["gaps", "offsets", "unrecorded batch"])
def test_default_survives_damaged_tables(damage):
    study, rng = simulate_skin(genes=3000, batch=0.4 * (damage == "unrecorded batch")), np.random.default_rng(1)
    values = study.expression.mask(rng.random(study.expression.shape) < 0.1 * (damage == "gaps"))
    values += rng.normal(0, 0.5 * (damage == "offsets"), values.shape[1])
    right, wrong = right_and_wrong(run(study, values, study.samples[["time", "period"]]), study)
    assert right > 0.75 * study.truth["cyclic"].sum()
    assert wrong <= 0.055 * (right + wrong)


def test_nothing_is_called_where_nothing_cycles_and_the_f_test_is_fooled():
    study = simulate_skin(genes=3000, cyclic=0, tails=4, poor_array=3)
    result, published = run(study), run(study, method="f-test")
    assert result.summary["called"] == 0
    assert "not clearly more out of step" in result.answer
    assert result.summary["poor_arrays"] == ["mouse25"]
    assert result.samples.at["mouse25", "noise"] == pytest.approx(3, rel=0.2)
    assert published.summary["called"] > 50
    assert "cannot be trusted" in published.cautions[0]


def test_p_values_of_drifting_genes_are_uniform():
    study = simulate_skin(genes=6000, drifting=1)
    p = run(study).genes["p_replicates"][~study.truth["cyclic"]]
    assert 0.03 < np.mean(p < 0.05) < 0.06
    assert np.mean(p < 0.005) < 0.008


@pytest.mark.parametrize("kind", [{}, {"poor_array": 3}, {"batch": 0.4}, {"scale": "counts"}], ids=str)
def test_change_over_time_is_calibrated(kind):
    study = simulate_skin(genes=4000, cyclic=0, drifting=0, **kind)
    p = run(study, samples=study.samples.drop(columns="period"), scale=kind.get("scale", "log2")).genes["p"]
    assert 0.035 < np.mean(p < 0.05) < 0.06


def test_change_over_time_is_not_overstated_in_a_handful_of_genes():
    study = simulate_skin(genes=400, cyclic=0, drifting=0)
    sheet = study.samples[["time"]].iloc[[0, 1, 3, 4, 6, 7, 9, 10]]
    p = pd.concat(run(study, study.expression[at : at + 10], sheet).genes["p"] for at in range(0, 400, 10))
    assert np.mean(p < 0.01) < 0.03


def test_a_course_with_no_asynchronous_period_is_labelled(skin):
    result = run(skin, samples=skin.samples[skin.samples["period"] == "synchronous"])
    assert result.summary["test"] == "change-over-time"
    assert "cannot tell a cycle from drift" in result.answer
    assert result.genes["called"][skin.truth["cyclic"]].mean() > 0.9


def test_mixtures_of_phases_are_recovered_for_a_lone_sample_too():
    study = simulate_skin(genes=2000, replicates=(3, 3, 3, 3, 3, 4, 4, 1))
    result = run(study)
    assert (result.phases[list(PHASES)] - study.mixtures).abs().to_numpy().max() < 0.1
    assert any("one sample at asynchronous time 1 year" in text for text in result.notes)


def test_two_component_parameters_are_recovered_and_level_the_variance():
    result = run(simulate_skin(genes=5000, cyclic=0, drifting=0, scale="linear"), scale="linear")
    log_variance = (0.15 * np.log(2)) ** 2 * 8 / 6
    assert result.summary["transform"]["alpha"] == pytest.approx(BACKGROUND, abs=1)
    assert result.summary["transform"]["c"] == pytest.approx(BACKGROUND_NOISE**2 / log_variance, rel=0.15)
    values = pd.DataFrame(result.study.values)
    by_level = values.var(axis=1).groupby(pd.qcut(values.mean(axis=1), 5, labels=False)).mean()
    assert by_level.max() / by_level.min() < 1.25


def test_order_of_rows_and_samples_changes_nothing(skin):
    shuffled = run(skin, skin.expression.sample(frac=1, random_state=0).iloc[:, ::-1], skin.samples[::-1])
    pd.testing.assert_frame_equal(shuffled.genes, run(skin).genes)


def test_detection_calls_beside_a_summary_filter_the_genes(tmp_path):
    study = simulate_skin(genes=300, scale="linear")
    study.write(tmp_path)
    record = {"schema_version": 1, "command": "summarize", "summary": {"scale": "linear"}}
    (tmp_path / "run.json").write_text(json.dumps(record))
    complete = (study.detection != "A").T.groupby(study.samples["time"]).all()
    expected = complete.columns[complete.loc[list(PHASES)].any()]
    assert set(cycle(tmp_path, study.samples).genes.index) == set(expected) != set(study.expression.index)


@given(st.lists(st.lists(st.sampled_from(["P", "m", "A", "Present", "absent"]), min_size=3, max_size=3), min_size=1))
def test_detection_calls_are_read_by_name(rows):
    table = pd.DataFrame(rows, [f"g{row}" for row in range(len(rows))], ["a.CEL", "b.CEL", "c.CEL"])
    found = read_detection(table, table.index[::-1], pd.Index(["c", "a"]))
    assert found.tolist() == [[row[at][0] not in "Aa" for at in (2, 0)] for row in rows[::-1]]


def test_the_result_of_summarize_brings_its_detection_calls(tmp_path):
    study = simulate_skin(genes=80, scale="linear")
    cels, layout = simulate_arrays((study.expression - BACKGROUND).clip(lower=1e-3)).write(tmp_path)
    summarized = summarize(cels, layout=layout, method="mas5", qc=False)
    assert any("not called present" in text for text in cycle(summarized, study.samples).notes)


def test_recall_counts_known_genes_by_symbol(skin):
    symbols = skin.expression.assign(symbol=[f"Sym{row}" for row in range(len(skin.expression))])
    known = symbols["symbol"][skin.truth["cyclic"]][:30]
    result = run(skin, symbols, known=[*known.str.upper(), "Nowhere"], method="f-test", p_cutoff=0.05)
    row = result.recall.set_index("p_cutoff").loc[0.05]
    assert row["recall"] == result.genes["called"][known.index].mean()
    assert row["called"] == result.summary["called"] == (result.genes["p"] < 0.05).sum()
    assert any("Nowhere" in text for text in result.notes)


def test_a_batch_that_follows_time_is_passed_over_unless_it_is_asked_for(skin):
    samples = skin.samples.assign(batch=skin.samples["time"])
    assert any("Could not allow for batch" in text for text in run(skin, samples=samples).notes)
    with pytest.raises(InputError, match="cannot be told apart from time"):
        run(skin, samples=samples, covariates=["batch"])


@pytest.mark.parametrize("rows, times", [(20, PHASES), (200, ("P6",))])
def test_f_test_stands_in_where_the_phases_cannot_be_learnt(skin, rows, times):
    samples = skin.samples[skin.samples["time"].isin(times) | (skin.samples["period"] == "asynchronous")]
    result = run(skin, skin.expression[:rows], samples)
    assert result.summary["test"] == "f-test"
    assert any("F test was used" in text for text in result.notes)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda sheet: sheet.replace({"period": {"synchronous": "light"}}), "mouse01 has 'light'"),
        (lambda sheet: sheet.set_axis(["time", "phase"], axis=1).replace("asynchronous", "asyncronous"), "phase is"),
        (lambda sheet: sheet.assign(period="async"), "no synchronous sample"),
        (lambda sheet: sheet.replace({"time": {"P6": ""}}), "no time for mouse04"),
        (lambda sheet: sheet.replace({"time": {"P6": "#N/A"}}), "no time for mouse04"),
        (lambda sheet: sheet.drop(columns="time"), "needs a column named time"),
        (lambda sheet: sheet.iloc[[*range(15), 15, 18, 21]], "No asynchronous time point has more than one"),
    ],
)
def test_a_bad_sheet_is_explained(skin, change, message):
    with pytest.raises(InputError, match=message):
        run(skin, samples=change(skin.samples))


@pytest.mark.parametrize("options", [{"fdr": 5}, {"method": "t"}, {"min_fold": 0.5}, {"p_cutoff": 0}])
def test_a_bad_option_is_refused(skin, options):
    with pytest.raises(OptionError):
        run(skin, **options)


def test_real_liver(shared_data):
    folder = shared_data / "expression/gse108688_liver_circadian"
    mice, truth = (pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0) for name in ("samples", "truth"))
    called = cycle(folder / "expression.tsv.gz", mice.assign(time=mice["group"])).genes["called"]
    share = called.reindex(truth.index, fill_value=False).groupby(truth["label"]).mean()
    assert share["rhythmic"] > 0.6
    assert share["flat"] < 0.02
    assert cycle(folder / "expression.tsv.gz", mice).summary["called"] == 0


def test_noise_of_overdispersed_counts_is_recovered(skin):
    rng = np.random.default_rng(0)
    mean = rng.lognormal(5, 1.5, (len(skin.expression), 1)) + 20
    counts = 4 * rng.poisson(mean * rng.gamma(50, 1 / 50, skin.expression.shape) / 4)
    transform = run(skin, skin.expression * 0 + counts, scale="counts").summary["transform"]
    assert transform == pytest.approx({"dispersion": 1 / 50, "shot_noise": 4}, rel=0.15)


def test_replicates_that_are_copies_are_refused(skin):
    with pytest.raises(InputError, match="copies"):
        run(skin, skin.expression.T.groupby(skin.samples["time"]).transform("mean").T)


def test_one_copied_sample_is_named(skin):
    with pytest.raises(InputError, match="mouse02 of mouse01"):
        run(skin, skin.expression.assign(mouse02=skin.expression["mouse01"]))


def test_a_mistyped_batch_is_pointed_out(skin):
    samples = skin.samples.assign(batch=["l", *"12" * 12])
    assert any("Check the batch of mouse01" in text for text in run(skin, samples=samples).notes)


@pytest.mark.parametrize("sizes, share", [([0.2] * 4, 1), ([0.7] * 2, 0.04), ([0.3] * 8, 0.1)], ids=str)
def test_hidden_factors_do_not_pass_for_a_cycle_where_few_genes_follow_one(sizes, share):
    studies = [simulate_skin(genes=3000, cyclic=0.05, seed=seed) for seed in range(8)]
    right, wrong = sum(
        right_and_wrong(run(study, with_factors(study, sizes, share=share, seed=seed)), study)
        for seed, study in enumerate(studies)
    )
    assert wrong <= 0.07 * (right + wrong)
    assert right > 0.55 * sum(study.truth["cyclic"].sum() for study in studies)


def test_factors_too_many_to_find_do_not_pass_for_a_cycle():
    study = simulate_skin(genes=3000, cyclic=0.05, seed=1)
    right, wrong = right_and_wrong(run(study, with_factors(study, [0.05] * 20, seed=1)), study)
    assert wrong <= 0.08 * (right + wrong)
    assert right > 0.25 * study.truth["cyclic"].sum()


def test_hidden_factors_do_not_pass_for_change_over_time():
    study = simulate_skin(genes=2000, cyclic=0.1, drifting=0)
    sheet = study.samples[["time"]]
    tables = [with_factors(study, [0.15, 0.15], seed=seed) for seed in range(4)]
    right, wrong = sum(right_and_wrong(run(study, table, sheet), study) for table in tables)
    assert wrong <= 0.06 * (right + wrong)
    assert right > 0.7 * 4 * study.truth["cyclic"].sum()


def test_a_mislabelled_sample_is_named_in_the_answer(skin):
    assert not run(skin).summary["doubtful_times"]
    result = run(skin, samples=skin.samples.assign(time=["P14", *skin.samples["time"][1:]]))
    assert result.answer.endswith("Check the time given for mouse01.")
    assert "mouse01 (P14, but like P1)" in result.cautions[0]


def test_times_and_periods_may_have_any_heading(skin):
    assert (
        run(skin, samples=skin.samples.set_axis(["harvest", "synchrony"], axis=1), time="Harvest").summary["test"]
        == "phases"
    )


def test_too_many_samples_are_refused():
    names = [f"s{number}" for number in range(5001)]
    values = pd.DataFrame(np.ones((2, 5001)), ["a", "b"], names)
    with pytest.raises(InputError, match="limit is 5,000"):
        cycle(values, pd.DataFrame({"sample": names, "time": 1}), scale="log2")


def test_an_unrecorded_batch_stays_out_of_the_mixtures_of_phases():
    study = simulate_skin(genes=2000, batch=0.4)
    phases = run(study, samples=study.samples[["time", "period"]]).phases
    assert (phases[list(PHASES)] - study.mixtures).abs().mean(axis=None) < 0.022


def test_more_sparse_factors_than_residuals_are_removed():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(13, 14)) * (np.arange(13) > 0)[:, None]
    shared = factors[rng.integers(13, size=4000) * (rng.random(4000) < 0.5)] * rng.normal(0, 4, (4000, 1))
    values, early = np.hsplit(shared + rng.normal(size=shared.shape), [6])
    plain, sparse = (covariance.without_factors(values, early, sparse=on).var() - 1 for on in (False, True))
    assert sparse < plain / 2


def test_the_error_in_a_loading_does_not_tie_course_and_late_residuals():
    rng, factor = np.random.default_rng(0), np.array([2.0, 1.0, 2.0, 1.0, 1.0])
    values, early = np.hsplit(rng.normal(0, 50, (5000, 1)) * factor + rng.normal(size=(5000, 5)), [3])
    removed = np.outer(early.mean(axis=1), factor[:3])
    course, late = covariance.without_own_factor(np.hsplit(values - removed, [1]), np.hsplit(removed, [1]), early)
    np.testing.assert_allclose(course.T @ late / 5000, 0, atol=0.1)
    np.testing.assert_allclose(np.cov(late.T), np.eye(2), atol=0.1)
