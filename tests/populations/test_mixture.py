"""The default method on simulated studies with planted truth, and on real mixtures."""

import numpy as np
import pandas as pd
import pytest

from tests.populations.grading import grade, random_shares, read
from wherefrom import InputError, assign
from wherefrom.simulate.testis import grade_calls, simulate_testis


def study(populations=4, samples=24, genes=1200, **options):
    options.setdefault("true_shares", random_shares(samples, populations))
    return simulate_testis(genes=genes, populations=populations, samples=samples, **options)


@pytest.mark.parametrize(
    ("options", "least_found"),
    [
        ({}, 0.9),
        ({"populations": 2, "samples": 10}, 0.75),
        ({"populations": 6, "samples": 30, "true_shares": None}, 0.7),
        ({"populations": 10, "samples": 40}, 0.75),
        ({"cells": 80}, 0.8),
        ({"reads_per_gene": 8}, 0.35),
        ({"rna_content": np.array([1, 1, 2, 5])}, 0.75),
        ({"batch_effect": 0.4}, 0.75),
        ({"modules": 60}, 0.3),
        ({"populations": 2, "samples": 10, "genes": 6000, "reads_per_gene": 10}, 0.4),
    ],
    ids=["plain", "two", "maturing", "ten", "few cells", "few reads", "unequal RNA", "hidden batch", "donors", "faint"],
)
def test_calls_keep_their_error_rate_and_find_the_markers(options, least_found):
    simulated = study(**options)
    wrong, found = grade(assign(simulated.counts, simulated.cells).genes, simulated.pure)
    assert wrong <= 0.07
    assert found >= least_found


def test_with_few_samples_the_noisiest_even_genes_do_not_pass_for_markers():
    wrong = []
    for seed in range(4):
        simulated, rng = study(samples=12, seed=seed), np.random.default_rng(seed)
        noisy = simulated.tpm * np.exp(rng.normal(size=(1200, 12)) * rng.lognormal(-2, 0.7, (1200, 1)))
        wrong.append(grade(assign(noisy, simulated.cells, scale="linear").genes, simulated.pure)[0])
    assert np.mean(wrong) <= 0.035


def test_fpkm_has_no_fixed_total_and_still_does_not_turn_flat_genes_into_calls():
    simulated, kilobases = study(genes=3000, seed=2), np.random.default_rng(2).lognormal(0.7, 0.8, (3000, 1))
    fpkm = simulated.tpm / (simulated.tpm * kilobases).sum() * 1e6
    wrong, found = grade(assign(fpkm, simulated.cells, scale="linear").genes, simulated.pure)
    assert wrong <= 0.05
    assert found >= 0.85


def test_a_table_of_markers_alone_keeps_its_own_normalisation():
    simulated = study(genes=2000)
    markers = simulated.tpm[simulated.pure.std(axis=1) > 0.5]
    assert not any("Rescaled" in note for note in assign(markers, simulated.cells, scale="linear").notes)


def test_the_largest_population_need_not_be_counted():
    simulated = simulate_testis(genes=2000)
    first = simulated.cells.columns[0]
    result = assign(simulated.counts, simulated.cells.drop(columns=first))
    wrong, found = grade(result.genes, simulated.pure.drop(columns=first))
    assert wrong <= 0.07
    assert found >= 0.5


def test_a_total_that_varies_for_technical_reasons_changes_little():
    simulated = study()
    measured = simulated.cells / 400 * np.random.default_rng(1).uniform(0.5, 0.9, (24, 1))
    result = assign(simulated.counts, measured)
    wrong, found = grade(result.genes, simulated.pure)
    assert list(result.populations.index) == list(simulated.cells)
    assert wrong <= 0.07
    assert found >= 0.8


def test_unrelated_counts_seldom_give_any_call_although_genes_move_together():
    simulated = study(genes=600, samples=16, modules=20)
    results = [assign(simulated.counts, simulated.cells * 0 + random_shares(16, 4, seed)) for seed in range(1, 21)]
    assert sum(not result.summary["cannot_tell"] for result in results) <= 3
    assert all(result.calls.empty for result in results if result.summary["cannot_tell"])


