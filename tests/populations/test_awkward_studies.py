"""Designs and chains of commands in which a confident answer would be wrong."""

import pickle

import numpy as np
import pandas as pd
import pytest

from tests.populations.grading import grade, random_shares
from wherefrom import InputError, OptionError, assign, deconvolve
from wherefrom.simulate.testis import simulate_atlas, simulate_testis

STUDY = simulate_testis(genes=800, populations=4, samples=24, true_shares=random_shares(24, 4))
ATLAS = simulate_atlas(STUDY, cells=30, measured=0.5)
PROFILES = ATLAS.counts.T.groupby(ATLAS.labels, sort=False).mean().T * 100
CONTENTS = dict(zip(PROFILES, [1, 1, 2, 5], strict=True))


@pytest.fixture(scope="module")
def estimated():
    return deconvolve(STUDY.counts, PROFILES)


def noted(result, words):
    return any(words in note for note in result.notes)


@pytest.mark.parametrize(("donors", "populations", "seed"), [(2, 2, 0), (2, 2, 6), (3, 2, 0), (3, 3, 0), (3, 3, 4)])
def test_recounted_replicates_of_a_few_donors_are_no_evidence(donors, populations, seed):
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([3] * populations, donors)
    study = simulate_testis(
        genes=800, populations=populations, samples=donors, true_shares=shares, modules=30, seed=seed
    )
    counts = pd.DataFrame(rng.poisson(study.counts.to_numpy().repeat(4, axis=1)), study.counts.index).add_prefix("s")
    cells = pd.DataFrame(rng.multinomial(400, shares.repeat(4, axis=0)), counts.columns, study.cells.columns)
    result = assign(counts, cells)
    # One shuffling test in twenty passes by chance, and the fit must then find next to nothing.
    assert result.summary["genes_called"] <= 8
    assert noted(result, f"{donors} tight clusters")


def test_two_strong_hidden_batches_still_give_calls():
    study = simulate_testis(genes=800, populations=3, samples=24, true_shares=random_shares(24, 3), batch_effect=2)
    result = assign(study.counts, study.cells)
    assert noted(result, "2 tight clusters")
    assert result.summary["genes_called"] > 50
    assert grade(result.genes, study.pure)[0] < 0.1


def test_cannot_tell_says_what_would_help():
    assert "mixed up" in assign(STUDY.counts, STUDY.cells.set_axis(np.roll(STUDY.cells.index, 7))).answer
    steady = np.random.default_rng(0).dirichlet([3000] * 3, 12)
    study = simulate_testis(genes=400, populations=3, samples=12, true_shares=steady)
    assert "vary too little for 12 samples: Spermatogonia (about" in assign(study.counts, study.true_shares).answer


def test_gaps_do_not_flatten_the_profiles():
    gappy = STUDY.tpm.mask(np.random.default_rng(0).random(STUDY.tpm.shape) < 0.3)
    whole, partial = (
        assign(table, STUDY.cells).profiles.groupby("gene")["expression"].max() for table in (STUDY.tpm, gappy)
    )
    assert (partial / whole)[STUDY.pure.max(axis=1) > 3].median() == pytest.approx(1, abs=0.07)


def test_a_few_genes_call_no_sample_noisy():
    result = assign(STUDY.tpm.loc[STUDY.pure.std(axis=1).nlargest(2).index], STUDY.cells, scale="linear")
    assert "noisy expression" not in set(result.samples["problem"])


def test_samples_of_unknown_donors_are_not_one_donor():
    sheet = pd.DataFrame(
        {"donor": ["a", "a", "-", "-", "unknown", "unknown", *"bcdefghijklmnopqrs"]}, STUDY.cells.index
    )
    assert assign(STUDY.counts, STUDY.cells, samples=sheet).summary["independent_samples"] == 23


def test_a_confounded_batch_is_refused_with_the_way_out():
    study = simulate_testis(genes=200, populations=2, samples=12, true_shares=np.repeat([[0.7, 0.3], [0.3, 0.7]], 6, 0))
    sheet = study.samples.assign(batch=np.repeat(["a", "b"], 6))
    with pytest.raises(InputError, match="--covariates none"):
        assign(study.counts, study.true_shares, samples=sheet)


