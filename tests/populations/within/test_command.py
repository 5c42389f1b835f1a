"""`compare --composition` on simulated blood, as users call it."""

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom.simulate.annotation import simulate_annotation
from wherefrom.simulate.comparisons import simulate_blood

CONTRAST = ("group", "patient", "control")
REGULATED = ["regulation", "both"]


@pytest.fixture(scope="module")
def blood():
    return simulate_blood(genes=800, samples=48, changed=0.1, seed=1)


@pytest.fixture(scope="module")
def result(blood):
    return compared(blood, design="~ batch + group")


def compared(study, *, counts=None, samples=None, cells=None, **options):
    given = zip((counts, samples, cells), (study.counts, study.samples, study.cells), strict=True)
    counts, samples, cells = (default if table is None else table for table, default in given)
    options = options if {"term", "contrast"} & set(options) else options | {"contrast": CONTRAST}
    return wherefrom.compare(counts, samples, composition=cells, threads=options.pop("threads", 1), **options)


def placed(within, study):
    """The calls that name a population, with their true folds."""
    calls = within[within["called"] & (within["population"] != "unclear")]
    return calls.assign(true=[study.log2_fold.at[pair] for pair in calls["population"].items()])


def assert_recovers(within, study, share):
    calls = placed(within, study)
    right = calls["log2_fold"] * calls["true"] > 0
    assert right.mean() >= 0.93
    assert calls.index[right].nunique() >= share * study.log2_fold.any(axis=1).sum()


def test_changes_are_placed_and_their_intervals_cover(blood, result):
    assert_recovers(result.within, blood, 0.65)
    calls = placed(result.within, blood)
    assert calls["true"].between(calls["lower"], calls["upper"]).mean() >= 0.88
    assert (calls["q"] <= 0.05).all()


def test_causes_are_right(blood, result):
    genes = result.differential
    changed = blood.log2_fold.any(axis=1)[genes.index]
    assert changed[genes["cause"].isin(REGULATED)].mean() >= 0.95
    assert changed[genes["cause"] == "composition"].mean() <= 0.05
    assert (genes["cause"] == "composition").sum() > 50
    assert (genes["cause"][genes["called"]] != "").all()
    assert result.shares.loc["Neutrophils", "called"]


def test_a_gene_with_no_population_says_so(result):
    genes, within = result.differential, result.within
    unplaced = within.index[within["population"] == "unclear"]
    assert len(unplaced)
    assert set(unplaced) == set(genes.index[genes["population"] == "unclear"])
    assert set(within.index[within["called"]]) == set(genes.index[genes["cause"].isin(REGULATED)])


def test_the_tissues_own_tests_do_not_change(blood, result):
    plain = wherefrom.compare(blood.counts, blood.samples, design="~ batch + group", contrast=CONTRAST)
    pd.testing.assert_frame_equal(result.differential[plain.differential.columns], plain.differential)
    assert plain.within is None


def test_threads_and_the_order_of_populations_change_nothing(blood, result):
    other = compared(blood, cells=blood.cells.iloc[::-1, ::-1], design="~ batch + group", threads=2)
    pd.testing.assert_frame_equal(other.within, result.within)


@pytest.mark.parametrize("cells", [1000, 50])
def test_a_shift_in_composition_alone_gives_no_regulation(cells):
    runs = [compared(simulate_blood(genes=800, changed=0, cells=cells, seed=seed)) for seed in range(3)]
    assert sum(run.differential["called"].sum() for run in runs) > 200
    assert sum(run.within["called"].sum() for run in runs) <= 1


def test_real_donors_split_at_random_give_no_regulation(shared_data):
    folder, rng = shared_data / "cohorts/gse130824", np.random.default_rng(0)
    values, cells = (pd.read_csv(folder / f"{n}.tsv.gz", sep="\t", index_col=0) for n in ("expression", "proportions"))
    sheet = pd.DataFrame({"group": rng.permutation(np.resize(["A", "B"], len(cells)))}, cells.index)
    assert wherefrom.compare(values[::6], sheet, composition=cells, scale="linear").within["called"].sum() <= 1


def test_log_values_with_gaps(blood):
    logs = np.log2((blood.counts + 1) / blood.counts.sum() * 1e6)
    logs = logs.mask(np.random.default_rng(0).random(logs.shape) < 0.04)
    logs.iloc[0, ::2], logs.iloc[0, 24:] = np.nan, logs.iloc[0, 24:].mask(np.arange(24) % 2 == 0) + 3
    found = compared(blood, counts=logs, scale="log2")
    assert_recovers(found.within, blood, 0.6)
    assert list(found.differential.loc["Gene1", ["cause", "why_unclear"]]) == ["unclear", "too many missing values"]