@pytest.mark.parametrize("kind", ["copy", "replicate", "recounted", "donor"])
def test_a_donor_counts_once(kind):
    simulated, rng = study(genes=600, samples=12, modules=60), np.random.default_rng(0)
    scatter = {"copy": 0, "donor": 0.8}.get(kind, 0.05)
    again = (simulated.tpm * rng.lognormal(0, scatter, simulated.tpm.shape)).add_suffix("b")
    recounted = simulated.cells + (kind in ("recounted", "donor")) * rng.integers(1, 9, simulated.cells.shape)
    cells = pd.concat([simulated.cells, recounted.rename(index=lambda name: f"{name}b")])
    sheet = pd.DataFrame({"donor": cells.index.str[:7]}, cells.index) if kind == "donor" else None
    assert assign(simulated.tpm.join(again), cells, samples=sheet).summary["independent_samples"] == 12


def test_too_few_donors_are_refused():
    simulated = study(genes=300)
    sheet = pd.DataFrame({"patient": np.resize(["a", "b", "c"], 24)}, simulated.cells.index)
    with pytest.raises(InputError, match="3 distinct donors cannot resolve 4"):
        assign(simulated.counts, simulated.cells, samples=sheet)
    assert assign(simulated.counts, simulated.cells, samples=sheet, subject="none").summary["genes_called"]


def test_replicates_of_a_few_mixtures_made_in_a_lab_each_count():
    shares = np.repeat(random_shares(4, 3, seed=3), 3, axis=0)
    simulated = study(populations=3, samples=12, true_shares=shares, modules=0)
    result = assign(simulated.counts, simulated.true_shares)
    assert result.summary["independent_samples"] == 12
    assert grade(result.genes, simulated.pure)[0] <= 0.07


@pytest.mark.parametrize("options", [{}, {"batch_effect": 0.3}, {"reads_per_gene": 5}])
def test_null_data_gives_no_calls(options):
    simulated = study(markers=0, **options)
    result = assign(simulated.counts, simulated.cells)
    assert result.calls.empty
    assert result.answer.startswith("These data cannot tell")


def test_heavy_tails_give_no_calls_on_null_data():
    simulated = study(markers=0)
    noise = 0.15 * np.random.default_rng(1).standard_t(3, simulated.tpm.shape)
    assert assign(np.log2(simulated.tpm + 1) + noise, simulated.cells, scale="log2").calls.empty


def test_a_fixed_total_does_not_turn_flat_genes_into_calls():
    simulated = study()
    simulated.counts.iloc[0] = (simulated.counts.sum() * 3 * simulated.true_shares.iloc[:, 0]).round()
    result = assign(simulated.counts / simulated.counts.sum() * 1e6, simulated.cells)
    assert grade(result.genes, simulated.pure.iloc[1:])[0] <= 0.07


def test_intervals_cover_the_true_levels():
    simulated = study()
    profiles = assign(simulated.counts, simulated.cells).profiles.set_index(["gene", "population"])
    truth = np.exp2(simulated.pure).mul(simulated.baseline, axis=0).stack().reindex(profiles.index)
    truth *= (profiles["expression"] / truth).median()
    marker = (simulated.pure != 0).stack().reindex(profiles.index)
    assert truth.between(profiles["lower"], profiles["upper"])[marker].mean() > 0.9


def test_rna_content_is_estimated_or_taken_as_given():
    content = np.array([1.0, 1, 2, 5])
    simulated = study(rna_content=content, modules=0)
    relative = content / np.exp(np.log(content).mean())
    estimated = assign(simulated.counts, simulated.cells).populations["rna_per_cell"]
    np.testing.assert_allclose(estimated, relative, rtol=0.25)
    given = assign(simulated.counts, simulated.cells, rna_content=dict(zip(simulated.cells, content, strict=True)))
    np.testing.assert_allclose(given.populations["rna_per_cell"], relative, rtol=1e-3)


def test_a_known_batch_that_tracks_a_population_is_allowed_for():
    simulated = study()
    batch = simulated.true_shares.iloc[:, 0] > simulated.true_shares.iloc[:, 0].median()
    shifted = simulated.tpm * np.exp2(np.random.default_rng(2).normal(0, 0.5, (1200, 1)) * batch.to_numpy())
    sheet = pd.DataFrame({"Batch": batch + 1})
    result = assign(shifted / shifted.sum() * 1e6, simulated.cells, samples=sheet)
    assert result.summary["covariates"] == ["Batch=2"]
    wrong, found = grade(result.genes, simulated.pure)
    assert wrong <= 0.07
    assert found >= 0.8


def test_a_confounded_covariate_is_refused():
    simulated = study(genes=100)
    sheet = (simulated.cells.iloc[:, :1] / 4).set_axis(["score"], axis=1)
    with pytest.raises(InputError, match="score is confounded"):
        assign(simulated.counts, simulated.cells, samples=sheet, covariates=["score"])


