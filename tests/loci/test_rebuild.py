import pandas as pd
import pytest

import wherefrom
from tests.loci.conftest import FAMILIES, laid_out
from wherefrom.formats.genomic.repeat_models import read_library
from wherefrom.loci import nomenclature

K, ALUS = "HERVK-int", ["AluY"] * 20
PROVIRUS = ["LTR5A", K, "LTR5A"]
# The pieces, the locus of each LTR-class piece, and each locus's structure.
CASES = {
    "provirus": (PROVIRUS, "aaa", "complete"),
    "solo LTR in two pieces": ([("LTR5A", 0, 400), "AluY", ("LTR5A", 400, 1000)], "aa", "solo_LTR"),
    "two solo LTRs": (["LTR5A", 200, "LTR5A"], "ab", "solo_LTR solo_LTR"),
    "pieces named after sisters": ([("LTR5A", 0, 400), "AluY", ("LTR5B", 405, 1000)], "aa", "solo_LTR"),
    "one LTR": (["LTR5A", (K, 0, 3000)], "aa", "truncated"),
    "long insertion": (["LTR5A", (K, 0, 3000), *ALUS, (K, 3000, 7500), "LTR5A"], "aaaa", "complete"),
    "long gap of unique sequence": ([(K, 0, 3000), 6000, (K, 3000, 7500)], "ab", "truncated truncated"),
    "insertion at the junction": (["LTR5A", *ALUS, K, "LTR5A"], "aaa", "complete"),
    "distant LTR": (["LTR5A", 3000, K], "ab", "solo_LTR truncated"),
    "LTR of another family": (["LTR7", 300, K], "ab", "solo_LTR truncated"),
    "tandem proviruses": ([*PROVIRUS, K, "LTR5A"], "aaabb", "complete truncated"),
    "nested provirus": (["LTR5A", (K, 0, 3000), *PROVIRUS, (K, 3000, 7500), "LTR5A"], "aabbbaa", "complete complete"),
    "nested solo LTR": ([(K, 0, 3000), "LTR5B", (K, 3000, 7500)], "aba", "truncated solo_LTR"),
    "provirus in a solo LTR": ([("LTR5B", 0, 500), *PROVIRUS, ("LTR5B", 500, 1000)], "abbba", "solo_LTR complete"),
    "local duplication": (["LTR5A", (K, 0, 3000), 50, (K, 2700, 2900), (K, 2900, 7500), "LTR5A"], "aaaaa", "complete"),
    "model starts again": ([(K, 4000, 7000), 900, (K, 500, 2000)], "ab", "truncated truncated"),
}


def grouping(result):
    return "".join("abcdefg"[code] for code in pd.factorize(result.fragments["locus"])[0])


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize("case", CASES)
def test_elements_are_rebuilt(case, strand):
    pieces, groups, structures = CASES[case]
    result = wherefrom.loci(laid_out(*pieces, strand=strand), families=FAMILIES)
    assert grouping(result) == groups
    assert (
        result.loci.set_index("locus")["structure"][result.fragments["locus"].unique()].tolist() == structures.split()
    )


@pytest.mark.parametrize("strand", "+-")
def test_regions_run_from_five_prime_and_leave_out_insertions(strand):
    result = wherefrom.loci(
        laid_out("LTR5A", (K, 0, 3000), "AluY", (K, 3000, 7500), "LTR5A", strand=strand), families=FAMILIES
    )
    exons = result.exons if strand == "+" else result.exons[::-1]
    assert exons["region"].tolist() == ["5LTR", "internal", "internal", "3LTR"]
    assert (exons["end"] - exons["start"]).tolist() == [1000, 3000, 4500, 1000]
    assert result.loci["locus"].tolist() == [f"HML2_chr1_{exons['start'].min()}"]


def test_opposite_strands_stay_apart():
    table = laid_out("LTR5A", K)
    table.loc[0, ["strand", "repStart", "repLeft"]] = "-", 0, 1
    assert grouping(wherefrom.loci(table, families=FAMILIES)) == "ab"


def test_ltrs_are_paired_by_name_or_by_junctions_seen_elsewhere():
    assert grouping(wherefrom.loci(laid_out("MER41B", 300, ("MER41-int", 500, 3000)))) == "aa"
    gapped = ["LTR7", 300, ("HERVH-int", 500, 3000)]
    assert grouping(wherefrom.loci(laid_out(*gapped))) == "ab"
    assert grouping(wherefrom.loci(laid_out(*gapped, 9000, "LTR7", "HERVH-int", "LTR7"))) == "aabbb"


