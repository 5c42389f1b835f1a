import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV

from wherefrom import InputError, OptionError, ReplicateMixture, cluster, compare
from wherefrom.simulate.courses import TIMES, simulate_clusters, simulate_skin


@pytest.fixture(scope="module")
def study():
    return simulate_clusters(genes=400, clusters=6)


def run(study, expression=None, samples=None, scale="log2", **options):
    expression = study.expression if expression is None else expression
    return cluster(expression, study.samples if samples is None else samples, scale=scale, **options)


def agreement(result, truth):
    return adjusted_rand_score(truth[result.clusters.index], result.clusters["cluster"])


@pytest.mark.parametrize("method", ["robust", "gaussian"])
def test_clusters_of_the_published_model_are_recovered(study, method):
    result = run(study, method=method, standardize=False)
    assert result.summary["k"] == 6
    assert agreement(result, study.truth["cluster"]) > 0.97
    assert result.selection.set_index("k")["cv_log_likelihood"].idxmax() >= 6


def test_rough_clusters_are_not_split_as_plain_bic_splits_them():
    rough = simulate_clusters(genes=700, clusters=5, rough=True)
    result = run(rough)
    assert result.summary["k"] == 5 < run(rough, method="gaussian").summary["k"]
    assert agreement(result, rough.truth["cluster"]) > 0.85


@pytest.mark.parametrize("standardize", [True, False])
def test_noise_is_one_cluster(study, standardize):
    noise = study.expression * 0 + np.random.default_rng(0).standard_t(5, study.expression.shape)
    assert "form one cluster" in run(study, noise, standardize=standardize).answer


@pytest.mark.parametrize("k", [1, 3, 9])
def test_a_given_k_is_kept(study, k):
    assert sorted(run(study, k=k).clusters["cluster"].unique()) == list(range(1, k + 1))


def test_probabilities_are_calibrated_with_half_the_values_missing():
    study = simulate_clusters(genes=1500, clusters=8)
    gappy = study.expression.mask(np.random.default_rng(0).random(study.expression.shape) < 0.5)
    result = run(study, gappy, standardize=False, k=8)
    found, truth = result.clusters, study.truth["cluster"]
    right = truth[found.index].groupby(found["cluster"]).transform(lambda part: part == part.mode()[0])
    assert right.mean() > 0.9
    assert found["probability"].mean() == pytest.approx(right.mean(), abs=0.015)
    np.testing.assert_allclose(result.memberships.sum(axis=1), 1)
    assert result.courses.notna().all(axis=None)


def test_order_of_rows_and_samples_and_threads_change_nothing(study):
    shuffled = study.expression.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    other = run(study, shuffled, study.samples.sample(frac=1, random_state=3), threads=1)
    pd.testing.assert_frame_equal(other.clusters, run(study, threads=3).clusters)


def test_clusters_run_in_order_of_peak_time(study):
    result = run(study)
    assert list(result.courses.columns) == list(TIMES)
    assert result.overview["peak"].map(TIMES.index).is_monotonic_increasing


def test_denoised_courses_are_closer_to_the_truth_than_the_means(study):
    quiet = study.expression.T.groupby(study.samples["time"]).transform("mean").T
    noisy = quiet + np.random.default_rng(0).normal(size=quiet.shape)
    truth, means = (table.T.groupby(study.samples["time"]).mean().T for table in (quiet, noisy))
    denoised = run(study, noisy, standardize=False).courses
    assert ((denoised - truth) ** 2).mean(axis=None) < 0.6 * ((means - truth) ** 2).mean(axis=None)


@pytest.mark.parametrize("scale", ["log2", "linear", "counts"])
def test_integer_tables_with_constant_and_empty_genes(study, scale):
    values = (study.expression * 2 if scale == "log2" else 100 * 2**study.expression).round().astype("Int64")
    values.iloc[0], values.iloc[1], values.iloc[2, 3:] = 7, 0, pd.NA
    result = run(study, values, scale=scale)
    assert result.unclustered["reason"].tolist()[:3] == ["no change over time"] * 2 + ["too few values"]
    assert agreement(result, study.truth["cluster"]) > 0.8


