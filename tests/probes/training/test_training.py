import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import wherefrom
from wherefrom.api.models import load_model
from wherefrom.core.sequences import decode
from wherefrom.formats.tables.hybridisations import read_intensities
from wherefrom.probes.model import thermodynamics
from wherefrom.probes.model.duplexes import Duplexes, parse_duplexes
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import UNITS, assemble
from wherefrom.probes.training import extended, threshold
from wherefrom.probes.training.extended import fit_extended
from wherefrom.probes.training.lasso_kernels import descend
from wherefrom.probes.training.measurements import group_means, measurements
from wherefrom.probes.training.published import fit_published
from wherefrom.probes.training.validation import assign_folds, validate
from wherefrom.simulate.training import BACKGROUND, BACKGROUND_SD, simulate_training


def as_measurements(table):
    return measurements(table, table.filter(like="array").to_numpy())


def losses(model, pairs):
    duplexes = parse_duplexes(pairs["probe"].tolist(), pairs["target"].tolist())
    return -np.log(np.divide(*model.affinity_and_perfect(duplexes)))


def perfect_table(probesets, probes, signal, seed=0):
    """Perfect matches on three arrays, each as bright as `signal(sequence)` says."""
    rng = np.random.default_rng(seed)
    sequences = [decode(row) for row in rng.integers(4, size=(probesets * probes, 25), dtype=np.uint8)]
    levels = np.repeat(rng.lognormal(6, 0.4, (probesets, 3)), probes, axis=0)
    values = levels * np.array([signal(sequence) for sequence in sequences])[:, None]
    table = pd.DataFrame({"probeset": np.repeat(np.arange(probesets), probes), "probe": sequences, "target": sequences})
    return table.join(pd.DataFrame(values * rng.lognormal(0, 0.05, values.shape)).add_prefix("array"))


@pytest.fixture(scope="module")
def study():
    return simulate_training(probesets=3, probes=8, arrays=3)


@pytest.fixture(scope="module")
def trained(study):
    return wherefrom.train(study.table, controls="contr*", chemistry="dna")


@pytest.fixture(scope="module")
def unseen(study):
    pairs = simulate_training(probesets=1, probes=10, seed=1).table.query("probeset != 'control'")
    return pairs.assign(loss=list(map(study.platform.loss, pairs["probe"], pairs["target"])))


def test_planted_mismatch_and_gap_effects_are_recovered_in_new_probes(trained, unseen):
    pairs = unseen.assign(found=losses(trained.model, unseen))
    in_probe, in_target = (pairs[column].str.contains("-") for column in ("probe", "target"))
    mismatched = pairs[~in_probe & ~in_target]
    assert mismatched["loss"].corr(mismatched["found"]) > 0.95
    assert mismatched["loss"].corr(pd.Series(losses(load_model(), mismatched), mismatched.index)) < 0.7
    for kind in (mismatched, pairs[in_probe], pairs[in_target]):
        assert kind["found"].mean() == pytest.approx(kind["loss"].mean(), rel=0.2)


def test_the_result_keeps_the_papers_constraint_and_validation(trained, study):
    assert np.mean(trained.theta.to_numpy() ** 2) == pytest.approx(1, rel=1e-4)
    assert list(trained.theta.index) == ["gene1", "gene2", "gene3"]
    scores = trained.validation.set_index("model")["r2_within"]
    assert set(scores.index) == {"extended", "published", "mei", "zhang"} and scores.idxmax() == "extended"
    assert trained.model.chemistry == "DNA"
    assert trained.summary["background"]["array1"] == pytest.approx(BACKGROUND + 2 * BACKGROUND_SD, rel=0.1)


def test_a_platform_with_no_probe_under_background_gets_a_lower_threshold(trained, study):
    probes = study.table.query("probeset != 'control'")
    assert trained.summary["threshold_basis"] == "extrapolated"
    assert wherefrom.affinity(probes, model=trained).affinity["stable"].all()


def test_the_written_model_is_the_trained_one(trained, tmp_path):
    folder = trained.write(tmp_path / "out")
    assert load_model(folder).fingerprint == trained.model.fingerprint
    assert "Mismatches and gaps" in (folder / "report.html").read_text()
    assert (trained.effects["basis"] == "measured").mean() > 0.9


