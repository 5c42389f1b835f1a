import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import wherefrom
from wherefrom import InputError
from wherefrom.differential.loci import collapse_to_loci, overlap_regions, tally_families
from wherefrom.formats.affymetrix.probeset_annotation import read_probeset_annotation
from wherefrom.simulate.comparisons import simulate_comparison
from wherefrom.simulate.repeats import simulate_repeats


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Two probesets a locus. The first 20 of 200 loci are induced, and are all in one family."""
    folder, study = tmp_path_factory.mktemp("loci"), simulate_comparison(genes=400, changed=0)
    study.expression.iloc[:40, 4:] += 3
    number = np.arange(200)
    loci = pd.DataFrame({"locus": [f"L{n}" for n in number], "chrom": "chr1", "start": number * 1000})
    loci = loci.assign(end=loci["start"] + 500, strand="-", family=np.where(number < 30, "HERV-H", "MLT1"))
    probes = pd.DataFrame({"probeset": study.expression.index.repeat(3), "locus": np.repeat(loci["locus"], 6)})
    (folder / "design").mkdir()
    loci.to_csv(folder / "design/loci.tsv", sep="\t", index=False)
    probes.to_csv(folder / "design/probes.tsv", sep="\t", index=False)
    probes.merge(loci).to_csv(folder / "table.csv", index=False)
    (folder / "other.bed").write_text("1\t400\t10100\n1\t90000\t90010\n")
    study.write(folder)
    return folder


def compare(folder, **options):
    return wherefrom.compare(folder / "expression.tsv", folder / "samples.tsv", scale="log2", min_fold=4, **options)


def test_loci_families_and_overlap(planted, tmp_path):
    result = compare(planted, annotation=planted / "design", regions=planted / "other.bed")
    result.write(tmp_path / "out")
    bed = pd.read_csv(tmp_path / "out/loci.bed", sep="\t", header=None)
    assert bed[[0, 1, 2, 3, 5]].to_numpy().tolist() == [
        ["chr1", n * 1000, n * 1000 + 500, f"L{n}", "-"] for n in range(20)
    ]
    assert result.families.loc["HERV-H", "p"] == pytest.approx(0.15**20)
    assert (result.overlap.shared_loci, result.overlap.shared_bases) == (11, 100 + 9 * 500 + 100)
    assert result.overlap.p == pytest.approx(stats.binomtest(11, 20, 12 / 200, alternative="greater").pvalue)
    assert "excess in HERV-H" in result.answer


def test_one_table_serves_as_well_as_a_design_folder(planted):
    one, other = (compare(planted, annotation=planted / name).loci for name in ("table.csv", "design"))
    pd.testing.assert_frame_equal(one, other)


def test_no_calls_still_give_a_report(planted, tmp_path):
    result = compare(planted, annotation=planted / "design", regions=planted / "other.bed", min_intensity=1e9)
    result.write(tmp_path / "out")
    assert (tmp_path / "out/loci.bed").read_text() == ""
    assert result.overlap.p == result.families["p"].min() == 1


def test_wrong_annotation_or_assembly_is_refused(planted, tmp_path):
    with pytest.raises(InputError, match="No probeset is in the annotation"):
        compare(planted, annotation=pd.read_csv(planted / "table.csv").assign(probeset="x", locus="y"))
    with pytest.raises(InputError, match="needs a column named locus"):
        compare(planted, annotation=pd.read_csv(planted / "table.csv").drop(columns="locus"))
    (tmp_path / "fly.bed").write_text("2L\t1\t9\n")
    with pytest.raises(InputError, match="same genome assembly"):
        compare(planted, annotation=planted / "design", regions=tmp_path / "fly.bed")


def test_counts_by_locus_take_the_folder_or_result_of_loci(tmp_path):
    files = simulate_repeats().write(tmp_path)
    database = wherefrom.loci(files["genome.fa.out"], families=files["families.tsv"])
    loci = pd.read_csv(database.write(tmp_path / "loci", report=False) / "loci.tsv", sep="\t", index_col="locus")
    study = simulate_comparison(genes=len(loci) + 500, changed=0, counts=True)
    counts = study.expression.set_axis([*loci.index, *study.expression.index[len(loci) :]])
    family = loci["family"].iloc[0]
    counts.loc[loci.index[loci["family"] == family], "B1":] *= 8
    results = [
        wherefrom.compare(counts, study.samples, annotation=given, locus=named)
        for given, named in ((database, ()), (tmp_path / "loci", loci.index[2::-1]), (tmp_path / "loci/loci.gtf", ()))
    ]
    for result in results:
        pd.testing.assert_frame_equal(result.loci, results[0].loci)
        assert result.summary["enriched_families"] == [family]
        assert "probeset" not in result.answer
    drawn = [[label.get_text() for label in result.plot("heatmap").axes[0].get_yticklabels()] for result in results]
    assert len(drawn[0]) == min(results[0].summary["called_loci"], 50)
    assert drawn[1] == list(loci.index[2::-1])
    with pytest.raises(InputError, match="no locus named nowhere"):
        wherefrom.compare(counts, study.samples, annotation=database, locus="nowhere")


def test_null_locus_p_is_uniform_however_many_probesets():
    rng = np.random.default_rng(0)
    locus = np.repeat(np.arange(4000), np.tile([1, 8], 2000))
    tests = pd.DataFrame({"locus": locus, "p": rng.random(len(locus)), "log2_fold": 1.0, "called": False})
    loci = collapse_to_loci(tests, pd.DataFrame(index=np.arange(4000)), 0.05)
    for _, members in loci.groupby("probesets"):
        assert stats.kstest(members["p"], "uniform").statistic < 0.035


def test_family_test_is_not_misled_by_probeset_counts():
    rng = np.random.default_rng(0)
    family = rng.integers(0, 200, 40_000)
    loci = pd.DataFrame({"family": family.astype(str), "probesets": 1 + family % 6, "p": 0.5})
    families = tally_families(loci.assign(called=rng.random(len(loci)) < 0.1))
    assert (families["p"] < 0.05).mean() <= 0.06 < (families["p_by_probesets"] < 0.05).mean()


def test_overlap_test_is_not_misled_by_locus_length():
    rng = np.random.default_rng(0)
    start, long = np.arange(5000) * 10_000, rng.random(5000) < 0.3
    loci = pd.DataFrame(
        {"chrom": "1", "start": start, "end": start + np.where(long, 8000, 500) + rng.integers(0, 99, 5000)}
    )
    points = rng.integers(0, 50_000_000, 2000)
    regions = pd.DataFrame({"chrom": "1", "start": points, "end": points + 50})
    _, overlap = overlap_regions(loci.assign(called=rng.random(5000) < np.where(long, 0.3, 0.02)), regions)
    assert overlap.shared_loci == pytest.approx(overlap.expected, rel=0.2)


spans = st.lists(st.tuples(st.sampled_from("12"), st.integers(0, 40), st.integers(0, 15)), min_size=1, max_size=8)


@given(spans, spans)
def test_shared_bases_equal_a_count_of_each_base(ours, theirs):
    def table(rows):
        return pd.DataFrame([(c, s, s + n) for c, s, n in rows], columns=["chrom", "start", "end"])

    def bases(rows):
        return {(c, position) for c, s, n in rows for position in range(s, s + n)}

    theirs = [*theirs, (ours[0][0], 3, 4)]
    shared, overlap = overlap_regions(table(ours).assign(called=True), table(theirs))
    assert list(shared) == [len(bases([row]) & bases(theirs)) for row in ours]
    assert (overlap.called_bases, overlap.shared_bases) == (len(bases(ours)), len(bases(ours) & bases(theirs)))


cells = st.sampled_from(["", "a", "b", "1", "20", "-3", "1.5", "NA", "x y"])
names = st.sampled_from(["probeset", "Probe", "locus", "CHROM", "start", "End", "family", "gene", "other"])


@given(st.lists(names, max_size=3), st.lists(st.lists(cells, min_size=8, max_size=8), max_size=4))
def test_any_annotation_is_read_or_refused(extra, rows):
    columns = ["probeset", "locus", "chrom", "start", "end", *extra]
    try:
        annotation = read_probeset_annotation(pd.DataFrame([row[: len(columns)] for row in rows], columns=columns))
        assert annotation.probesets().index.is_unique
        assert annotation.loci().eval("start <= end").all()
    except InputError:
        pass