def test_overlapping_hits_of_sister_models_make_one_locus():
    result = wherefrom.loci(laid_out(("LTR5B", 0, 900), -900, "LTR5A", K, "LTR5A", -950, ("LTR5B", 50, 1000)))
    assert grouping(result) == "aaaaa"
    assert result.fragments["best"].tolist() == [False, True, True, True, False]
    assert result.loci[["structure", "bases"]].to_numpy().tolist() == [["complete", 9500]]


def test_a_de_novo_model_is_called_an_ltr_only_on_evidence():
    short, long = "rnd-1_family-1", "rnd-1_family-2"
    assert wherefrom.loci(laid_out(short)).loci["structure"].tolist() == ["unresolved"]
    flanked = wherefrom.loci(laid_out(short, 9000, short, long, short))
    assert flanked.loci["structure"].tolist() == ["solo_LTR", "complete"]


@pytest.mark.parametrize(
    "choice", [{"classes": "LINE"}, {"classes": "line/l1"}, {"family": "LINE-1"}, {"family": "L1"}]
)
def test_line_1(choice):
    table = laid_out(("L1PA3", 0, 2000), "AluY", ("L1PA4", 2000, 6150), 500, ("L1PA3", 5000, 6150), "LTR7")
    result = wherefrom.loci(table, **choice)
    assert grouping(result) == "aab"
    assert result.loci["structure"].tolist() == ["complete", "truncated"]


def test_the_three_dfam_pieces_of_an_l1_make_one_element(tmp_path):
    pieces = [("L1HS_5end", 2136, 1001), ("L1P1_orf2", 3294, 3110), ("L1HS_3end", 902, 6255)]
    lines = [f"chr1 - {name} 900 0 0 1 {size} + {at} {at + size - 1} 0 0 9999 -\n" for name, size, at in pieces]
    (tmp_path / "hits").write_text("".join(lines))
    assert wherefrom.loci(tmp_path / "hits", classes="LINE").loci["structure"].tolist() == ["complete"]


def test_choosing_an_ltr_keeps_its_proviruses_whole():
    result = wherefrom.loci(laid_out(*PROVIRUS, 5_000, "LTR5A", 5_000, "LTR7"), family="LTR5A")
    assert result.loci["structure"].tolist() == ["complete", "solo_LTR"]


def test_tandem_alus_are_not_joined():
    assert grouping(wherefrom.loci(laid_out("AluY", "AluY"), classes="SINE")) == "ab"


def test_an_absent_class_names_those_present():
    with pytest.raises(wherefrom.InputError, match=r"class LTR.*SINE"):
        wherefrom.loci(laid_out("AluY"))


def test_simulated_elements_are_recovered(simulated, files):
    found = wherefrom.loci(files["genome.fa.out"], families=files["families.tsv"]).loci
    columns = ["chrom", "start", "end", "strand", "family", "structure"]
    assert found[columns].to_numpy().tolist() == simulated.truth[columns].to_numpy().tolist()


def test_names_depend_on_neither_row_order_nor_other_loci(files, tmp_path):
    lines = files["genome.fa.out"].read_text().splitlines(keepends=True)
    (tmp_path / "part.out").write_text("".join(line for line in lines[::-1] if " chr2 " in line))
    whole, part = (wherefrom.loci(path).loci for path in (files["genome.fa.out"], tmp_path / "part.out"))
    assert part["locus"].tolist() == whole["locus"][whole["chrom"] == "chr2"].tolist()


def test_classes_read_from_names_agree_with_dfam(shared_data):
    library = read_library(shared_data / "design/hmm/dfam1132_consensus.fa.gz")[:1132]
    is_ltr = library["classification"].str.startswith("LTR")
    assert ((library.index.map(nomenclature.class_of) == "LTR") == is_ltr).mean() > 0.995


def test_a_library_gives_classes_and_lengths_to_hits(tmp_path):
    (tmp_path / "hits").write_text("chr1 - mine 900 0 0 1 100 + 1001 1100 0 0 9999 -\n")
    (tmp_path / "library.fa").write_text(">mine#SINE/tRNA\n" + "ACGT" * 100)
    found = wherefrom.loci(tmp_path / "hits", library=tmp_path / "library.fa", classes="SINE").loci
    assert found[["structure", "coverage"]].to_numpy().tolist() == [["truncated", 0.25]]