def test_the_extended_gradient_and_tables_agree_with_its_loss(study):
    data = as_measurements(study.table.iloc[:1500:3])
    problem = extended._Problem(data, "RNA")
    rng = np.random.default_rng(0)
    point, direction = problem.start(0) + 0.1 * rng.normal(size=(2, len(problem.start(0))))
    loss, gradient = problem.loss(point)
    slope = (problem.loss(point + 1e-3 * direction)[0] - problem.loss(point - 1e-3 * direction)[0]) / 2e-3
    assert gradient @ direction == pytest.approx(slope, rel=1e-2)

    point[-UNITS * 2 + 1 :: 2] /= 5  # little tolerance, so that no edit falls to its least cost
    errors = np.log(HybridisationModel(problem.weights(point), 0, "RNA", "").affinity(data.duplexes)) - data.logs
    loss = 2 * problem.loss(point)[0] - point @ point
    assert problem.decorrelate(errors) @ errors == pytest.approx(loss, rel=1e-2)


def test_the_published_form_finds_a_pentamer_in_its_region():
    def signal(probe):
        return 1 + 2 * sum(probe[start : start + 5] == "ACGTC" for start in range(7))

    data = as_measurements(perfect_table(100, 30, signal))
    weights, _, lasso = fit_published(data, "RNA", assign_folds(data, 0))
    probes = ["A" * start + "ACGTC" + "A" * (20 - start) for start in (3, 10)] + ["A" * 25]
    early, late, without = HybridisationModel(weights, 0, "RNA", "").affinity(parse_duplexes(probes, probes))
    assert (early / without, late / without) == pytest.approx((3, 1), rel=0.15)
    assert lasso["selected"][lasso["error"].idxmin()] < 100


def test_the_published_form_learns_mismatched_and_gapped_pentamers():
    rng, rows = np.random.default_rng(0), []
    for number in range(600):
        left, right = (decode(row) for row in rng.integers(4, size=(2, 8), dtype=np.uint8))
        probe = f"{left}CATGACTGC{right}"
        for middle, kept in (("A", 1), ("C", 0.15), ("G", 0.85), ("-", 0.6)):
            rows.append(
                (number // 20, probe, f"{probe[:12]}{middle}{probe[13:]}", kept, 1000 * kept * rng.normal(1, 0.05))
            )
    table = pd.DataFrame(rows, columns=["probeset", "probe", "target", "kept", "array"])
    data = as_measurements(table)
    model = HybridisationModel(fit_published(data, "RNA", assign_folds(data, 0))[0], 0, "RNA", "")
    np.testing.assert_allclose(np.exp(-losses(model, table[:40])), table["kept"][:40], atol=0.04)


@pytest.mark.parametrize("method", ["extended", "published"])
def test_unseen_edits_keep_the_prior_and_noise_is_not_explained(method, unseen):
    rng = np.random.default_rng(3)
    result = wherefrom.train(perfect_table(3, 100, lambda _: rng.lognormal(0, 0.3)), method=method)
    assert result.model.form == method
    assert result.validation["r2_within"].max() < 0.03
    assert any("explains only" in caution for caution in result.cautions)
    assert set(result.effects["basis"]) == {"inferred"}
    assert result.effects.query("position == 13")["kept"].between(0.2, 0.8).all()
    assert np.mean(losses(result.model, unseen[unseen["loss"] > 0]) > 0.02) > 0.98


def test_probesets_that_repeat_each_other_are_never_split_between_training_and_test():
    table = perfect_table(30, 6, len)
    folds = assign_folds(as_measurements(pd.concat([table, table.assign(probeset=table["probeset"] + 30)])), 0)
    assert (folds[:180] == folds[180:]).all() and set(folds) == set(range(9))


def test_validation_is_one_for_the_truth():
    data = as_measurements(perfect_table(20, 12, lambda probe: 1.2 ** probe.count("C")))
    assert validate(data, np.exp(data.logs), 0).r2_log > 0.97
    assert validate(data, np.exp(-data.logs), 0).r2_within == 0


def test_coordinate_descent_meets_the_lasso_optimality_conditions():
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(200, 40)) * (rng.random((200, 40)) < 0.3)
    response, weights, penalties = dense[:, :5].sum(axis=1) + rng.normal(size=200), rng.random(200), np.full(40, 4.0)
    matrix, coefficients = sparse.csc_array(dense), np.zeros(40)
    indices = matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32)
    descend(*indices, matrix.data, penalties, 1e-14, coefficients, np.column_stack([weights, response]))
    pull, chosen = dense.T @ (weights * (response - dense @ coefficients)), coefficients != 0
    assert 5 <= chosen.sum() < 40 and (np.abs(pull[~chosen]) <= 4).all()
    np.testing.assert_allclose(pull[chosen], 4 * np.sign(coefficients[chosen]), atol=1e-5)