def test_paired_samples_are_compared_within_each_donor(blood):
    donors = np.arange(48) % 24
    own = np.random.default_rng(0).lognormal(0, 0.7, (len(blood.counts), 24))[:, donors]
    sheet = blood.samples.assign(donor=[f"D{donor}" for donor in donors])
    assert_recovers(compared(blood, counts=(blood.counts * own).round(), samples=sheet).within, blood, 0.5)


def test_repeats_of_a_donor_count_once():
    study = simulate_blood(genes=600, samples=16, changed=0, seed=2)
    names = study.samples.index.repeat(3)
    repeats = names + np.tile(["a", "b", "c"], 16)
    counts = pd.DataFrame(np.random.default_rng(0).poisson(study.counts[names]), study.counts.index, repeats)
    sheet, cells = (table.loc[names].set_axis(repeats) for table in (study.samples, study.cells))
    found = compared(study, counts=counts, samples=sheet.assign(donor=names), cells=cells)
    assert not found.within["called"].any()
    assert np.allclose(found.shares["p"], compared(study).shares["p"])


def test_each_contrast_has_its_own_changes(blood, tmp_path):
    third = blood.samples["group"].mask((np.arange(48) < 24) & (np.arange(48) % 2 == 0), "sham")
    sheet = blood.samples.assign(group=third)
    found = compared(blood, samples=sheet, contrast=[CONTRAST, ("group", "sham", "control")])
    by_contrast = dict(list(found.within.groupby("contrast")))
    assert_recovers(by_contrast["patient vs control"], blood, 0.5)
    assert by_contrast["sham vs control"]["called"].sum() <= 1
    assert found.differential["cause"].isin(REGULATED).sum() >= 40
    assert "cause" in found.contrasts["sham vs control"]
    assert "(sham vs control)" in (found.write(tmp_path) / "report.html").read_text()
    levels = compared(blood, samples=sheet, term="group").shares["contrast"].unique()
    assert set(levels) == {"group patient vs control", "group sham vs control"}


def test_a_number_gives_folds_per_unit(blood):
    sheet = blood.samples.assign(dose=4.0 * (blood.samples["group"] == "patient") + np.arange(48) % 3 / 100)
    calls = placed(compared(blood, samples=sheet, term="dose").within, blood)
    assert np.median(calls["true"] / calls["log2_fold"]) == pytest.approx(4, rel=0.1)


def test_a_gene_that_is_switched_on_has_no_upper_bound(blood):
    counts = blood.counts.copy()
    counts.iloc[0] = np.where(blood.samples["group"] == "patient", counts.iloc[0] + 3000, 0)
    rows = compared(blood, counts=counts).within.loc[["Gene1"]].query("called")
    assert len(rows)
    assert np.isinf(rows["upper"]).all()
    assert (rows["log2_fold"] > 3).all()
    assert (rows["lower"] > 0).all()


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"neutrophilia": 12}, "separates the groups completely"), ({"samples": 6, "neutrophilia": 1}, "too few")],
)
def test_what_cannot_be_told_is_unclear_with_the_reason(options, reason):
    found = compared(simulate_blood(genes=400, **options))
    called = found.differential.query("called")
    assert set(called["cause"]) == {"unclear"}
    assert called["why_unclear"].str.contains(reason).all()
    assert reason in found.cautions[0]
    assert not found.within["called"].any()


def test_unrelated_counts_place_nothing(blood):
    found = compared(blood, cells=blood.cells.set_axis(np.random.default_rng(0).permutation(blood.cells.index)))
    assert placed(found.within, blood).empty
    assert "shuffled" in found.cautions[0]


def test_estimated_shares_do_not_judge_their_own_markers():
    study = simulate_blood(genes=2500, samples=48, seed=3)
    estimated = wherefrom.deconvolve(study.counts, study.pure)
    found = compared(study, cells=estimated)
    markers = found.differential.index.intersection(estimated.markers.reset_index()["gene"])
    assert set(found.differential.loc[markers, "cause"]) == {"", "unclear"}
    assert not found.within.loc[markers, "called"].any()
    assert_recovers(found.within, study, 0.45 * (1 - len(markers) / len(study.counts)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"design": "~ batch * group", "term": "batch:group"}, "--term group --within batch"),
        ({"design": "~ poly(age, 2)", "term": "age"}, "gives age a curve"),
    ],
)
def test_a_test_without_two_sides_is_refused(blood, options, message):
    with pytest.raises(wherefrom.OptionError, match=message):
        compared(blood, samples=blood.samples.assign(age=np.arange(48) * 1.5), **options)


