import json

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.loci.conftest import laid_out
from wherefrom.core.sequences import decode
from wherefrom.formats.genomic.regions import read_regions

VIRUS = decode(np.random.default_rng(3).integers(4, size=600))


@pytest.fixture(scope="module")
def database(command, files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loci")
    (folder / "genes.bed").write_text("1\t100\t900\tGENE1\t0\t-\n")
    (folder / "virus.fa").write_text(f">virus\n{VIRUS}\n")
    others = ("--genes", folder / "genes.bed", "--outside", folder / "virus.fa")
    done = command("loci", files["genome.fa.out"], "--families", files["families.tsv"], *others, "-o", folder / "out")
    assert done.exit_code == 0, done.stderr
    return folder / "out"


def test_the_files_agree(database, simulated):
    gtf, bed = (read_regions(database / name).drop(columns="line") for name in ("loci.gtf", "loci.bed"))
    assert gtf.equals(bed)
    loci = pd.read_csv(database / "loci.tsv", sep="\t", index_col="locus")
    assert (gtf["end"] - gtf["start"]).groupby(gtf["locus"]).sum().to_dict() == loci["bases"].to_dict()
    assert loci.loc[["GENE1", "virus"], ["chrom", "repertoire"]].to_numpy().tolist() == [
        ["chr1", "gene"],
        ["virus", "outside"],
    ]
    assert all('locus "' in line for line in (database / "loci.gtf").read_text().splitlines())
    assert json.loads((database / "run.json").read_text())["summary"]["repeat_loci"] == len(simulated.truth)
    assert "solo LTR" in (database / "report.html").read_text()


def test_fragments_are_the_input_rows_of_the_class(database, simulated):
    columns = ["chrom", "start", "end", "strand", "name"]
    expected = simulated.annotation[simulated.annotation["element"] >= 0][columns]
    assert (
        pd.read_csv(database / "fragments.tsv", sep="\t")[columns].to_numpy().tolist() == expected.to_numpy().tolist()
    )


def test_design_takes_the_database_as_it_stands(database, files):
    from_folder, from_bed = (wherefrom.design(path, files["genome.fa"]) for path in (database, database / "loci.bed"))
    assert from_folder.probes.equals(from_bed.probes)
    probes = from_folder.probes
    assert {"virus", "GENE1"} < set(probes["locus"])
    assert {"5LTR", "internal", "3LTR", "LTR"} < set(probes["region"])
    inside = probes.merge(read_regions(database / "loci.gtf"), on=["locus", "region"], suffixes=("", "_exon"))
    assert len(inside.query("start >= start_exon and end <= end_exon")) == len(probes)


def test_lncrnas_lose_their_repeats_of_any_class(tmp_path):
    (tmp_path / "lnc.bed").write_text("chr1\t49000\t51000\tKEPT\t0\t+\nchr1\t50010\t50200\tALL_ALU\t0\t+\n")
    result = wherefrom.loci(laid_out("AluY", 5_000, "LTR7"), lncrnas=tmp_path / "lnc.bed")
    assert result.exons[["start", "end"]][:2].to_numpy().tolist() == [[49_000, 50_000], [50_300, 51_000]]
    assert any("ALL_ALU" in text for text in result.notes)


def test_lncrnas_are_masked_by_lower_case_when_there_is_no_annotation(tmp_path):
    (tmp_path / "lnc.bed").write_text("1\t0\t300\tLNC\t0\t+\n")
    (tmp_path / "genome.fa").write_text(f">chr1\n{VIRUS[:100]}{VIRUS[100:200].lower()}{VIRUS[200:]}\n")
    result = wherefrom.loci(lncrnas=tmp_path / "lnc.bed", genome=tmp_path / "genome.fa")
    assert result.exons[["start", "end"]].to_numpy().tolist() == [[0, 100], [200, 300]]
    assert result.loci["chrom"].tolist() == ["chr1"]
    assert result.write(tmp_path / "out").joinpath("report.html").exists()
    with pytest.raises(wherefrom.InputError, match="needs a repeat annotation"):
        wherefrom.loci(lncrnas=tmp_path / "lnc.bed")


def test_names_that_look_like_code_stay_text(tmp_path):
    table = laid_out("LTR7", 5_000, "LTR7", 5_000, "LTR7")
    table = table.assign(genoName=["=SUM(A1)", "<script>", "chr1"], repName=["<script>", "=SUM(A1)", "-x$^$"])
    folder = wherefrom.loci(table).write(tmp_path / "out", figures="pdf")
    for name in ("loci.tsv", "fragments.tsv", "families.tsv"):
        cells = (folder / name).read_text().split()
        assert not [cell for cell in cells if cell.startswith(("=", "-"))]
    assert "'=SUM(A1)" in (folder / "fragments.tsv").read_text()
    report = (folder / "report.html").read_text()
    assert report.count("<script") == report.count("</script>")


def test_an_outside_sequence_may_not_take_a_chromosomes_name(tmp_path):
    (tmp_path / "virus.fa").write_text(f">chr1\n{VIRUS}\n")
    with pytest.raises(wherefrom.InputError, match="Rename"):
        wherefrom.loci(laid_out("LTR7"), outside=tmp_path / "virus.fa")


@pytest.mark.parametrize("arguments", [(), ("--prototypes", "p.fa"), ("a.out", "--features", "f.gff")])
def test_incomplete_options_are_bad_usage(command, tmp_path, arguments):
    assert command("loci", *arguments, "-o", tmp_path / "out").exit_code == 2
