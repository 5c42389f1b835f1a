"""GTF and GFF3 by their specifications."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.core.run import recording
from wherefrom.formats.genomic.gff import feature_attributes
from wherefrom.formats.genomic.regions import read_regions


@pytest.fixture(scope="module")
def loci(tmp_path_factory):
    path = tmp_path_factory.mktemp("gff") / "genes"

    def read(*lines, separator="\t", **options):
        rows = (line.split(" ", 4) for line in lines)
        text = (separator.join(["c", "lab", kind, a, b, ".", strand, ".", rest]) for kind, a, b, strand, rest in rows)
        path.write_text("\n".join(text))
        found = read_regions(path, **options).groupby("locus")
        return {name: sorted(set(zip(own["start"] + 1, own["end"], strict=True))) for name, own in found}

    return read


NCBI = [
    "region 1 9000 + ID=c:1..9000;chromosome=1",
    "operon 100 2000 + ID=op",
    "gene 100 900 + ID=a%2C1;Parent=op",
    "mRNA 100 900 + ID=t%2C1;Parent=a%2C1",
    "exon 100 200 + Parent=t%2C1",
    "exon 800 900 + Parent=t%2C1,t2",
    "CDS 150 200 + ID=p;Parent=t%2C1",
    "gene 800 2000 + ID=b;Parent=op",
    "mRNA 800 2000 + ID=t2;Parent=b",
    "exon 1900 2000 + Parent=t2",
    "gene 3000 4000 - ID=coding",
    "mRNA 3000 4000 - ID=coding;Parent=coding",
    "CDS 3000 3100 - ID=q;Parent=coding",
    "CDS 3900 4000 - ID=q;Parent=coding",
    "pseudogene 5000 5100 + ID=bare",
    "cDNA_match 100 200 + ID=aln;Target=NM_1 1 101 +",
    "protein_match 100 900 + ID=hit",
    "match_part 100 200 + Parent=hit",
    "enhancer 6000 6100 . ID=e",
    "LTR_retrotransposon 7000 8000 + ID=te",
    "CDS 7200 7500 + Parent=te",
    "repeat_region 8200 8300 + ID=rep",
]


@given(st.permutations(NCBI))
def test_gff3_in_any_order_gives_the_genes(loci, lines):
    assert loci(*lines) == {
        "a,1": [(100, 200), (800, 900)],
        "b": [(800, 900), (1900, 2000)],
        "coding": [(3000, 3100), (3900, 4000)],
        "bare": [(5000, 5100)],
        "te": [(7000, 8000)],
        "rep": [(8200, 8300)],
    }


def test_what_is_no_gene_is_named_in_a_note(loci):
    with recording("loci", {}) as run:
        assert set(loci(*NCBI, genes_only=True)) == {"a,1", "b", "coding", "bare"}
    assert "cDNA_match (1)" in run.notes[0]
    assert loci("cDNA_match 1 9 + ID=aln") == {"aln": [(1, 9)]}


@pytest.mark.parametrize("separator", ["\t", " "])
def test_gtf_values_may_hold_semicolons(loci, separator):
    lines = [f'exon {n}0 {n}5 + note "a; gene_id x"; gene_id "PIP1;{n}"; level 2; # gene_id "no";' for n in (1, 2)]
    assert loci(*lines, separator=separator) == {"PIP1;1": [(10, 15)], "PIP1;2": [(20, 25)]}


@pytest.mark.parametrize("dialect", [{}, {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}])
def test_attributes_quoted_again_by_a_spreadsheet_or_r(dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerow(['gene_id "A;1"; transcript_id ""; level 2; x "a=b";'])
    assert feature_attributes(text.getvalue()) == {"gene_id": "A;1", "transcript_id": "", "level": "2", "x": "a=b"}


def test_lines_that_name_only_their_transcript_join_its_gene(loci):
    lines = ["gene 1 90 + g1", "transcript 1 90 + g1.t1", 'CDS 1 9 + transcript_id "g1.t1"; gene_id "g1";']
    assert loci(*lines, 'CDS 80 90 + transcript_id "g1.t1";') == {"g1": [(1, 9), (80, 90)]}


@pytest.mark.parametrize(
    ("start", "strand", "transcript", "copies"),
    [(901, "-", "NR_2", 2), (901, "+", "NR_1_2", 2), (9000001, "+", "NR_1", 2), (901, "+", "NR_2", 1)],
)
def test_one_id_in_two_places_is_two_loci(loci, start, strand, transcript, copies):
    exons = [(1, "+", "NR_1"), (501, "+", "NR_1"), (start, strand, transcript)]
    found = loci(*(f'exon {at} {at + 9} {side} gene_id "G"; transcript_id "{name}";' for at, side, name in exons))
    first, second = [(1, 10), (501, 510)], [(start, start + 9)]
    assert found == ({"G": first + second} if copies == 1 else {"G_c_0": first, f"G_c_{start - 1}": second})


def test_an_id_that_recurs_in_joined_files_belongs_to_the_gene_around_it(loci):
    lines = ["gene {0}1 {0}9 + ID=g{0}", "mRNA {0}1 {0}9 + ID=t;Parent=g{0}", "exon {0}2 {0}5 + Parent=t"]
    assert loci(*(line.format(n) for line in lines for n in (2, 1))) == {"g1": [(12, 15)], "g2": [(22, 25)]}