def test_the_folder_feeds_enrich_and_regulators(blood, command, tmp_path):
    counts, samples, cells = blood.write(tmp_path)
    merge = ["--merge", "Lymphocytes=T cells,B cells"]
    done = command("compare", counts, samples, "--composition", cells, *merge, "-o", tmp_path / "out", "--no-report")
    assert done.exit_code == 0, done.output
    assert "Lymphocytes" in done.stdout
    induced = {"Neutrophils": blood.log2_fold.index[blood.log2_fold["Neutrophils"] > 0]}
    files = simulate_annotation(blood.counts.index, induced).write(tmp_path)
    enriched = wherefrom.enrich(tmp_path / "out", ontology=files["ontology"], annotations=files["annotations"])
    network = wherefrom.regulators(tmp_path / "out", promoters=files["promoters"], motifs=files["motifs"])
    for table in (enriched.enrichment, network.motifs):
        assert "Neutrophils: up" in set(table.reset_index()["list"])


def test_the_report_opens_with_the_three_answers(result):
    page = result.page()
    titles = [section.title for section in page.sections[:3]]
    assert titles == ["Did the cells change?", "Why do genes differ?", "In which population?"]
    assert all(result.plot(name).axes for name in ("shares", "causes", "within"))


def test_a_study_in_which_nothing_differs_has_a_report(blood, tmp_path):
    twins = blood.samples.index[:24]
    counts, cells = (
        pd.concat([table.loc[twins], table.loc[twins].add_suffix("b", axis=0)])
        for table in (blood.counts.T, blood.cells)
    )
    counts = counts.T + np.random.default_rng(0).poisson(5, counts.T.shape)
    samples = pd.DataFrame({"group": np.repeat(["control", "patient"], 24)}, cells.index)
    result = compared(blood, counts=counts, samples=samples, cells=cells)
    assert (result.differential["cause"] == "").all()
    assert "Why do genes differ?" in (result.write(tmp_path / "out") / "report.html").read_text(encoding="utf-8")


def test_the_least_fold_holds_within_populations(blood, result):
    calls = compared(blood, design="~ batch + group", min_fold=3).within.query("called")
    assert 0 < len(calls) < result.within["called"].sum()
    assert (calls["log2_fold"].abs() >= np.log2(3)).all()


def test_a_programme_that_varies_between_patients_is_not_put_down_to_composition():
    study, rng = simulate_blood(genes=1000, changed=0, seed=4), np.random.default_rng(0)
    supply = study.pure.to_numpy()[:, None] * study.cells.to_numpy()
    supply = supply[..., 0] / supply.sum(axis=2)
    programme = np.flatnonzero(supply.mean(axis=1) > 0.3)[:80]
    strength = (study.samples["group"] == "patient").to_numpy() * rng.lognormal(0, 0.4, 40)
    counts = study.counts.astype(float)
    counts.iloc[programme] *= 1 + supply[programme] * (3 ** np.outer(rng.uniform(0.7, 1.5, 80), strength) - 1)
    found = compared(study, counts=counts.round())
    causes = found.differential["cause"].reindex(counts.index[programme])
    assert (causes == "composition").sum() <= 2
    named = placed(found.within, study)["population"]
    assert named.value_counts().idxmax() == "Neutrophils"
    assert (named != "Neutrophils").sum() <= 10


def test_a_change_in_cells_that_were_not_counted_is_not_placed():
    study, rng = simulate_blood(genes=1000, changed=0, seed=5), np.random.default_rng(0)
    counts, patient = study.counts.copy(), (study.samples["group"] == "patient").to_numpy()
    means = np.outer(rng.lognormal(0, 1, 100), counts.median()) * 3.0 ** np.outer(rng.choice([-1, 1], 100), patient)
    counts.iloc[:100] = rng.poisson(means * rng.lognormal(0, 0.15, means.shape))
    found = compared(study, counts=counts)
    genes = found.differential.loc[counts.index[:100]]
    assert genes["cause"].isin(REGULATED).mean() > 0.9
    assert (genes["population"] == "unclear").mean() > 0.8
