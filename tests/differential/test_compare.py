import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import wherefrom
from wherefrom import InputError, OptionError
from wherefrom.simulate.comparisons import simulate_comparison

B_OVER_A = ("group", "B", "A")


@pytest.fixture(scope="module")
def study():
    return simulate_comparison(genes=400)


def compare(study, sheet=None, expression=None, **options):
    samples = study.samples.assign(**(sheet or {}))
    return wherefrom.compare(
        study.expression if expression is None else expression, samples, **{"scale": "log2", **options}
    )


def noted(result, text):
    return any(text in note for note in result.notes)


@pytest.mark.parametrize("scale", ["log2", "counts"])
@pytest.mark.parametrize("groups", ["AAAABBBB", "AABBBCCC"])
def test_null_p_values_are_uniform(scale, groups):
    null = simulate_comparison(genes=6000, changed=0, counts=scale == "counts")
    table = compare(null, {"group": list(groups)}, design="~ batch + group", scale=scale).differential
    assert stats.kstest(table["p"], "uniform").statistic < 0.025
    assert 0.006 < (table["p"] < 0.01).mean() < 0.015


def test_a_small_panel_gets_no_trend_unless_asked(study):
    assert [compare(study, expression=study.expression[:genes]).summary["trend"] for genes in (99, 100)] == [
        False,
        True,
    ]
    assert compare(study, expression=study.expression[:20], trend=True).summary["trend"]


@pytest.mark.parametrize("scale", ["log2", "counts"])
def test_finds_planted_changes_with_honest_error_rates(scale):
    study = simulate_comparison(genes=6000, counts=scale == "counts")
    table = compare(study, design="~ batch + group", scale=scale).differential
    truth = study.log2_fold[table.index]
    assert (truth[table["called"]] == 0).mean() < 0.075
    assert table["called"][truth != 0].mean() > 0.75
    assert truth.between(table["lower"], table["upper"]).mean() == pytest.approx(0.95, abs=0.015)


def test_command_writes_tables_and_report(study, command, tmp_path):
    done = command(
        "compare", *study.write(tmp_path), "--scale", "log2", "--contrast", *B_OVER_A, "-o", tmp_path / "out"
    )
    assert done.exit_code == 0, done.stderr
    table = pd.read_csv(tmp_path / "out/differential.tsv", sep="\t")
    assert list(table.columns[:6]) == ["gene", "log2_fold", "t", "p", "q", "called"]
    assert json.loads((tmp_path / "out/run.json").read_text())["summary"]["called"] == table["called"].sum() > 0
    assert "B vs A" in (tmp_path / "out/report.html").read_text()


def test_filters_change_only_the_calls(study):
    loose, strict = (compare(study, **rules).differential for rules in ({}, {"min_fold": 2, "min_intensity": 128}))
    pd.testing.assert_series_equal(loose["q"], strict["q"])
    medians = study.expression.T.groupby(study.samples["group"]).median().max()[loose.index]
    expected = loose["called"] & (loose["log2_fold"].abs() >= 1) & (medians >= 7)
    assert 0 < expected.sum() < loose["called"].sum()
    assert strict["called"].equals(expected)


def test_several_contrasts_get_a_joint_test_and_a_table_each(study):
    sheet = {"group": list("AABBBCCC")}
    result = compare(study, sheet, contrast=[B_OVER_A, ("group", "C", "A"), ("group", "C", "B")])
    overall = compare(study, sheet, term="group").differential
    pd.testing.assert_frame_equal(result.differential, overall)
    pd.testing.assert_frame_equal(
        result.tables()["contrast1_B_vs_A"], compare(study, sheet, contrast=B_OVER_A).differential
    )
    assert result.plot("volcano3").axes[0].get_xlabel().endswith("C vs B")
    assert result.plot("volcano").axes[0].get_xlabel().startswith("largest")


def test_every_term_given_is_tested(study, command, tmp_path):
    assert list(compare(study, term=["batch", "group"]).contrasts) == ["batch day2 vs day1", "group B vs A"]
    command(
        "compare", *study.write(tmp_path), "--term", "batch", "--term", "group", "--no-report", "-o", tmp_path / "o"
    )
    assert len(list((tmp_path / "o").glob("contrast*.tsv"))) == 2