def test_a_batch_is_removed_first(study):
    batch = np.arange(len(study.samples)) % 2
    shifted = study.expression + np.outer(np.random.default_rng(0).normal(0, 3, len(study.expression)), batch)
    assert agreement(run(study, shifted, study.samples.assign(batch=batch)), study.truth["cluster"]) > 0.9


def test_a_course_without_replicates_is_clustered_and_explained(study):
    result = run(study, samples=study.samples.drop_duplicates("time"), standardize=False)
    assert agreement(result, study.truth["cluster"]) > 0.6
    assert any("No time point has replicates" in text for text in result.notes)


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"k": 0}, OptionError, "from 1 to"),
        ({"k_range": range(2, 8)}, OptionError, "is a pair"),
        ({"k": 3, "k_range": (2, 5)}, OptionError, "not both"),
        ({"k": 5, "genes": ["gene00001", "gene00002"]}, InputError, "2 usable genes"),
        ({"genes": ["Actb"]}, InputError, "None of the genes"),
        ({"genes": pd.DataFrame({"gene": ["gene00001"], "called": [False]})}, InputError, "nothing to cluster"),
    ],
)
def test_bad_requests_are_explained(study, options, error, message):
    with pytest.raises(error, match=message):
        run(study, **options)


def test_the_commands_chain_and_write_their_reports(command, tmp_path):
    skin = simulate_skin(genes=2500, scale="linear")
    paths, found, groups = skin.write(tmp_path), tmp_path / "cycle", tmp_path / "cluster"
    inputs = paths["expression"], paths["samples"]
    done = command("cycle", *inputs, "--detection", paths["detection"], "--known", paths["known"], "-o", found)
    assert done.exit_code == 0, done.stderr
    done = command("cluster", *inputs, "--genes", found, "-o", groups)
    assert done.exit_code == 0, done.stderr

    tables = (found / "genes.tsv", groups / "clusters.tsv", groups / "background.tsv")
    genes, clusters, background = (pd.read_csv(path, sep="\t", index_col=0) for path in tables)
    assert set(clusters.index) <= set(genes.index[genes["q"] <= 0.05])
    assert len(clusters) > 0.95 * genes["called"].sum()
    assert set(background.index) == set(genes.index)
    assert adjusted_rand_score(skin.truth["pattern"][clusters.index], clusters["cluster"]) > 0.85
    assert (found / "report.html").read_text().count("data:image/png") == 7
    assert (groups / "report.html").read_text().count("data:image/png") == 4


def test_estimator_agrees_with_the_command_and_predicts_new_genes(study):
    values, times = study.expression.to_numpy(), study.samples["time"].tolist()
    model = ReplicateMixture(times=times).fit(values)
    found = run(study).clusters["cluster"].reindex(study.expression.index, fill_value=0)
    assert (model.labels_ + 1).tolist() == found.tolist()
    assert model.times_ == list(TIMES)
    assert model.predict(np.vstack([3 * values[:5] + 1, np.ones(25)])).tolist() == [*model.labels_[:5], -1]
    assert model.transform(values).shape == (400, 8)
    assert model.bic(values) < clone(model).set_params(n_clusters=2, method="gaussian").fit(values).bic(values)


def test_estimator_works_in_a_grid_search(study):
    model = ReplicateMixture(times=study.samples["time"].tolist(), method="gaussian", standardize=False)
    search = GridSearchCV(model, {"n_clusters": [2, 6]}, cv=2).fit(study.expression)
    assert search.best_params_ == {"n_clusters": 6}


@pytest.mark.parametrize("k", [None, 4])
def test_real_galactose(shared_data, k):
    folder = shared_data / "expression/yeast_galactose"
    result = cluster(folder / "expression.tsv.gz", folder / "samples.tsv.gz", scale="log2", standardize=False, k=k)
    assert result.summary["k"] == 4
    assert agreement(result, pd.read_csv(folder / "truth.tsv.gz", sep="\t", index_col=0)["class"]) > 0.93


def test_with_many_replicates_a_genes_own_noise_pattern_does_not_outweigh_its_course():
    rng, times = np.random.default_rng(0), np.repeat(np.arange(6), 30)
    member = rng.integers(3, size=150)
    level = rng.normal(rng.normal(size=(3, 6))[member], 0.3)
    noise = rng.lognormal(0, 0.5, (150, 6))
    model = ReplicateMixture(times=times, standardize=False).fit(rng.normal(level[:, times], noise[:, times]))
    assert adjusted_rand_score(member, model.labels_) > 0.9
    assert model.replicate_variances_.mean() == pytest.approx(np.mean(noise**2), rel=0.25)