@pytest.mark.parametrize("options", [{"min_fold": np.inf}, {"fdr": np.nan}, {"fpr": np.nan}, {"subject": "donor"}])
def test_unusable_options_are_refused(options):
    with pytest.raises(OptionError):
        assign(STUDY.counts, STUDY.cells, **options)


def test_estimated_shares_stay_estimates_as_a_bare_table(estimated):
    bare = assign(STUDY.counts, pickle.loads(pickle.dumps(estimated)).composition)
    assert not bare.genes.loc[estimated.markers.index, "called"].any()
    assert not bare.summary["shares_refitted"]
    assert f"estimated from {len(estimated.markers)} of the genes" in bare.answer
    assert "no check of either" in bare._repr_html_()


def test_estimated_shares_are_not_refitted_under_other_gene_ids(estimated):
    result = assign(STUDY.counts.rename(index="x{}".format), estimated)
    assert not result.summary["shares_refitted"]
    assert noted(result, "circular")


def test_pmca_warns_of_estimated_shares(estimated):
    assert noted(assign(STUDY.counts, estimated, method="pmca", permutations=50), "by construction")


def test_shares_of_rna_stay_so_along_a_chain(estimated, tmp_path):
    assigned = assign(STUDY.counts, estimated)
    for reference in (assigned, assigned.write(tmp_path / "assigned", report=False)):
        assert deconvolve(STUDY.counts, reference).summary["shares_of"] == "RNA"


def test_rna_content_is_never_applied_twice(estimated):
    with pytest.raises(OptionError, match="RNA already"):
        assign(STUDY.counts, estimated, rna_content=CONTENTS)
    with pytest.raises(OptionError, match="cells already"):
        deconvolve(STUDY.counts, assign(STUDY.counts, STUDY.cells), rna_content=CONTENTS)


def test_a_sample_that_is_mostly_gaps_leaves_the_others_alone(estimated):
    gappy = STUDY.tpm.copy()
    gappy.iloc[40:, 0] = np.nan
    result = deconvolve(gappy, PROFILES)
    assert (result.composition - estimated.composition).iloc[1:].abs().max(axis=None) < 0.02
    assert not result.samples["fits_badly"].iloc[1:].any()


def test_a_population_counted_as_zero_is_calibrated():
    shares = np.column_stack([random_shares(12, 3), np.zeros(12)])
    study = simulate_testis(genes=800, populations=4, samples=12, true_shares=shares)
    atlas = simulate_atlas(study, cells=30)
    result = deconvolve(study.counts, atlas.counts, labels=atlas.labels, counted=study.cells.iloc[:4])
    assert result.counted.query("population == 'Zygotene'")["counted"].tolist() == [0] * 4
    assert not noted(result, "not calibrated")


def test_a_population_with_no_markers_is_named(estimated):
    others = estimated.markers.query("population != 'Spermatogonia'").groupby("population").head(15).index
    assert noted(deconvolve(STUDY.counts.loc[others], PROFILES), "shared genes mark Spermatogonia")


def test_the_order_of_equally_good_markers_changes_nothing():
    high = STUDY.pure[STUDY.pure.max(axis=1) > 1] > 1
    signature = (100 * high + 10).astype(float)
    forward, backward = (deconvolve(STUDY.counts.iloc[::step], signature).composition for step in (1, -1))
    assert np.allclose(forward, backward, atol=1e-6)


def test_neither_the_order_nor_the_unit_of_the_fractions_changes_a_call():
    study = simulate_testis(genes=800, populations=4, samples=30, true_shares=random_shares(30, 4), modules=80)
    fractions = 0.93 * study.true_shares
    first, second = (assign(study.counts, table).genes for table in (fractions, 100 * fractions.iloc[:, ::-1]))
    assert first["error"].sort_index().equals(second["error"].sort_index())