def test_main_effect_is_averaged_over_an_interacting_factor(study):
    def fold(**options):
        return compare(study, design="~ batch * group", contrast=B_OVER_A, **options).differential["log2_fold"]

    first, second = (fold(within={"batch": day}) for day in ("day1", "day2"))
    assert (fold() - (first + second) / 2).abs().max() < 1e-9
    interaction = compare(study, design="~ batch * group", term="batch:group").differential["log2_fold"]
    assert (interaction - (second - first)).abs().max() < 1e-9


def test_any_text_can_name_a_column_or_level(study):
    clean = compare(study, design="~ batch + group").differential
    sheet = pd.DataFrame(
        {"class": study.samples["batch"], "Cell type (sorted)": ["CD4+", "cd4+", "CD4+", "CD4+", *["=1 <b>"] * 4]}
    )
    for design in ("~ class + cell type (sorted)", "factor(CLASS) + `Cell type (sorted)`"):
        contrast = ("cell type (sorted)", "=1 <b>", "cd4+")
        result = wherefrom.compare(study.expression, sheet.iloc[::-1], scale="log2", design=design, contrast=contrast)
        pd.testing.assert_frame_equal(result.differential, clean)


def test_genotypes_keep_their_case(study):
    assert "f" in compare(study, {"group": ["AA"] * 3 + ["Aa"] * 3 + ["aa"] * 2}).differential


def test_control_is_the_default_reference(study):
    assert compare(study, {"group": ["WT"] * 4 + ["KO"] * 4}).summary["test"] == "group KO vs WT"


@pytest.mark.parametrize(
    ("column", "values", "residual_df"),
    [("patient", [17, 4, 9, 30] * 2, 3), ("tank", [1, 2, 3, 4] * 2, 3), ("age", [17, 4, 9, 30] * 2, 5)],
)
def test_numbers_are_labels_where_they_number_groups(study, column, values, residual_df):
    result = compare(study, {column: values}, design=f"~ {column} + group")
    assert result.summary["residual_df"] == residual_df
    assert noted(result, column)


def test_numeric_levels_and_slopes(study):
    sheet = {"dose": [0.0] * 4 + [2.5] * 4}
    fold = compare(study, sheet, contrast=("dose", "2.50", "0")).differential["log2_fold"]
    slope = compare(study, sheet, design="~ I(dose)").differential["log2_fold"]
    assert (fold - 2.5 * slope).abs().max() < 1e-9


def test_a_step_in_a_number_equals_the_groups_it_makes(study):
    step = compare(study, {"age": [21, 30, 25, 44, 71, 58, 66, 90]}, design="~ I(age > 50)")
    pd.testing.assert_frame_equal(step.differential.iloc[:, :4], compare(study).differential.iloc[:, :4])


def test_functions_may_be_spelled_as_in_r(study):
    sheet = {"age": [21, 30, 25, 44, 71, 58, 66, 90]}
    in_r, in_python = (
        compare(study, sheet, design=f"~ {terms}") for terms in ("sqrt(age) + I(age^2)", "I(age**0.5) + I(age**2)")
    )
    pd.testing.assert_frame_equal(in_r.differential, in_python.differential)


def test_within_may_be_a_pair_like_the_contrast(study):
    assert compare(study, contrast=B_OVER_A, within=("batch", "day2")).summary["test"] == "B vs A in batch day2"


def test_a_vendors_annotation_adds_gene_symbols(study):
    vendor = pd.DataFrame({"Probe Set ID": study.expression.index[:2], "Gene Symbol": ["DDR1", "---"], "Chr": "6"})
    result = compare(study, annotation=vendor)
    assert result.differential["symbol"][study.expression.index[:3]].tolist() == ["DDR1", "", ""]
    assert result.loci is None


def test_a_slope_and_numbered_levels_in_one_run(study):
    sheet = {"age": [20, 31, 45, 52, 23, 38, 41, 60], "group": [1] * 4 + [2] * 4}
    result = compare(study, sheet, design="~ age + group", combine=("group", "`2` - `1`"), term="age")
    assert list(result.contrasts) == ["`2` - `1`", "age (per unit)"]
    assert result.summary["contrasts"]["`2` - `1`"]["called"] > 20


