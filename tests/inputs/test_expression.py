"""Each expression format, its scale, and its gene ids."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wherefrom
from wherefrom import InputError, summarize
from wherefrom.core.expression import infer_scale, size_factors
from wherefrom.core.run import recording
from wherefrom.inputs.expression import load_study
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


def load_expression(source, **reading):
    return load_study(source, None, **reading)[0]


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
    monkeypatch.setattr("wherefrom.formats.tables.folders.MAX_VALUES", 5)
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


def saved(tmp_path, text, name="table.csv"):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(text)
    return tmp_path / name


@pytest.mark.parametrize(
    "text",
    [
        "gene,S1,S2\ngroup,wt,ko\n{rows}",
        "gene,S1,S2\n,reads,reads\n{rows}",
        "gene,S1,S2\nAge (weeks),8,10\nRIN,7.5,9\n{rows}Mean,3,4\n",
        "gene,S1,S2\n{rows}\nNotes:,second run,\n,low yield,see book 4\n",
        "gene,S1,S2\n{rows}no_feature,9,9\nalignment_not_unique,8,8\nX__ambiguous,1,1\n",
        "gene,GSM1,GSM2\ntitle,S1,S2\n{rows}",
        "sample,age,a,b,c,d\nS1,8,10,30,1,3\nS2,9,200,400,2,4\n",
        "#,gene,S1,S2\n1,a,10,200\n2,b,30,400\n3,c,1,2\n4,d,3,4\n",
    ],
)
def test_only_genes_are_genes(tmp_path, text):
    path = saved(tmp_path, text.format(rows="a,10,200\nb,30,400\nc,1,2\nd,3,4\n"))
    with recording("test", {}) as run:
        data, _ = load_study(path, pd.DataFrame({"sample": ["S1", "S2"]}))
    assert data.values.T.to_dict("list") == {"a": [10, 200], "b": [30, 400], "c": [1, 2], "d": [3, 4]}
    assert text[0] == "#" or any(note.startswith("Left out") for note in run.notes)


def test_numbers_as_ids(tmp_path):
    for text in (",entrez_id,S1,S2\n1,780,1,200\n2,5982,3,4\n", "GeneID,S1,S2\n780,1,200\n5982,3,4\n"):
        assert list(load_expression(saved(tmp_path, text)).values.index) == ["780", "5982"]
    with pytest.raises(InputError, match="no gene ids"):
        load_expression(saved(tmp_path, "S1,S2,S3\n500,20,31\n7,300,90\n"))
    with pytest.raises(InputError, match="no header"):
        load_study(saved(tmp_path, "Actb,3,900,17\nGapdh,7,300,90\n"), pd.DataFrame({"sample": ["1", "2", "3"]}))


def test_ids_that_join_a_symbol(tmp_path):
    data = load_expression(saved(tmp_path, "gene_id,S1,S2\nENSG1|ACTB,1,200\nMSTRG.2,3,4\n"))
    assert data.annotation["symbol"].to_dict() == {"ENSG1|ACTB": "ACTB", "MSTRG.2": ""}


STAR = "N_unmapped\t9\t9\t9\nN_multimapping\t9\t9\t9\nN_noFeature\t9\t900\t9\nN_ambiguous\t1\t1\t1\n"
COUNT_FILES = {
    "{}.counts.txt": "a\t{a}\nb\t{b}\n__no_feature\t77\n",
    "{}/htseq.out": "a\tA\t{a}\nb\tB\t{b}\n__no_feature\t\t77\n",
    "run7_{}_mm10.csv": "gene,count\nb,{b}\na,{a}\n",
    "{}.cntTable": 'gene/TE\t/data/x.bam\n"a"\t{a}\n"b"\t{b}\n',
    "{}ReadsPerGene.out.tab": STAR + "a\t999\t1\t{a}\nb\t999\t2\t{b}\n",
    "{}/ReadsPerGene.out.tab": STAR + "a\t{a}\t7\t8\nb\t{b}\t9\t9\n",
    "{}/x.star_gene_counts.tsv": "# gene-model: v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\t"
    "stranded_second\ttpm_unstranded\nN_unmapped\t\t\t9\t9\t9\t\n"
    "a\tA\tlncRNA\t99\t{a}\t0\t1.5\nb\tB\tlncRNA\t99\t{b}\t1\t2.5\n",
    "{}.fc.txt": "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tx.bam\n"
    "a\t1\t5\t9\t+\t5\t{a}\nb\t1\t5\t9\t+\t5\t{b}\n",
    "{}-telescope_report.tsv": "## RunInfo\tversion:1.0.3\ttotal_fragments:9\ntranscript\ttranscript_length\t"
    "final_count\tfinal_conf\n__no_feature\t0\t5\t5\na\t900\t{a}\t1\nb\t900\t{b}\t1\n",
    "{}.gene_abund.tab": "Gene ID\tGene Name\tReference\tStrand\tStart\tEnd\tCoverage\tFPKM\tTPM\n"
    "a\tA\t1\t+\t1\t9\t1\t1\t{a}\nb\tB\t1\t+\t1\t9\t1\t1\t{b}\nb\tB\t1\t+\t20\t29\t0\t0\t0\n",
}


@pytest.mark.parametrize("name", COUNT_FILES)
def test_a_file_for_each_sample(tmp_path, name):
    counts = {"S1": {"a": 10, "b": 30}, "S2": {"a": 20, "b": 40}, "S3": {"a": 25, "b": 35}}
    for sample, genes in counts.items():
        saved(tmp_path, COUNT_FILES[name].format(**genes), name.format(sample))
    saved(tmp_path, "Status\tx.bam\nAssigned\t40\nUnassigned_Unmapped\t0\n", "S1.txt.summary")
    saved(tmp_path, "Started job on |\tJan 01\n", "S1Log.final.out")
    data, _ = load_study(tmp_path, pd.DataFrame({"sample": list(counts)}))
    assert data.values.to_dict() == counts
    assert data.scale == ("linear" if "abund" in name else "counts")


def test_a_sheet_among_the_files_is_no_sample(tmp_path):
    for sample in "ab":
        saved(tmp_path, "".join(f"g{gene}\t{gene}\n" for gene in range(9)), f"{sample}.txt")
    saved(tmp_path, "sample,day\na,1\nb,2\n", "sheet.csv")
    assert list(load_expression(tmp_path).values) == ["a", "b"]


def test_telescope_lists_only_loci_with_reads_and_other_programs_list_all(tmp_path):
    for kind, header in (("telescope", "transcript\tcount\n"), ("htseq", "")):
        saved(tmp_path, header + "a\t5\nb\t6\nc\t7\n", f"{kind}/S1-TE_counts.tsv")
        saved(tmp_path, header + "d\t8\na\t9\n", f"{kind}/S2-TE_counts.tsv")
    assert load_expression(tmp_path / "telescope").values.to_dict("list") == {"S1": [5, 6, 7, 0], "S2": [9, 0, 0, 8]}
    with pytest.raises(InputError, match="cut short"):
        load_expression(tmp_path / "htseq")


TRANSCRIPTS = {
    "genes.gtf": "".join(
        f'1\tx\texon\t1\t9\t.\t+\t.\tgene_id "{gene}"; transcript_id "{name}"; gene_name "{gene.lower()}";\n'
        for name, gene in (("t1", "A"), ("t1", "A"), ("t2", "A"), ("t3", "B"))
    ),
    "genes.gff3": "##gff-version 3\n"
    + "".join(
        f"1\tx\tmRNA\t1\t9\t.\t+\t.\tID=transcript:{name};Parent=gene:{gene}\n"
        f"1\tx\tgene\t1\t9\t.\t+\t.\tID=gene:{gene};Name={gene.lower()};gene_id={gene}\n"
        for name, gene in (("t1", "A"), ("t2", "A"), ("t3", "B"))
    ),
    "tx2gene.tsv": "transcript_id\tgene_id\tgene_name\nt1\tA\ta\nt2\tA\ta\nt3\tB\tb\n",
}


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_an_isoform_switch_is_no_change_in_the_gene(tmp_path, name):
    for sample, (short, long) in {"S1": (400, 0), "S2": (0, 400)}.items():
        rows = f"t1.1\t100\t{short}\t{short}\nt2.1\t900\t{long}\t{9 * long}\nt3.1\t500\t400\t2000\n"
        saved(tmp_path, "Name\tEffectiveLength\tTPM\tNumReads\n" + rows, f"salmon/{sample}/quant.sf")
    data = load_expression(tmp_path / "salmon", transcripts=saved(tmp_path, TRANSCRIPTS[name], name))
    # A's molecules are 500 bases long on average, as B's are, and as many.
    np.testing.assert_allclose(data.values, [[1200, 2800], [1200, 2800]])
    assert data.annotation["symbol"].to_dict() == {"A": "a", "B": "b"}


@pytest.mark.parametrize(
    "table",
    [
        "Transcript stable ID\tGene type\tGene stable ID\nt1\tcoding\tG1\nt2\tcoding\tG2\n",
        "gene_name\tgene_biotype\tgene_id\ttx_id\nA\tcoding\tG1\tt1\nA\tcoding\tG2\tt2\n",
        "t1\tG1\tpseudogene\nt2\tG2\tpseudogene\n",
    ],
    ids=["type first", "symbol first", "no header"],
)
def test_transcripts_are_summed_by_gene_id_not_by_type_or_symbol(tmp_path, table):
    counts = pd.DataFrame({"a": [100, 200], "b": [300, 400]}, ["t1", "t2"])
    data = load_expression(counts, transcripts=saved(tmp_path, table, "tx.tsv"), scale="counts")
    assert data.values["a"].to_dict() == {"G1": 100, "G2": 200}


def test_a_characteristic_that_geo_gives_twice_keeps_both_values(tmp_path):
    rows = ["geo_accession\tG1\tG2", "characteristics_ch1\tdrug: a\tdrug: a", "characteristics_ch1\tdrug: b\tdrug: a"]
    table = "!series_matrix_table_begin\nID_REF\tG1\tG2\np\t1\t2\nq\t3\t4\n!series_matrix_table_end\n"
    path = saved(tmp_path, "".join(f"!Sample_{row}\n" for row in rows) + table, "matrix.txt")
    assert load_expression(path, scale="linear").sample_info["drug"].tolist() == ["a; b", "a"]


def test_what_a_file_says_of_its_scale(tmp_path):
    rng = np.random.default_rng(0)
    linear = pd.DataFrame(rng.lognormal(5, 2, (300, 3)), columns=list("abc")).rename("g{}".format)

    def load(table, name, title=""):
        return load_expression(saved(tmp_path, title + table.to_csv(), name))

    assert load(linear, "salmon.merged.gene_counts_length_scaled.csv").scale == "counts"
    assert load(linear, "normalized_counts.csv").scale == load(linear, "table.csv").scale == "linear"
    assert load((linear * [20, 30, 50]).where(linear > 20, 0), "table.csv").scale == "counts"
    cpm = linear / linear.sum() * 1e6
    for loaded, true in (
        (load(np.log1p(linear), "table.csv", "Values are ln(TPM + 1)\n"), linear),
        (load(np.log10(linear + 1), "log10_tpm.csv"), linear),
        (load(np.log1p(cpm), "table.csv"), cpm),
        (load(np.log2(linear + 1), "LN_samples.csv"), linear),
    ):
        np.testing.assert_allclose(loaded.values, np.log2(true + 1))
    with pytest.raises(InputError, match=r"bases 2\.72 and 2"):
        load(np.log1p(linear), "log2.csv", "# natural logs\n")


def test_ln_in_a_name_is_never_passed_over(tmp_path):
    linear = pd.DataFrame(np.random.default_rng(0).lognormal(5, 2, (300, 3))).rename("g{}".format).add_prefix("s")
    natural, log2 = np.log1p(linear).to_csv(), np.log2(linear + 1)
    for name in ("expression_ln.csv", "ln-values.csv", "tpmLn.csv"):
        with pytest.raises(InputError, match="ln could be a lymph node or"):
            load_expression(saved(tmp_path, natural, name))
    np.testing.assert_allclose(load_expression(saved(tmp_path, natural, "ln_natural_log.csv")).values, log2)
    for name, scale in (("spleen_ln.csv", "log2"), ("spleen_ln_log2.csv", None), ("kiln.csv", None), ("LN.csv", None)):
        with recording("test", {}) as run:
            np.testing.assert_allclose(load_expression(saved(tmp_path, log2.to_csv(), name), scale=scale).values, log2)
        assert any("lymph node" in note for note in run.notes) == (name == "LN.csv")
    assert load_expression(saved(tmp_path, linear.round().to_csv(), "counts_ln.csv")).scale == "counts"


def test_counts_and_fpkm_side_by_side(tmp_path):
    path = saved(tmp_path, "gene,S1_count,S2_count,S1_fpkm,S2_fpkm\na,10,20,1.5,2.5\n")
    assert load_expression(path).values.loc["a"].to_dict() == {"S1": 10, "S2": 20}
    assert load_expression(path, scale="linear").values.loc["a"].to_dict() == {"S1": 1.5, "S2": 2.5}


def test_renamed_files_of_kallisto_have_no_order_for_a_cls_file(tmp_path):
    (folder := tmp_path / "GSE1_RAW").mkdir()
    for name in ("WT", "KO"):
        rows = "target_id\tlength\teff_length\test_counts\ttpm\nt1\t9\t5\t30\t750000\nt2\t9\t5\t10\t250000\n"
        (folder / f"{name}.txt").write_text(rows)
    assert load_expression(folder).values["WT"].to_dict() == pytest.approx({"t1": 30, "t2": 10})
    with pytest.raises(InputError, match="names no samples"):
        load_study(folder, saved(tmp_path, "2 2 1\n# WT KO\n0 1\n", "groups.cls"))
    cells = pd.DataFrame({"sample": ["WT", "KO"], "T": [100, 200], "B": [200, 100]})
    with pytest.raises(InputError, match="names no samples"):
        wherefrom.assign(folder, cells, samples=tmp_path / "groups.cls")


def test_row_numbers_above_a_note(tmp_path):
    table = saved(tmp_path, ",gene,a,b\n1,x,1,2\n2,y,3,4\n3,z,5,6\n\ncounted twice\n")
    assert load_expression(table, scale="counts").values["a"].to_dict() == {"x": 1, "y": 3, "z": 5}
