"""Every form of one reference gives the same profiles, and `deconvolve`'s folder is a composition."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import mmwrite

import wherefrom
from wherefrom import InputError
from wherefrom.formats.tables import single_cells
from wherefrom.inputs.composition import load_composition
from wherefrom.inputs.references import ReferenceOptions, load_reference
from wherefrom.simulate.testis import simulate_atlas, simulate_testis

STUDY = simulate_testis(genes=600, samples=18, populations=4)
ATLAS = simulate_atlas(STUDY, cells=30)
MEANS = ATLAS.counts.T.groupby(ATLAS.labels).mean().T
PER_10K = ATLAS.counts / ATLAS.counts.sum() * 1e4


def load(source, **options):
    return load_reference(source, ReferenceOptions(**options))


def same(reference, means=MEANS):
    means = means[means.sum(axis=1) > 0]
    return np.allclose(reference.profiles.loc[means.index, means.columns], means, rtol=1e-4, atol=1e-5)


def annotated(values=ATLAS.counts, form=sparse.csr_matrix):
    anndata = pytest.importorskip("anndata")
    cells = pd.DataFrame({"donor": "A", "cell_type": pd.Categorical(ATLAS.labels)}, ATLAS.labels.index)
    return anndata.AnnData(form(values.T.to_numpy(dtype="float32")), cells, pd.DataFrame(index=values.index))


def write_10x(folder, counts=ATLAS.counts):
    folder.mkdir(exist_ok=True)
    with gzip.open(folder / "matrix.mtx.gz", "wb") as stream:
        mmwrite(stream, sparse.coo_array(np.vstack([counts, np.full(counts.shape[1], 999)])))
    rows = [f"ENSMUSG{at:011}\t{gene}\tGene Expression" for at, gene in enumerate(counts.index)]
    (folder / "features.tsv").write_text("\n".join([*rows, "CD3\tCD3\tAntibody Capture"]))
    (folder / "barcodes.tsv").write_text("".join(f"{cell}-1\n" for cell in counts))
    return folder


def test_tables_of_cells_either_way_up(tmp_path):
    counts, labels = ATLAS.write(tmp_path)
    assert same(load(counts, labels=labels))
    assert same(load(ATLAS.counts.T, labels=ATLAS.labels.iloc[::-1]))
    ATLAS.labels.to_csv(tmp_path / "bare.csv", header=False)
    assert load(counts, labels=tmp_path / "bare.csv").members.tolist() == [30] * 4
    ATLAS.counts.set_axis(ATLAS.labels, axis=1).to_csv(tmp_path / "headed.tsv", sep="\t")
    assert same(load(tmp_path / "headed.tsv"))


def test_profiles_on_any_scale():
    profiles = MEANS / MEANS.sum() * 1e4
    for table in (profiles, profiles.T, np.log1p(profiles), np.log2(profiles + 1)):
        assert same(load(table), profiles)
    unclear = np.log1p(MEANS)
    with pytest.raises(InputError, match="--reference-scale"):
        load(unclear)
    assert same(load(unclear, scale="log1p"))


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
def test_h5ad_in_pieces(tmp_path, monkeypatch, form):
    monkeypatch.setattr(single_cells, "_VALUES_PER_PIECE", 10_000)
    annotated(form=form).write_h5ad(tmp_path / "atlas.h5ad")
    reference, whole = load(tmp_path / "atlas.h5ad"), load(ATLAS.counts, labels=ATLAS.labels)
    assert same(reference)
    assert np.allclose(reference.errors, whole.errors)


def test_h5ad_as_scanpy_leaves_it(tmp_path):
    logs = np.log1p(PER_10K)
    data, normalised = annotated(logs), PER_10K.T.groupby(ATLAS.labels).mean().T
    assert same(load(data, labels="cell_type"), normalised)
    data.raw = data
    data.X = ((logs.T - logs.mean(axis=1)) / (logs.std(axis=1) + 1e-9)).to_numpy()
    data.write_h5ad(tmp_path / "scaled.h5ad")
    assert same(load(tmp_path / "scaled.h5ad"), normalised)
    with pytest.raises(InputError, match="centred"):
        load(data, layer="X")
    data.layers["counts"] = ATLAS.counts.T.to_numpy()
    assert same(load(data))
    with pytest.raises(InputError, match="Its columns are donor and cell_type"):
        load(data, labels="cluster")


def test_a_10x_folder_is_matched_through_its_symbols(tmp_path):
    expected = wherefrom.deconvolve(STUDY.counts, ATLAS.counts, labels=ATLAS.labels)
    found = wherefrom.deconvolve(STUDY.counts, write_10x(tmp_path / "10x"), labels=ATLAS.labels)
    assert np.allclose(found.composition, expected.composition)
    assert list(found.markers.index) == list(expected.markers.index)


def test_a_10x_h5_file(tmp_path):
    h5py, matrix = pytest.importorskip("h5py"), sparse.csc_array(ATLAS.counts.to_numpy())
    with h5py.File(tmp_path / "matrix.h5", "w") as file:
        for part in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{part}"] = getattr(matrix, part)
        genes = np.array(ATLAS.counts.index, dtype="S")
        file["matrix/barcodes"] = np.array(ATLAS.counts.columns, dtype="S")
        file["matrix/features/id"] = file["matrix/features/name"] = genes
        file["matrix/features/feature_type"] = np.full(len(genes), b"Gene Expression")
    assert same(load(tmp_path / "matrix.h5", labels=ATLAS.labels))


@settings(max_examples=15)
@given(name=st.sampled_from(["matrix.mtx.gz", "features.tsv", "barcodes.tsv"]), part=st.floats(0, 0.9))
def test_a_10x_folder_cut_short_is_refused(tmp_path, name, part):
    path = write_10x(tmp_path / "10x", ATLAS.counts.iloc[:40]) / name
    path.write_bytes(path.read_bytes()[: int(part * path.stat().st_size)])
    with pytest.raises(InputError):
        load(path.parent, labels=ATLAS.labels)


def test_ids_of_two_kinds_need_a_mapping():
    ids = [f"ENSMUSG{at:011}" for at in range(len(MEANS))]
    bulk = STUDY.counts.set_axis([f"{name}.7" for name in ids])
    with pytest.raises(InputError, match=r"Too few genes are shared: 0 .* --mapping"):
        wherefrom.deconvolve(bulk, MEANS * 100)
    mapped = wherefrom.deconvolve(bulk, MEANS * 100, mapping=pd.DataFrame({"id": ids, "symbol": MEANS.index}))
    beside = wherefrom.deconvolve(bulk.assign(symbol=MEANS.index), MEANS * 100)
    expected = wherefrom.deconvolve(STUDY.counts, MEANS * 100).composition
    assert np.allclose(mapped.composition, expected)
    assert np.allclose(beside.composition, expected)
    assert set(mapped.markers.index) <= set(bulk.index)


def test_what_cannot_be_used_is_refused_with_its_cause():
    human, mouse = ([f"{prefix}{at:011}" for at in range(len(MEANS))] for prefix in ("ENSG", "ENSMUSG"))
    for bulk, reference, labels, cause in (
        (STUDY.counts.set_axis(human), MEANS.set_axis(mouse) * 100, None, "look human .* look mouse"),
        (STUDY.counts.iloc[:12], MEANS * 100, None, "Too few genes are shared: 11 of the expression's 12"),
        (STUDY.counts, ATLAS.counts, ATLAS.labels.add_prefix("x_"), "labels match no cell"),
        (STUDY.counts, ATLAS.counts, None, "Give --labels"),
        (STUDY.counts, ATLAS.counts, ATLAS.labels.str[:0] + "Germ", "has 1 population"),
        (STUDY.counts, MEANS.iloc[:, :1] * 100, None, "has 1 population"),
        (STUDY.counts, MEANS.mask(np.resize(np.eye(4, dtype=bool), MEANS.shape)) * 100, None, "all of its values"),
        (STUDY.counts, MEANS.assign(Empty=0) * 100, None, "Nothing is expressed in Empty"),
    ):
        with pytest.raises(InputError, match=cause):
            wherefrom.deconvolve(bulk, reference, labels=labels)


def test_doublets_and_unlabelled_cells_are_no_populations():
    labels = ATLAS.labels.copy()
    labels.iloc[[0, 1, 2, 40]] = "SPERMATOGONIA.", "Doublet", None, "unknown"
    members = load(ATLAS.counts, labels=labels).members
    assert members.to_dict() == {"Leptotene": 30, "Preleptotene": 29, "Spermatogonia": 28, "Zygotene": 30}


def test_the_folder_of_assign_serves_the_next_study(tmp_path):
    assigned = wherefrom.assign(STUDY.counts, STUDY.cells)
    shares = np.random.default_rng(1).dirichlet([2] * 4, 18)
    later = simulate_testis(genes=600, samples=18, populations=4, true_shares=shares)
    later_counts = STUDY.baseline.to_numpy()[:, None] * (np.exp2(STUDY.pure) @ later.true_shares.T) * 20
    for reference in (assigned, assigned.write(tmp_path / "assigned", report=False)):
        found = wherefrom.deconvolve(later_counts, reference).composition
        assert (found - later.true_shares).abs().to_numpy().mean() < 0.04


def test_half_of_a_counted_cohort_serves_the_other_half(shared_data):
    bulk, shares = (
        pd.read_csv(shared_data / f"cohorts/sdy420/{name}.tsv.gz", sep="\t", index_col=0)
        for name in ("expression", "proportions")
    )
    shares = shares.div(shares.sum(axis=1), axis=0)
    found = wherefrom.deconvolve(bulk[shares.index[1::2]], wherefrom.assign(bulk, shares[::2]))
    assert found.summary["shares_of"] == "cells"
    assert found.composition.corrwith(shares).mean() > 0.6


def test_its_folder_is_a_composition_that_knows_its_markers(tmp_path):
    result = wherefrom.deconvolve(STUDY.counts, MEANS.assign(Twin=MEANS["Zygotene"]) * 100)
    folder, samples = result.write(tmp_path / "shares", report=False), list(STUDY.counts)
    for source in (result, folder, folder / "composition.tsv"):
        cells = load_composition(source, samples[::-1], merge={"Early": ["Spermatogonia", "Preleptotene"]})
        assert cells.estimated_from == frozenset(result.markers.index)
        assert list(cells.shares) == ["Leptotene", "Early", "Zygotene+Twin"]
        assert np.allclose(cells.shares["Leptotene"][samples], result.composition["Leptotene"], atol=1e-4)
    assert load_composition(STUDY.cells, samples).estimated_from is None