def test_confounding_is_explained_by_its_samples(study):
    with pytest.raises(InputError, match="group is confounded with batch: group B has only batch y; group A has only"):
        compare(study, {"batch": list("xxxxyyyy")}, design="~ batch + group", contrast=B_OVER_A)


def test_confounded_batch_outside_the_design_is_a_caution(study):
    assert "also differ in batch" in compare(study, {"batch": list("xxxxyyyy")}).cautions[0]


def test_redundant_nuisance_terms_do_no_harm(study):
    sheet = {"patient": list("pqrs") * 2, "sex": list("ffmm") * 2}
    with_sex, without = (compare(study, sheet, design=f"~ {terms} + group") for terms in ("sex + patient", "patient"))
    pd.testing.assert_frame_equal(with_sex.differential, without.differential)


def test_lone_sample_is_a_caution(study):
    result = compare(study, {"group": list("AAAABCCC")}, contrast=B_OVER_A)
    assert "no replicates of group B" in result.cautions[0]


@pytest.mark.parametrize(
    ("sheet", "options", "error", "message"),
    [
        ({"group": list("ABCDEFGH")}, {"contrast": B_OVER_A}, InputError, "Each group has a single sample"),
        ({"group": "A"}, {}, InputError, "Every sample has group A"),
        ({"batch": list("xxyyxxxx")}, {"design": "~ batch*group"}, InputError, "no sample has group B and batch y"),
        ({"age": [*"1234567", "8y"]}, {"design": "~ age + group"}, InputError, "sample B4 has '8y'"),
        ({"age": range(8)}, {"design": "~ log(age) + group"}, InputError, "no value for A1"),
        ({}, {"contrast": ("group", "Z", "A")}, InputError, "no level of group named Z. The choices are A and B"),
        ({}, {"design": "~ grop"}, InputError, "no sample-sheet column named grop"),
        ({}, {"design": "~ batch", "contrast": B_OVER_A}, OptionError, "group is not in the design"),
        ({}, {"design": "~ group +* batch"}, OptionError, "cannot be read"),
        ({}, {"design": "~ group + (group|batch)"}, OptionError, "one random effect"),
        ({}, {"design": "~ 1"}, OptionError, "names no column"),
        ({}, {"design": "~ batch + group", "within": {"batch": "day1"}}, OptionError, "would change nothing"),
        ({}, {"design": "~ batch + group", "term": "batch:group"}, OptionError, "no interaction"),
        ({}, {"combine": ("group", "B - 2*A")}, OptionError, "add up to zero"),
        ({}, {"combine": ("group", "B - Z")}, OptionError, "not a sum of the levels"),
        ({}, {"contrast": ("group", "A", "a")}, OptionError, "with itself"),
        ({}, {"contrast": "B-A"}, OptionError, "A contrast is a column, a level"),
        ({}, {"within": "batch"}, OptionError, "level of each other factor"),
        ({"age": range(8)}, {"design": "~ I(age > 9)"}, InputError, "every sample the same age"),
        ({}, {"annotation": pd.DataFrame({"probeset": ["x"], "gene": ["y"]})}, InputError, "No probeset is in"),
        ({"hour": [0, 24, 48, 120] * 2}, {"design": "~ sin(2*pi*hour/24)"}, InputError, "every sample the same hour"),
        ({}, {"min_fold": 0.58}, OptionError, "not a logarithm"),
        ({}, {"regions": "x.bed"}, OptionError, "needs --annotation"),
    ],
)
def test_refusals_name_the_cause(study, sheet, options, error, message):
    with pytest.raises(error, match=message):
        compare(study, sheet, **options)


def test_samples_and_genes_with_gaps_are_left_out_and_named(study):
    expression = study.expression.copy()
    expression.iloc[0, 4:], expression.iloc[1], expression.iloc[2, 0] = np.nan, np.nan, np.nan
    result = compare(study, {"group": [*"AAA", "", *"BBBB"]}, expression)
    assert set(result.differential.index) == set(expression.index[2:])
    assert noted(result, "no group: A4") and noted(result, "too many missing values")