def test_a_continuum_of_phases_is_cut_into_even_slices():
    rng, times = np.random.default_rng(0), np.repeat(np.arange(8), 3)
    values = np.cos(times * np.pi / 4 + rng.uniform(0, 2 * np.pi, (1500, 1))) + rng.normal(0, 0.7, (1500, 24))
    unassigned, *sizes = np.bincount(ReplicateMixture(4, times=times).fit_predict(values) + 1)
    assert unassigned < 0.02 * len(values)
    assert len(sizes) == 4
    assert max(sizes) < 0.45 * len(values)


def test_unfiltered_counts_lose_their_silent_genes_and_point_to_cycle():
    skin = simulate_skin(genes=2200, scale="counts")
    counts = skin.expression.copy()
    counts.iloc[:300] = np.random.default_rng(0).poisson(0.5, (300, 25)).astype(float)
    result = run(skin, counts, scale="counts")
    assert (result.unclustered["reason"] == "too little expression").sum() == 300
    assert any("cycle can pick" in text for text in result.notes)
    flat = ~skin.truth[["cyclic", "drifting"]].any(axis=1)
    assert flat[result.clusters.index].mean() < 0.15
    assert result.overview["mean_correlation"].min() > 0.7


def test_a_table_of_q_values_with_no_calls_is_taken_whole_and_said_to_be(study):
    result = run(study, genes=pd.DataFrame({"gene": study.expression.index[:50], "q": np.linspace(0, 1, 50)}), k=2)
    assert len(result.clusters) + len(result.unclustered) == 50
    assert any("whatever their p or q" in text for text in result.notes)


def test_the_calls_of_compare_choose_genes_as_a_mask_of_them_does(study):
    compared = compare(study.expression, study.samples, contrast=("time", "P14", "P1"), scale="log2")
    called = compared.differential["called"]
    for genes in (compared, called):
        result = run(study, genes=genes, k=1)
        assert set(result.clusters.index) == set(called.index[called]) < set(result.background["gene"])


def test_a_tight_cluster_is_not_given_the_spread_of_a_loose_one():
    rng, times = np.random.default_rng(0), np.repeat(np.arange(8), 3)
    shapes = np.repeat([np.arange(8) / 3, np.cos(np.arange(8))], 100, axis=0)
    shapes += rng.normal(size=shapes.shape) * np.repeat([0.03, 0.3], 100)[:, None]
    model = ReplicateMixture(2, times=times).fit(shapes[:, times] + rng.normal(0, 0.03, (200, 24)))
    tight, loose = model.cluster_variances_[model.labels_[[0, -1]]].mean(axis=1)
    assert tight < loose / 10


@pytest.mark.parametrize("scale", ["counts", "linear"])
def test_unreplicated_counts_and_intensities_get_a_plain_transform(study, scale):
    values = np.round(100 * 2**study.expression)
    result = run(study, values, study.samples.drop_duplicates("time"), scale=scale, k=6)
    assert agreement(result, study.truth["cluster"]) > 0.5


def test_listed_genes_are_found_by_symbol_in_any_case_and_absent_ones_are_named(study):
    values = study.expression.assign(symbol=[f"Sym{row}" for row in range(400)])
    result = run(study, values, genes=[*values["symbol"][:40].str.upper(), "Nowhere"], k=2)
    assert len(result.clusters) + len(result.unclustered) == 40
    assert result.overview["examples"].str.startswith("Sym").all()
    assert any("Nowhere" in text for text in result.notes)


def test_a_range_that_ends_too_low_is_pointed_out(study):
    assert any("still improving at 3" in text for text in run(study, k_range=(1, 3)).notes)


def test_the_estimator_explains_its_misuse(study):
    model = ReplicateMixture(2, times=study.samples["time"].tolist())
    with pytest.raises(OptionError, match="not fitted"):
        model.predict(study.expression)
    np.testing.assert_allclose(model.fit(study.expression).predict_proba(study.expression).sum(axis=1), 1)
    with pytest.raises(InputError, match="24 columns"):
        model.transform(study.expression.iloc[:, 1:])