def test_a_model_that_saw_no_gap_ranks_gaps_as_the_prior_does():
    data = as_measurements(perfect_table(20, 10, lambda probe: 1.4 ** (probe.count("C") - 6)))
    rng = np.random.default_rng(0)
    probes, count = rng.integers(4**25, size=200, dtype=np.uint64), 200
    gapped = Duplexes.of_length(probes, probes, 25, rng.integers(5, 20, count), rng.integers(5, size=count))
    prior = replace(load_model(), weights=0.2 * assemble(edits=-thermodynamics.edit_costs("RNA")))
    for model in (load_model(), replace(prior, weights=fit_extended(data, "RNA", 0))):
        ours, theirs = (np.log(np.divide(*m.affinity_and_perfect(gapped))) for m in (model, prior))
        assert np.corrcoef(ours, theirs)[0, 1] > 0.999


def test_both_uses_of_train_give_one_type_of_result(trained):
    probes = wherefrom.train(
        pd.DataFrame({"probeset": ["a"], "sequence": ["ACGTCAGTGCATCGATGCTAGCTGA"]}), degenerate=True
    )
    assert type(probes) is type(trained)
    assert list(probes.tables()) == ["training_probes"] and trained.training_probes is None
    with pytest.raises(wherefrom.InputError, match="no model yet"):
        load_model(probes)


def test_nine_in_ten_probes_below_the_threshold_are_under_background():
    data = as_measurements(perfect_table(100, 20, lambda probe: 1.4 ** (probe.count("C") - 6)))
    affinities = np.exp(data.logs + np.random.default_rng(0).normal(0, 0.4, len(data)))
    affinities /= np.exp(group_means(data.logs, data.probesets))[data.probesets]
    background = np.full(3, 250.0)
    level = threshold.hybridisation_threshold(threshold.background_curve(data, affinities, background))
    counted = data.expressed(background)[data.probesets]

    def under(limit):
        return (data.intensities < 250)[counted & (affinities < limit)[:, None]].mean()

    assert 0.9 <= under(level) < 0.92 and under(level * 1.2) < 0.9


def test_threads_and_scale_do_not_change_the_model(command, tmp_path):
    table = perfect_table(3, 40, lambda probe: 1.4 ** (probe.count("C") - 6))
    table.assign(x=1, comment="fine").to_csv(tmp_path / "table.csv", index=False)
    for threads in (1, 2):
        options = ["--threads", threads, "--background", 250, "--no-report", "-o", tmp_path / str(threads)]
        assert command("train", tmp_path / "table.csv", *options).exit_code == 0
    assert load_model(tmp_path / "1").fingerprint == load_model(tmp_path / "2").fingerprint
    summary = json.loads((tmp_path / "1/run.json").read_text())["summary"]
    assert summary["arrays"] == 3 and set(summary["background"].values()) == {250}
    logged = table.assign(**np.log2(table.filter(like="array")))
    np.testing.assert_allclose(read_intensities(logged, None)[1], table.filter(like="array"))


