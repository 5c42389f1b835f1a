"""Composition in each layout and unit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom import InputError
from wherefrom.formats.tables.composition import read_composition
from wherefrom.inputs.composition import load_composition

NAMES = ["m1", "m2", "m3", "m4"]
COUNTS = pd.DataFrame(
    [[90, 30, 0], [50, 70, 25], [10, 80, 40], [33, 21, 66]], pd.Index(NAMES, name="id"), ["CD4+", "CD4-", "B"]
)
SHARES = COUNTS.div(COUNTS.sum(axis=1), axis=0)


def long(table, value):
    return table.rename_axis(columns="Cell type").stack().rename(value).reset_index()


LAYOUTS = {
    "wide": lambda table: table.reset_index(),
    "turned": lambda table: table.T.rename_axis("type").reset_index(),
    "with a total and an age": lambda table: table.assign(Total=table.sum(axis=1), age=8, group="wt").reset_index(),
    "long": lambda table: long(table, "amount"),
    "long without zeros": lambda table: long(table, "value").query("value > 0").iloc[::-1],
}


@given(
    layout=st.sampled_from(list(LAYOUTS)),
    table=st.sampled_from([COUNTS, SHARES, 100 * SHARES, COUNTS * 11.5]),
    separator=st.sampled_from("\t;,"),
)
def test_every_layout_and_unit_gives_the_same_shares(tmp_path, layout, table, separator):
    LAYOUTS[layout](table).to_csv(tmp_path / "c.txt", sep=separator, index=False)
    composition = read_composition(tmp_path / "c.txt", known=NAMES)
    assert set(composition.shares) == set(SHARES)
    np.testing.assert_allclose(composition.shares.loc[NAMES, SHARES.columns], SHARES)
    assert (composition.cells is not None) == (table is COUNTS)


def test_one_row_per_cell():
    rows = long(COUNTS, "n").rename(columns={"Cell type": "call"})
    cells = rows.loc[rows.index.repeat(rows.pop("n"))].reset_index(drop=True)
    cells = cells.assign(barcode=[f"c{i}" for i in cells.index], counts=cells.index * 7)
    composition = read_composition(cells, known=NAMES)
    np.testing.assert_allclose(composition.shares, SHARES)
    assert composition.cells.tolist() == COUNTS.sum(axis=1).tolist()


def test_shares_that_do_not_sum_to_one():
    np.testing.assert_allclose(read_composition(SHARES * 0.95, known=NAMES).shares, SHARES)
    partial = read_composition(SHARES.mul([50, 90, 70, 60], axis=0), known=NAMES)
    np.testing.assert_allclose(partial.shares, SHARES)
    np.testing.assert_allclose(partial.total, [0.5, 0.9, 0.7, 0.6])
    np.testing.assert_allclose(partial.with_remainder("Other").shares["Other"], [0.5, 0.1, 0.3, 0.4])
    with pytest.raises(InputError, match="nested gate"):
        read_composition(0.95 * SHARES.assign(T=SHARES["B"] / 2), known=NAMES)
    with pytest.raises(InputError, match=r"m3 .* sum to 50%"):
        read_composition(SHARES.mul([1, 1, 0.5, 1], axis=0), known=NAMES)


def test_an_empty_cell_is_zero_only_where_the_rest_sum_to_one():
    np.testing.assert_allclose(read_composition(SHARES.replace(0, np.nan), known=NAMES).shares, SHARES)
    with pytest.raises(InputError, match="no value for B in m1"):
        read_composition(COUNTS.replace(0, np.nan), known=NAMES)


def test_a_sample_named_twice():
    with pytest.raises(InputError, match="sample m1 twice"):
        read_composition(COUNTS.rename(index={"m2": "m1"}), known=NAMES)


def test_a_composition_for_given_samples_has_their_order_and_spelling():
    cells = load_composition(COUNTS, ["M3", "m9", "M1"], merge={"T": ["CD4+", "CD4-"]})
    assert cells.shares["T"].to_dict() == pytest.approx({"M3": 90 / 130, "M1": 1})
    assert cells.cells.to_dict() == {"M3": 130, "M1": 120}


def test_a_population_that_the_samples_lack_is_left_out_but_two_must_remain():
    assert list(load_composition(COUNTS.assign(NK=0), NAMES).shares) == list(COUNTS)
    with pytest.raises(InputError, match="at least two populations; these samples have B"):
        load_composition(COUNTS[["B"]].add(1).assign(NK=0), NAMES)


MICE = [f"m{number}" for number in range(12)]
CELLS = pd.DataFrame(np.random.default_rng(0).integers(300, 3000, (12, 4)), MICE, ["CD4", "CD8", "B", "NK"])
TRUE = CELLS.div(CELLS.sum(axis=1), axis=0)
T, LIVE = CELLS["CD4"] + CELLS["CD8"], CELLS.sum(axis=1)
TREE = {"Live": LIVE, "Live/T": T, "Live/T/CD4": CELLS["CD4"], "Live/T/CD8": CELLS["CD8"]}
TREE |= {"Live/B": CELLS["B"], "Live/NK": CELLS["NK"]}
OF_PARENT = {gate: 100 * cells / TREE.get(gate.rpartition("/")[0], 1.7 * LIVE) for gate, cells in TREE.items()}


def flowjo(gates, statistic):
    table = pd.DataFrame({f"Cells/{gate} | {statistic}": cells for gate, cells in gates.items()})
    return pd.concat([table.rename("{}.fcs".format), table.agg(["mean", "std"]).set_axis(["Mean", "SD"])])


FORMS = {
    "of parent": flowjo(OF_PARENT, "Freq. of Parent (%)"),
    "of live": flowjo({gate: 100 * cells / LIVE for gate, cells in TREE.items() if "/" in gate}, "Freq. of Live"),
    "all statistics": pd.concat(
        [flowjo(OF_PARENT, "Freq. of Parent"), flowjo(TREE, "Count"), flowjo(TREE, "Median (Comp-PE-A)")], axis=1
    ),
    "paths": pd.DataFrame(TREE),
    "paths of parent": pd.DataFrame(OF_PARENT),
    "by hand": pd.DataFrame(
        {f"{gate.split('/')[-1]} (% of {gate.split('/')[-2]} cells)": OF_PARENT[gate] for gate in list(TREE)[1:]}
    ),
    "counts and percentages": pd.concat([CELLS.add_suffix(" #Events"), (100 * TRUE).add_suffix(" %Parent")], axis=1),
    "a parent": CELLS.assign(T=T),
    "a parent in percent": (100 * TRUE.assign(T=T / LIVE)).round(2),
    "CIBERSORT": TRUE.assign(**{"P-value": 0.01, "Correlation": 0.8, "RMSE": 0.6, "Absolute score (sig.score)": 2}),
    "absolute scores": TRUE.mul(LIVE / 3000, axis=0).assign(**{"Absolute score (sig.score)": LIVE / 3000}),
    "a fit of unknown name": TRUE.assign(error=0.03, pearson_r=0.8),
    "a gate within a whole": TRUE.assign(Treg=TRUE["CD4"] / 9)[["CD4", "Treg", "CD8", "B", "NK"]],
    "percentages beside counts": pd.concat([CELLS, (100 * TRUE).add_prefix("pct_")], axis=1),
    "percent sign first": pd.DataFrame(
        {f"%{gate.split('/')[-1]} of {gate.split('/')[-2]}": OF_PARENT[gate] for gate in list(TREE)[1:]}
    ),
    "outer gates": CELLS.assign(**{"Singlets": LIVE * 2, "CD45+": LIVE + 999, "PE-A": 517.3}),
    "FACSDiva's files": CELLS.rename(lambda mouse: f"Specimen_001_{mouse}_0{mouse[1:]}.fcs"),
    "a ratio": CELLS.assign(**{"CD4/CD8": (CELLS["CD4"] / CELLS["CD8"]).round(2)}),
    "fluorescence": (80 * TRUE).assign(**{"CD69 MFI": 40.5, "PD-1 PE": LIVE / 3}),
    "notes": pd.concat([CELLS, pd.DataFrame({"CD4": ["stained late", "12"]}, ["Notes", ""])]),
    "R's table": long(CELLS.rename_axis("Var1"), "Freq").rename(columns={"Cell type": "Var2"}).rename(str),
    "long, other headings": long(CELLS.rename_axis("Maus"), "Anzahl")
    .rename(columns={"Cell type": "Zelle"})
    .assign(Anteil=TRUE.stack().to_numpy(), type="spleen", Alter=np.repeat(range(12), 4), Linie=list("TTBN") * 12),
}


@pytest.mark.parametrize("form", FORMS)
def test_exports_of_cytometry_and_deconvolution(tmp_path, form):
    FORMS[form].to_csv(tmp_path / "c.csv")
    cells = read_composition(tmp_path / "c.csv", known=MICE)
    pd.testing.assert_frame_equal(cells.shares, TRUE, check_names=False, check_like=True, atol=1e-3)
    assert cells.total is None or np.allclose(cells.total, 0.8 if form == "fluorescence" else 1, atol=1e-3)


def test_the_rest_of_a_parent_is_kept_and_overlapping_children_are_not():
    gates = {gate: cells for gate, cells in TREE.items() if "CD8" not in gate}
    gates |= {"Live/B/CD69+": CELLS["B"] * 0.7, "Live/B/Ki67+": CELLS["B"] * 0.8}
    shares = read_composition(flowjo(gates, "Count"), known=MICE).shares.rename(columns={"Other T": "CD8"})
    np.testing.assert_allclose(shares[TRUE.columns], TRUE)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (flowjo({gate: OF_PARENT[gate] for gate in list(TREE)[2:]}, "Freq. of Parent"), "CD8 is a share of T"),
        (CELLS.assign(T=T + CELLS["B"][::-1].to_numpy() // 10), r"nested gates.* T \(CD4 \+ CD8\)"),
        (CELLS.assign(T=T * np.linspace(1.02, 1.1, 12) // 1)[:6], "for instance CD4 and CD8"),
        (CELLS.set_axis(["age", "day", "dose", "RIN"], axis=1), "two populations; it has none"),
        (CELLS.rename(columns={"B": ""}), "numbers but no name"),
        (CELLS[1:].set_axis(CELLS.iloc[0], axis=1).rename_axis("m0"), "no header"),
        (long(pd.concat([CELLS] * 5).rename_axis("id"), "tally"), "tally of one Cell type twice"),
    ],
)
def test_compositions_with_no_single_reading(table, message):
    with pytest.raises(InputError, match=message):
        read_composition(table, known=MICE)


def test_real_nested_gates_are_named_with_their_parts(shared_data):
    table = pd.read_csv(shared_data / "cohorts/sdy420/all_gates.tsv.gz", sep="\t")
    tree = r"lymphocytes \(B-cells \+ NK cells \+ T cells\), T cells \(CD4\+ T-cells \+ CD8\+ T-cells\)"
    with pytest.raises(InputError, match=tree):
        read_composition(table, known=table["sample"].tolist())


def test_clusters_may_be_numbers():
    rows = long(CELLS.set_axis(range(4), axis=1).rename_axis("id"), "x").rename(columns={"Cell type": "leiden"})
    np.testing.assert_allclose(read_composition(rows, known=MICE).shares, TRUE)


def test_rounding_below_zero_is_zero():
    np.testing.assert_allclose(read_composition(SHARES.replace(0, -1.4e-17), known=NAMES).shares, SHARES)


def test_no_parent_is_found_among_populations_that_do_not_overlap():
    rng = np.random.default_rng(0)
    for samples, populations in [(4, 4), (6, 8), (8, 6), (12, 12), (12, 20)] * 8:
        shares = rng.dirichlet(rng.lognormal(rng.uniform(0, 4), 1, populations) + 1, samples)
        counts = pd.DataFrame(np.rint(shares * rng.integers(3000, 9000, (samples, 1))), MICE[:samples])
        assert read_composition(counts.add_prefix("type "), known=MICE).shares.shape == shares.shape


@pytest.mark.parametrize("names", ["L,L/Z,P,P/D", "Group 1,Group 2,R1,R2", "Donor,Host,Mouse,Rat"])
def test_populations_whose_names_look_like_something_else(names):
    table = (TRUE if "Donor" in names else CELLS).set_axis(names.split(","), axis=1)
    np.testing.assert_allclose(read_composition(table, known=MICE).shares, TRUE)
