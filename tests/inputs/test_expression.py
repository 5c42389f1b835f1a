"""Each expression format, its scale, and its gene ids."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom import InputError, summarize
from wherefrom.core.expression import infer_scale, size_factors
from wherefrom.core.run import recording
from wherefrom.inputs.expression import load_expression, load_study
from wherefrom.simulate.arrays import simulate_arrays

BODY = "a\t10\t200\nb\t30\t400\n"
SAMPLES = "".join(
    f"^SAMPLE = {name}\n!Sample_title = t{name}\n!sample_table_begin\nID_REF\tVALUE\tCALL\n{rows}!sample_table_end\n"
    for name, rows in (("S1", "a\t10\tP\nb\t30\tP\n"), ("S2", "b\t400\tP\na\t200\tA\n"))
)
FILES = {
    "gct 1.2": "#1.2\n2\t2\nName\tDescription\tS1\tS2\na\t1\t10\t200\nb\t2\t30\t400\n",
    "gct 1.3": "#1.3\n2\t2\t1\t1\nid\tnote\tS1\tS2\nage\tna\t8\t10\na\tx\t10\t200\nb\ty\t30\t400\n",
    "series matrix": '!Series_title\t"x"\n!Sample_title\t"tS1"\t"tS2"\n!Sample_geo_accession\t"S1"\t"S2"\n'
    f'!series_matrix_table_begin\n"ID_REF"\t"S1"\t"S2"\n{BODY}!series_matrix_table_end\n',
    "soft dataset": f"^DATABASE = Geo\n!dataset_table_begin\nID_REF\tS1\tS2\n{BODY}!dataset_table_end\n",
    "soft family": f"^DATABASE = GeoMiame\n{SAMPLES}",
    "featureCounts": "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\t/x/S1/out.bam\t/x/S2/out.bam\n"
    "a\t1;1\t5;9\t7;20\t+;+\t15\t10\t200\nb\t2\t5\t9\t-\t5\t30\t400\n",
    "row numbers": ",gene,S1,S2\n1,a,10,200\n2,b,30,400\n",
    "htseq tallies": f"gene\tS1\tS2\n{BODY}__no_feature\t9\t9\n",
}


@pytest.mark.parametrize("name", FILES)
def test_text_formats(tmp_path, name):
    (tmp_path / "file").write_text(FILES[name])
    assert load_expression(tmp_path / "file").values.to_dict() == {"S1": {"a": 10, "b": 30}, "S2": {"a": 200, "b": 400}}


@given(name=st.sampled_from(list(FILES)), start=st.integers(0, 200), length=st.integers(1, 200))
def test_a_damaged_file_is_read_or_refused(tmp_path, name, start, length):
    (tmp_path / "damaged").write_text(FILES[name][:start] + FILES[name][start + length :])
    try:
        assert load_expression(tmp_path / "damaged", scale="linear").values.size
    except InputError as error:
        assert "damaged" in str(error)


def test_geo_samples_can_go_by_their_titles(tmp_path):
    (tmp_path / "file").write_text(FILES["series matrix"])
    data, _ = load_study(tmp_path / "file", pd.DataFrame({"sample": ["tS2", "tS1"], "age": [1, 2]}))
    assert data.values.loc["a"].to_dict() == {"tS2": 200, "tS1": 10}


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("{}/quant.sf", "Name\tEffectiveLength\tTPM\tNumReads"),
        ("{}/kallisto/abundance.tsv", "target_id\teff_length\ttpm\test_counts"),
        ("{}.isoforms.results", "transcript_id\teffective_length\tTPM\texpected_count"),
    ],
)
def test_quantifier_folders_sum_to_genes(tmp_path, path, header):
    for sample, (x, y) in {"S1": (100, 300), "S2": (500, 100)}.items():
        (file := tmp_path / path.format(sample)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{header}\nt1.1|x\t100\t{x}\t{x}\nt2.4\t100\t{y}\t{y}\nt3.1\t200\t600\t1200\n")
    genes = pd.DataFrame({"gene": ["A", "A", "B"], "transcript": ["t1", "t2", "t3"]})
    tpm, counts = (load_expression(tmp_path, transcripts=genes, prefer_counts=wish) for wish in (False, True))
    assert tpm.values.to_dict("list") == {"S1": [400, 600], "S2": [600, 600]}
    assert (tpm.is_tpm, counts.scale) == (True, "counts")
    np.testing.assert_allclose(counts.values, [[400, 600], [1200, 1200]])
    with pytest.raises(InputError, match="one sample"):
        load_expression(file)


def test_anndata(tmp_path):
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    counts = np.array([[10.0, 30, 0], [200, 400, 5]])
    data = anndata.AnnData(sparse.csr_matrix(counts), obs=pd.DataFrame({"age": ["8", "10"]}, ["S1", "S2"]))
    data.write_h5ad(tmp_path / "x.h5ad")
    for source in (data, tmp_path / "x.h5ad"):
        loaded = load_expression(source)
        np.testing.assert_array_equal(loaded.values, counts.T)
        assert loaded.sample_info["age"].tolist() == ["8", "10"]
    data.obsm["abundance"] = counts / 7
    np.testing.assert_array_equal(load_expression(data, prefer_counts=False).values, counts.T / 7)


def test_repeated_ids_are_kept_apart_and_dates_are_named():
    frame = pd.DataFrame([[1, 2], [3, 4], [1, 2], [5, 6]], ["1-Mar", "1-Mar", "1-Mar", "Actb"], ["a", "b"])
    with recording("test", {}) as run:
        values = load_expression(frame, scale="linear").values
    assert values["a"].to_dict() == {"1-Mar": 1, "1-Mar (2)": 3, "Actb": 5}
    assert any("Excel" in note for note in run.notes)


def test_scale_is_inferred_only_where_it_is_plain():
    linear = np.random.default_rng(0).lognormal(3, 2, (3000, 4))
    tpm = linear / linear.sum(axis=0) * 1e6
    tables = linear.round(), tpm, tpm.round(), np.log2(tpm + 1), np.log10(tpm + 1), linear / linear.max() * 20
    assert [infer_scale(table) for table in tables] == ["counts", "linear", "linear", "log2", None, None]


def test_size_factors_ignore_one_dominant_gene():
    rng, depth = np.random.default_rng(0), np.array([0.5, 1, 2])
    counts = rng.poisson(rng.lognormal(3, 1.5, (3000, 1)) * depth).astype(float)
    counts[0, 0] = counts.sum()
    np.testing.assert_allclose(size_factors(counts), depth, rtol=0.03)


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("GDS507.soft.gz", (22645, 17, "linear")),
        ("GSE42872_series_matrix.txt.gz", (33297, 6, "log2")),
        ("Leukemia_hgu95av2.trim.gct.gz", (9020, 48, "linear")),
        ("featureCounts.txt.gz", (1378, 6, "counts")),
        ("gse201926_series_matrix.txt.gz", "supplementary files"),
        ("green2018_excel_mangled.csv.gz", "scale .* is not clear"),
    ],
)
def test_real_files(shared_data, name, outcome):
    path = shared_data / "expression/user_formats" / name
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            load_expression(path)
    else:
        data = load_expression(path)
        assert (*data.values.shape, data.scale) == outcome


def test_quantifier_files_may_differ_in_order_but_not_in_genes_or_beyond_the_limit(tmp_path, monkeypatch):
    def write(sample, *rows):
        lines = [f"{gene}\t100\t{level}\t{level}\n" for gene, level in rows]
        (tmp_path / f"{sample}.genes.results").write_text(
            "gene_id\teffective_length\texpected_count\tTPM\n" + "".join(lines)
        )

    write("a", ("x", 1), ("y", 2))
    write("b", ("y", 4), ("x", 3))
    assert load_expression(tmp_path, scale="linear").values.to_dict("list") == {"a": [1, 2], "b": [3, 4]}
    write("c", ("x", 1), ("z", 2))
    with pytest.raises(InputError, match="different references"):
        load_expression(tmp_path)
    monkeypatch.setattr("wherefrom.formats.tables.quantifiers.MAX_VALUES", 5)
    with pytest.raises(InputError, match="2 rows for each of 3 samples"):
        load_expression(tmp_path)


def test_a_table_saved_without_its_gene_ids_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("s1,s2,s3\n500,20,31\n7,300,90\n")
    with pytest.raises(InputError, match="first column is the sample s1"):
        load_study(tmp_path / "t.csv", pd.DataFrame({"sample": ["s1", "s2", "s3"], "group": "a"}))


def test_the_result_of_summarize_is_expression_on_its_own_scale(tmp_path):
    levels = pd.DataFrame(np.random.default_rng(0).lognormal(6, 1, (40, 3))).rename(index="g{}".format, columns=str)
    cels, layout = simulate_arrays(levels).write(tmp_path)
    summarised = summarize(cels, layout=layout, qc=False)
    loaded = load_expression(summarised)
    assert loaded.scale == "log2"
    np.testing.assert_array_equal(loaded.values, summarised.expression)


@pytest.mark.parametrize("on_disk", [False, True])
def test_anndata_logs_and_layers(tmp_path, on_disk):
    anndata, sparse = pytest.importorskip("anndata"), pytest.importorskip("scipy.sparse")
    counts = np.array([[10.0, 30, 0], [200, 400, 5], [7, 90, 2]])

    def load(x, layer=None, base=None, **layers):
        obs, var = pd.DataFrame(index=["S1", "S2", "S3"]), pd.DataFrame(index=list("abc"))
        data = anndata.AnnData(x, obs, var, layers=layers, uns={"log1p": {"base": base}})
        if x is not None:
            data.raw = anndata.AnnData(np.log1p(counts[:, :2]), obs, var[:2])
        data.write_h5ad(tmp_path / "x.h5ad")
        loaded = load_expression(tmp_path / "x.h5ad" if on_disk else data, layer=layer)
        return loaded.scale, loaded.values.to_numpy().T.round(9).tolist()

    assert (
        load(np.log1p(counts)) == load(np.log10(counts + 1), base=10) == ("log2", np.log2(counts + 1).round(9).tolist())
    )
    assert load(np.log1p(counts), "counts", counts=sparse.csr_matrix(counts)) == ("counts", counts.tolist())
    assert load(counts) == load(None, reads=counts) == ("counts", counts.tolist())
    assert load(counts, "raw") == ("log2", np.log2(counts[:, :2] + 1).round(9).tolist())
    with pytest.raises(InputError, match="--layer one of a and b"):
        load(None, a=counts, b=counts)
    with pytest.raises(InputError, match="centred and scaled"):
        load((counts - counts.mean(axis=0)) / counts.std(axis=0))
