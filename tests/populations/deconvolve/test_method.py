"""Accuracy, intervals, counted samples and cautions, on simulated tissue and on real mixtures."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import nnls

import wherefrom
from wherefrom import InputError
from wherefrom.populations.deconvolve import fit
from wherefrom.populations.deconvolve.pooling import PooledReads
from wherefrom.simulate.testis import simulate_atlas, simulate_testis

from .conftest import rmse


def coverage(result, truth, ends=("lower", "upper")):
    table = result.intervals.set_index(["sample", "population"])
    return truth.stack().reindex(table.index).between(table[ends[0]], table[ends[1]]).mean()


def width(result):
    return (result.intervals["upper"] - result.intervals["lower"]).mean()


def test_it_sees_through_a_platform_bias_that_misleads_least_squares(study, profiles):
    result = wherefrom.deconvolve(study.counts, profiles)
    plain = pd.DataFrame([nnls(profiles / profiles.sum(), y)[0] for _, y in study.tpm.items()])
    plain = plain.div(plain.sum(axis=1), axis=0).set_axis(study.tpm.columns).set_axis(profiles.columns, axis=1)
    assert rmse(result.composition, study.true_shares) < min(0.04, rmse(plain, study.true_shares) / 2)
    assert result.composition.corrwith(study.true_shares).min() > 0.95
    assert np.allclose(result.composition.sum(axis=1), 1)
    assert result.summary["shares_of"] == "RNA"


def test_intervals_hold_the_truth_and_sound_studies_get_no_caution():
    covered = []
    for seed in range(6):
        study = simulate_testis(genes=1200, samples=12, batch_effect=0.1, seed=seed)
        atlas = simulate_atlas(study, cells=30, seed=seed)
        result = wherefrom.deconvolve(study.counts, atlas.counts, labels=atlas.labels)
        covered.append(coverage(result, study.true_shares))
        assert "caution" not in result.answer
        ends = result.intervals[["lower", "change_lower", "share", "change_upper", "upper"]].to_numpy()
        assert (np.diff(ends) >= -1e-12).all()
    assert np.mean(covered) > 0.93


def test_one_sample_works_with_wider_intervals(study, profiles, tmp_path):
    together = wherefrom.deconvolve(study.counts, profiles).intervals.query("sample == 'mouse20'")
    alone = wherefrom.deconvolve(study.counts[["mouse20"]], profiles)
    assert rmse(alone.composition, study.true_shares.loc[["mouse20"]]) < 0.05
    assert width(alone) > (together["upper"] - together["lower"]).mean()
    assert (alone.write(tmp_path / "alone") / "report.html").is_file()


def test_an_absent_population_is_near_zero_and_its_interval_reaches_it():
    shares = np.random.default_rng(0).dirichlet([3, 3, 3, 3, 3, 1e-9], 24)
    study = simulate_testis(genes=1500, samples=24, true_shares=shares)
    atlas = simulate_atlas(study, cells=40)
    result = wherefrom.deconvolve(study.counts, atlas.counts, labels=atlas.labels)
    absent = result.intervals.query("population == 'Late pachytene'")
    assert absent["share"].max() < 0.03
    assert (absent["lower"] == 0).all()


def test_the_fit_converges_with_many_rare_populations(monkeypatch):
    shares = np.random.default_rng(0).dirichlet(np.full(15, 0.5), 40)
    study = simulate_testis(genes=3000, samples=40, populations=15, true_shares=shares)
    profiles, found = np.exp2(study.pure).mul(study.baseline, axis=0), []
    for steps in (30, 31):
        monkeypatch.setattr(fit, "_MOST_STEPS", steps)
        found.append(wherefrom.deconvolve(study.counts, profiles).composition)
    assert found[0].equals(found[1])
    assert rmse(found[0], study.true_shares) < 0.01


def test_order_depth_scale_and_gaps_do_not_matter(study, profiles):
    expected = wherefrom.deconvolve(study.counts, profiles).composition
    shuffled = wherefrom.deconvolve(study.tpm.iloc[::-1, ::-1], profiles.iloc[::-1, ::-1] * np.arange(1, 7))
    assert rmse(shuffled.composition, expected) < 1e-4
    assert rmse(wherefrom.deconvolve(np.log2(study.tpm + 1), profiles).composition, expected) < 0.002
    assert rmse(wherefrom.deconvolve(study.counts.T, profiles).composition, expected) < 1e-9
    gaps = study.tpm.mask(np.random.default_rng(0).random(study.tpm.shape) < 0.05)
    assert rmse(wherefrom.deconvolve(gaps, profiles).composition, expected) < 0.01


def test_a_signature_matrix_keeps_the_scale_of_its_columns(study):
    signature = np.exp2(study.pure).mul(study.baseline, axis=0)[np.ptp(study.pure, axis=1) > 3]
    result = wherefrom.deconvolve(study.counts, signature)
    assert any("on one scale already" in text for text in result.notes)
    assert rmse(result.composition, study.true_shares) < 0.015


def test_counts_or_rna_contents_turn_shares_of_rna_into_shares_of_cells(profiles):
    content = np.array([1, 1, 1, 1.5, 2, 4])
    study = simulate_testis(genes=1500, samples=24, rna_content=content)
    before = rmse(wherefrom.deconvolve(study.counts, profiles).composition, study.true_shares)
    given = wherefrom.deconvolve(study.counts, profiles, rna_content=dict(zip(profiles, content, strict=True)))
    assert rmse(given.composition, study.true_shares) < before / 2
    result = wherefrom.deconvolve(study.counts, profiles, counted=study.cells.iloc[3::5])
    after = rmse(result.composition, study.true_shares)
    assert after < before / 3
    assert after < result.summary["left_out_rmse"] < before
    assert result.summary["shares_of"] == given.summary["shares_of"] == "cells"
    assert coverage(result, study.true_shares) > 0.95
    assert result.plot("counted")


def test_counts_may_be_of_one_sample_and_of_some_populations(study, profiles):
    counts = study.cells.iloc[[20], :3].assign(Sertoli=40)
    result = wherefrom.deconvolve(study.counts, profiles, counted=counts)
    assert result.summary["left_out_rmse"] is None
    assert rmse(result.composition, study.true_shares) < 0.05
    assert any("no Sertoli" in text for text in result.notes)
    with pytest.raises(InputError, match="same names"):
        wherefrom.deconvolve(study.counts, profiles, counted=study.cells.set_axis(list("ABCDEF"), axis=1))


def test_a_foreign_sample_is_named_and_gets_wide_intervals(study, profiles):
    counts = study.counts.assign(mouse07=simulate_testis(genes=1500, seed=9).counts["mouse07"])
    result = wherefrom.deconvolve(counts, profiles)
    assert result.summary["badly_fitting_samples"] == ["mouse07"]
    widths = (result.intervals["upper"] - result.intervals["lower"]).groupby(result.intervals["sample"]).mean()
    assert widths.idxmax() == "mouse07"


def test_a_missing_population_is_reported_with_its_genes(study, profiles):
    result = wherefrom.deconvolve(study.counts, profiles.drop(columns="Spermatogonia"))
    assert result.summary["lacks_population"]
    named = result.unexplained.query("together").index[:10]
    assert (study.pure.loc[named, "Spermatogonia"] > 1.5).all()


def test_the_wrong_tissue_is_said_first_and_goes_no_further(study):
    other = simulate_atlas(simulate_testis(genes=1500, seed=9), cells=30)
    result = wherefrom.deconvolve(study.counts, other.counts, labels=other.labels)
    assert "another tissue" in result.answer
    assert width(result) == 1
    with pytest.raises(InputError, match="does not fit"):
        wherefrom.assign(study.counts, result)


def test_two_halves_of_one_population_are_given_as_their_sum(study, atlas):
    labels = atlas.labels.mask((atlas.labels == "Zygotene") & (np.arange(len(atlas.labels)) % 2 == 0), "Twin")
    result = wherefrom.deconvolve(study.counts, atlas.counts, labels=labels)
    assert result.summary["inseparable_populations"] == [["Twin", "Zygotene"]]
    sums = result.sums.set_index("sample")
    assert study.true_shares["Zygotene"].between(sums["lower"], sums["upper"]).mean() > 0.9
    assert (result.intervals.query("population == 'Twin'")["lower"] == 0).all()


def test_a_blend_of_two_profiles_is_given_with_them(study, profiles):
    blended = profiles.assign(Both=profiles["Leptotene"] + profiles["Late pachytene"])
    result = wherefrom.deconvolve(study.counts, blended)
    assert result.summary["inseparable_populations"] == [["Leptotene", "Late pachytene", "Both"]]
    with pytest.raises(InputError, match="hardly differ"):
        wherefrom.deconvolve(study.counts, profiles[["Zygotene"]].assign(Twin=profiles["Zygotene"] * 2))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_pooling_in_pieces_is_the_ratio_estimator(form):
    rng = np.random.default_rng(0)
    values, labels = rng.poisson(rng.gamma(1, 2, (50, 1)) * np.ones(8)).astype(float), rng.integers(-1, 3, 50)
    pool = PooledReads(labels, 8)
    for rows in (slice(0, 20), slice(20, 50)):
        for columns in (slice(0, 3), slice(3, 8)):
            pool.add(rows, columns, form(values[rows, columns]), values[rows].sum(axis=1))
    means, errors, _ = pool.profiles()
    for k in range(3):
        own = values[labels == k]
        misses = own - np.outer(own.sum(axis=1), own.sum(axis=0) / own.sum())
        assert np.allclose(means[:, k], own.mean(axis=0))
        assert np.allclose(errors[:, k], misses.std(axis=0, ddof=1) / np.sqrt(len(own)))


def test_real_mixtures_of_rat_tissues(shared_data):
    folder = shared_data / "expression/gse19830_rat_tissues"
    bulk, pure, labels = (folder / f"{name}.tsv.gz" for name in ("expression", "pure_expression", "samples"))
    result = wherefrom.deconvolve(bulk, pure, labels=labels, label_column="group")
    truth = pd.read_csv(folder / "proportions.tsv.gz", sep="\t", index_col=0)
    assert rmse(result.composition, truth) < 0.025
    assert coverage(result, truth) > 0.95