def test_collinear_populations_get_no_call_between_them():
    shares = random_shares(24, 4)
    shares[:, 1] = 0.6 * shares[:, 0]
    simulated = study(true_shares=shares / shares.sum(axis=1, keepdims=True))
    result = assign(simulated.counts, simulated.cells)
    assert grade(result.genes, simulated.pure)[0] <= 0.05
    assert list(result.populations.query("samples_needed > 24").index) == ["Spermatogonia", "Preleptotene"]
    assert any("vary too little" in note and "Preleptotene" in note for note in result.notes)


def test_a_steady_population_is_undecided_and_the_others_are_called():
    shares = np.column_stack([np.full(24, 0.1), 0.9 * random_shares(24, 3)])
    simulated = study(true_shares=shares)
    result = assign(simulated.counts, simulated.cells)
    wrong, found = grade(result.genes, simulated.pure)
    assert wrong <= 0.05
    assert found >= 0.6
    assert result.populations["undecided"].idxmax() == "Spermatogonia"


def test_samples_of_one_composition_give_no_call():
    simulated = study(true_shares=np.full((24, 4), 0.25))
    assert assign(simulated.counts, simulated.cells).summary["cannot_tell"]
    with pytest.raises(InputError, match="no more than counting noise"):
        assign(simulated.counts, simulated.true_shares)


def test_swapped_labels_are_named_and_do_no_harm():
    simulated = study()
    result = assign(simulated.counts, simulated.cells.rename(index={"mouse02": "mouse09", "mouse09": "mouse02"}))
    assert result.summary["discordant_samples"] == ["mouse02", "mouse09"]
    assert result.samples.loc["mouse02", "problem"] == "may be swapped with mouse09"
    assert grade(result.genes, simulated.pure)[0] <= 0.07


def test_sound_samples_are_rarely_flagged():
    studies = [study(genes=400, seed=seed) for seed in range(12)]
    results = [assign(each.counts, each.cells, method="pmca", permutations=1) for each in studies]
    assert sum((result.samples["problem"] != "").sum() for result in results) <= 1


def test_neither_threads_nor_order_change_the_answer():
    simulated = study(populations=8, samples=30, genes=500)
    one = assign(simulated.counts, simulated.cells, threads=1)
    pd.testing.assert_frame_equal(
        one.genes, assign(simulated.counts, simulated.cells, threads=3).genes, check_exact=True
    )
    turned = assign(simulated.counts.iloc[::-1, ::-1], simulated.cells.iloc[::-1, ::-1], seed=5)
    for side in ("high", "low"):
        ours, theirs = (result.genes[side].str.split("; ").map(set).sort_index() for result in (one, turned))
        assert (ours == theirs).all()


@pytest.mark.parametrize("genes", [2, 12, 60])
def test_a_small_panel_works(genes):
    simulated = study(genes=genes, markers=1, populations=3)
    levels = np.exp2(simulated.pure) @ simulated.true_shares.T * 200
    noisy = levels * np.random.default_rng(0).lognormal(0, 0.1, levels.shape)
    wrong, found = grade(assign(noisy, simulated.cells, scale="linear").genes, simulated.pure)
    assert wrong <= 0.1
    assert found >= 0.8


def test_real_donors_against_sorted_cells(shared_data):
    folder = shared_data / "cohorts/sdy420"
    genes = assign(folder / "expression.tsv.gz", folder / "proportions.tsv.gz").genes
    assert list(genes.loc[["CD79A", "CD14", "KLRF1"], "high"]) == ["B", "Mono", "NK"]
    pure = np.log2(read(shared_data / "cohorts/references/linsley_healthy_means.tsv.gz") + 1)
    graded = grade_calls(genes, pure.loc[pure.max(axis=1) > 4, ["B", "CD4T", "CD8T", "NK", "Mono"]])
    assert graded["right"][graded["called"]].mean() > 0.85


def test_real_rat_tissue_mixtures(shared_data):
    folder = shared_data / "expression/gse19830_rat_tissues"
    result = assign(folder / "expression.tsv.gz", folder / "proportions.tsv.gz")
    pure = np.exp2(read(folder / "pure_expression.tsv.gz")).T.groupby(read(folder / "samples.tsv.gz")["group"]).mean().T
    wrong, found = grade(result.genes, np.log2(pure))
    assert wrong <= 0.05
    assert found >= 0.95