@given(
    st.lists(st.floats(-50, 65535).map(lambda value: round(value, 1)), min_size=4, max_size=12),
    st.sampled_from("\t,;"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_intensities_are_read_as_written(tmp_path, values, separator, ending):
    rows = [["Probe Set", "PROBE", "Target", "a 1", "gc"]] + [
        ["007", "acgu", "ACGT", f"{v}", "2"] for v in [*values, 500]
    ]
    (tmp_path / "table.txt").write_bytes(ending.join(map(separator.join, rows)).encode("utf-8-sig"))
    probes, intensities, _ = read_intensities(tmp_path / "table.txt", None)
    assert intensities.to_dict("list") == {"a 1": [*values, 500]}
    assert probes.drop_duplicates().to_numpy().tolist() == [["007", "ACGT", "ACGT"]]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda table: table.drop(columns="target"), {}, "column named target"),
        (lambda table: table.iloc[:, :3], {}, "no intensities"),
        (lambda table: table[:10], {}, "needs 3 expressed probesets"),
        (lambda table: table.assign(array0=1, array1=2, array2=3), {}, "may be logged"),
        (lambda table: table.assign(array0=100, array1=200, array2=300), {}, "same intensity"),
        (lambda table: pd.concat([table[:5].assign(probeset=name) for name in "abc"]), {}, "share their targets"),
        (lambda table: table.assign(melting=61.5), {}, "melting never exceeds 61.5"),
        (lambda table: table, {"background": 1e9}, "besides 4 probesets under background"),
        (lambda table: table, {"controls": ["trp"]}, "no probeset named trp"),
        (lambda table: table, {"controls": ["1"]}, "needs 10 control probes"),
        (lambda table: table, {"controls": ["1"], "background": 5}, "not both"),
    ],
)
def test_tables_that_cannot_train_a_model_are_refused(change, options, cause):
    with pytest.raises(ValueError, match=cause):
        wherefrom.train(change(perfect_table(4, 5, len)), **options)


def test_a_column_out_of_step_with_the_arrays_is_refused():
    table = perfect_table(20, 12, lambda probe: 1.4 ** (probe.count("C") - 6))
    with pytest.raises(wherefrom.InputError, match="probes of sorted do not rise and fall"):
        wherefrom.train(table.assign(sorted=np.sort(table["array0"])))


def test_probesets_named_by_numbers_stay_apart(tmp_path):
    table = perfect_table(2, 2, len).assign(probeset=["1.1", "1.1", "1.10", "007"])
    table.iloc[:, ::-1].to_csv(tmp_path / "table.csv", index=False)
    assert read_intensities(tmp_path / "table.csv", None)[0]["probeset"].tolist() == table["probeset"].tolist()


def test_points_that_may_mark_thousands_are_refused(tmp_path):
    values = ["850", "920", *(f"{thousands}.234" for thousands in range(1, 9))]
    perfect_table(2, 5, len).iloc[:, :3].assign(array=values).to_csv(tmp_path / "table.tsv", sep="\t", index=False)
    with pytest.raises(wherefrom.InputError, match="thousands"):
        read_intensities(tmp_path / "table.tsv", None)


def test_the_scores_of_affinity_are_not_arrays():
    scored = wherefrom.affinity(perfect_table(4, 5, len)).affinity
    assert list(read_intensities(scored.assign(Tm=60), None)[1]) == ["array0", "array1", "array2"]


def test_degenerate_probes_follow_the_paper(command, tmp_path):
    parent = "GGTGCCTCAGGAAGGAAGTGACCAT"
    (tmp_path / "probes.fa").write_text(f">CD59\n{parent}\n>CD59\n{parent[::-1]}\n")
    assert command("train", tmp_path / "probes.fa", "--degenerate", "-o", tmp_path / "out").exit_code == 0
    probes = pd.read_csv(tmp_path / "out/training_probes.tsv", sep="\t")
    assert len(probes) == probes["sequence"].nunique() == probes["name"].nunique() == 2 * 186
    assert (probes["probe"].str.replace("-", "") == probes["sequence"]).all()
    assert all(target in parent for target in probes["target"][:186].str.replace("-", ""))
    edits = wherefrom.affinity(probes).affinity.groupby("kind")[["mismatches", "gaps"]].agg(set).agg(tuple, axis=1)
    assert edits["double mismatch"] == ({2}, {0}) and edits["deletion"] == edits["insertion"] == ({0}, {1})
    assert (probes["kind"] == "mismatch").sum() == 2 * 75
