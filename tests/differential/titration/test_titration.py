import numpy as np
import pandas as pd
import pytest
from scipy.optimize import isotonic_regression

import wherefrom
from wherefrom import InputError, OptionError
from wherefrom.differential.titration.performance import Crossing, in_classes, mrna_ratio
from wherefrom.simulate.comparisons import simulate_titration


@pytest.fixture(scope="module")
def study():
    return simulate_titration(genes=1500, cv=0.05)


@pytest.fixture(scope="module")
def noisy():
    return simulate_titration(genes=1500, cv=0.2)


def overall(result):
    return result.performance.iloc[0]


def test_recovers_the_planted_noise_and_mixtures():
    study = simulate_titration(replicates=12, cv=0.1, background=0)
    measures = overall(wherefrom.titration(study.expression, study.samples))
    assert measures[["median_cv", "beta_C", "beta_D"]].tolist() == pytest.approx([0.1, 0.25, 0.75], abs=0.006)


def test_crossing_and_its_interval_are_calibrated():
    rng = np.random.default_rng(0)
    truth, estimates, covered = np.log(4) / 3, [], []
    for _ in range(200):
        x = rng.exponential(0.6, 1000)
        success = rng.random(1000) < 1 - np.exp(-3 * x)
        crossing = Crossing(x, success, 0.75)
        lower, upper = crossing.interval()
        estimates.append(crossing.estimate)
        covered.append(lower <= truth <= upper)
    assert np.median(estimates) == pytest.approx(truth, abs=0.02)
    assert 0.91 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_is_where_a_forced_crossing_costs_little(seed):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.exponential(0.6, 200))
    success = rng.random(200) < 1 - np.exp(-3 * x)
    explained = np.zeros(200)
    for cut in range(1, 200):
        under, over = (isotonic_regression(part).x for part in np.split(success - 0.75, [cut]))
        explained[cut] = np.sum(under.clip(max=0) ** 2) + np.sum(over.clip(min=0) ** 2)
    cheap = np.flatnonzero(explained >= explained.max() - 2.29 * 0.75 * 0.25)
    assert Crossing(x, success, 0.75).interval() == (x[cheap[0] - 1], x[cheap[-1]])


def test_the_order_of_tied_probesets_does_not_move_the_crossing():
    x, success = np.repeat([0.0, 1, 2], 40), np.arange(120) % 40 < np.repeat([10, 25, 40], 40)
    assert Crossing(x, success, 0.75).estimate == Crossing(x[::-1], success[::-1], 0.75).estimate == 2


def test_pure_noise_never_titrates(study):
    noise = study.expression * 0 + np.random.default_rng(0).lognormal(6, 0.1, study.expression.shape)
    result = wherefrom.titration(noise, study.samples)
    assert overall(result)["monotone"] / 1500 == pytest.approx(2 / 24, abs=0.02)
    assert np.isnan(overall(result)["ratio_75"])
    assert "no probeset differs" in result.cautions[0]
    assert result.plot("evaluation").axes


def test_command_ranks_two_methods_and_compares_their_fold_changes(study, noisy, command, tmp_path):
    other = noisy.write(tmp_path / "noisy")[0]
    done = command("titration", *study.write(tmp_path), "--versus", other, "--names", "x,y", "-o", tmp_path / "out")
    assert done.exit_code == 0, done.stderr
    whole = pd.read_csv(tmp_path / "out/performance.tsv", sep="\t", index_col=0).query("split == 'all'")
    assert whole.loc["x", "ratio_75_upper"] < whole.loc["y", "ratio_75_lower"]
    agreement = pd.read_csv(tmp_path / "out/agreement.tsv", sep="\t").iloc[0]
    assert agreement["r2"] > 0.9 and agreement["slope"] == pytest.approx(1, abs=0.05) and agreement["opposite"] == 0


def test_splits_by_repertoire_and_size_and_matches_their_genes(study, noisy):
    expression = pd.concat([study.expression.rename(index="a_{}".format), noisy.expression.rename(index="b_{}".format)])
    annotation = pd.DataFrame({"Probeset": expression.index, "Gene": expression.index.str[2:]})
    annotation = annotation.assign(repertoire=np.repeat(["gene", "LTR"], 1500), probes=np.repeat([10, 3], 1500))
    annotation.loc[7, "repertoire"] = "Gene."
    result = wherefrom.titration(expression, study.samples, annotation=annotation)
    cv = result.performance.set_index(["split", "stratum"])["median_cv"]
    assert cv["repertoire", "LTR"] == cv["probes", "3"] > 2 * cv["repertoire", "gene"]
    assert result.agreement[["first", "second", "genes"]].to_numpy().tolist() == [["LTR", "gene", 1500]]
    assert {"by_repertoire", "by_probes", "agreement"} <= set(result.page().plots())