def test_linear_values_give_the_same_result_in_any_unit(study):
    logged = compare(study).differential
    small = compare(study, expression=2**study.expression / 1e6, scale="linear").differential
    pd.testing.assert_frame_equal(small[["log2_fold", "t"]], logged[["log2_fold", "t"]])


def test_unexpressed_genes_do_not_distort_the_prior(study):
    padded = pd.concat([study.expression + 5, (study.expression * 0).rename(index="off_{}".format)])
    assert compare(study, expression=padded).differential["t"].to_numpy() == pytest.approx(
        compare(study).differential["t"]
    )


def test_unnormalised_arrays_are_normalised_or_flagged():
    null = simulate_comparison(genes=3000, changed=0)
    uneven = compare(null, expression=null.expression + np.array([0, 0.5, -0.4, 0.1, 1, 0.4, 1.2, 0.7]))
    assert noted(uneven, "Quantile-normalised") and uneven.summary["called"] <= 1
    assert not noted(compare(null), "Quantile")
    assert "not normalised" in compare(null, expression=null.expression + np.repeat([0, 0.6], 4)).cautions[0]


def test_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr("wherefrom.stats.linear.BLOCK_CELLS", 1000)
    counts = simulate_comparison(genes=500, counts=True)
    one, two = (compare(counts, scale="counts", threads=threads).differential for threads in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_a_slope_without_a_baseline_is_refused(study):
    with pytest.raises(OptionError, match="no baseline"):
        compare(study, {"age": [20, 31, 45, 52, 66, 70, 33, 41]}, design="~ 0 + age")


def test_a_sample_entered_twice_is_pointed_out(study):
    result = compare(study, expression=study.expression.assign(A2=study.expression["A1"]), contrast=B_OVER_A)
    assert "A1 and A2 have identical values" in result.cautions[0]


@pytest.mark.parametrize(
    "controls",
    [
        ["DMSO"] * 4,
        ["None"] * 4,
        ["Control.", *["control"] * 3],
        ["wild type", "Wild  type", "wild type.", "wild type"],
    ],
)
def test_the_control_is_the_reference_however_it_is_typed(study, controls):
    result = compare(study, {"group": controls + ["Cisplatin"] * 4}, term="group")
    assert result.summary["test"] == f"group Cisplatin vs {controls[0]}"


def test_thousands_in_a_covariate_are_not_taken_for_decimals(study):
    cells = ["1,200", "900", "15,000", "700", "2,500", "100", "450", "3,100"]
    plain = [cell.replace(",", "") for cell in cells]
    ours, clean = (compare(study, {"cells": given}, design="~ cells + group").differential for given in (cells, plain))
    pd.testing.assert_frame_equal(ours, clean)


def test_the_sample_map_separates_the_groups_despite_gaps(study):
    gappy = study.expression.mask(np.arange(400)[:, None] % 8 == np.arange(8))
    first, second = compare(study, expression=gappy, contrast=B_OVER_A).plot("samples").axes[0].collections
    sides = [set(np.sign(group.get_offsets()[:, 0])) for group in (first, second)]
    assert sides in ([{1}, {-1}], [{-1}, {1}])


@pytest.mark.parametrize(("share", "text"), [(0.005, "raised to at least"), (0.2, "Took log2(value + 1)")])
def test_zeros_in_linear_values_get_a_floor_or_an_offset(study, share, text):
    linear = (2**study.expression).mask(np.random.default_rng(0).random(study.expression.shape) < share, 0)
    result = compare(study, expression=linear, scale="linear")
    assert noted(result, text)
    assert np.isfinite(result.differential["t"]).all()


def test_quantile_normalisation_carries_genes_with_gaps_along(study):
    uneven = study.expression + np.arange(8) / 4
    gappy = uneven.copy()
    gappy.iloc[:20, 0] = np.nan
    ours, whole = (compare(study, expression=table, normalize="quantile").differential for table in (gappy, uneven))
    assert (ours["log2_fold"] - whole["log2_fold"])[gappy.index[:20]].abs().median() < 0.1


def test_the_tables_own_columns_follow_their_genes(study):
    named = study.expression.assign(symbol=study.expression.index.str.upper())
    table = compare(study, expression=named).differential
    assert list(table["symbol"]) == list(table.index.str.upper())