def test_platforms_with_other_ids_are_matched_by_annotation(study):
    platforms = {"array": study.expression, "qPCR": study.expression.rename(index=str.upper) ** 0.5 * 100}
    assert wherefrom.titration(platforms, study.samples).agreement is None
    genes = pd.DataFrame({"probeset": platforms["qPCR"].index, "gene": study.expression.index})
    assert wherefrom.titration(platforms, study.samples, annotation=genes).agreement["slope"][0] == pytest.approx(0.5)


@pytest.mark.parametrize(("labels", "message"), [("AAABBBDDDCCC", "Swapped labels"), ("AAABBBCCDCDD", "C3 (D, 25% B)")])
def test_mislabelled_samples_are_pointed_out(study, labels, message):
    assert not wherefrom.titration(study.expression, study.samples).cautions
    assert message in wherefrom.titration(study.expression, study.samples.assign(rna=list(labels))).cautions[0]


def test_works_without_replicates(study):
    result = wherefrom.titration(study.expression, study.samples.iloc[::3])
    assert np.isnan(overall(result)["median_cv"])
    assert overall(result)["beta_C"] == pytest.approx(0.25, abs=0.02)
    assert result.plot("evaluation").axes


def test_refusals_name_the_cause(study):
    with pytest.raises(InputError, match="No sample is labelled D"):
        wherefrom.titration(study.expression, study.samples.iloc[:9])
    with pytest.raises(InputError, match="--column"):
        wherefrom.titration(study.expression, study.samples.assign(row=list("ABCD") * 3))
    with pytest.raises(OptionError, match="--mixtures"):
        wherefrom.titration(study.expression, study.samples, mixtures=(75, 25))


def test_classes_and_mrna_ratio():
    assert list(in_classes(pd.Series([1.0, 2, 3, 4, 5, 6, np.nan]), 2).cat.codes) == [0, 0, 0, 1, 1, 1, -1]
    assert mrna_ratio(np.array([1 / 7, 3 / 5]), np.array([0.25, 0.75])) == pytest.approx(2)


def test_equals_the_reference_on_maqc(shared_data):
    maqc = shared_data / "arrays/maqc"
    sheet = pd.DataFrame({"sample": [rna + n for rna in "ABCD" for n in "12"], "rna": list("AABBCCDD")})
    measures = overall(wherefrom.titration(maqc / "illumina_site1_ABCD_raw.tsv.gz", sheet))
    ours = measures[["probesets", "monotone", "differential", "differential_monotone", "beta_C", "beta_D"]]
    reference = pd.read_csv(maqc / "ref/illumina_titration_summary.tsv.gz", sep="\t")["value"]
    assert ours.tolist() == pytest.approx(reference.tolist())


def test_a_few_probesets_are_not_said_to_fail(study):
    assert "It takes 20 probesets" in wherefrom.titration(study.expression[:8], study.samples, scale="linear").answer


def test_options_that_cannot_apply_are_refused(study):
    with pytest.raises(OptionError, match="--mixtures"):
        wherefrom.titration(study.expression, study.samples, mixtures=(0.25,))
    with pytest.raises(OptionError, match="`names`"):
        wherefrom.titration({"first": study.expression}, study.samples, names=["other"])


def test_nothing_is_called_repeatable_below_the_dimmest_probeset():
    study = simulate_titration(genes=600, cv=0.02, background=0)
    result = wherefrom.titration(study.expression, study.samples, scale="linear", min_intensity=100)
    assert result.performance["repeatable_above"].min() == result.probesets["intensity"].min()


def test_unlike_platforms_are_pointed_out(study):
    result = wherefrom.titration(
        study.expression, study.samples, versus=np.log2(study.expression), versus_samples=study.samples[1:]
    )
    assert list(result.methods) == ["platform 1", "platform 2"]
    assert any("different numbers of samples (12 and 11)" in note for note in result.notes)
    with pytest.raises(InputError, match="--versus-scale"):
        wherefrom.titration(study.expression, study.samples, versus=np.log10(study.expression))
