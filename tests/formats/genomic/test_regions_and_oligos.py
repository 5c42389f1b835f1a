import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.core.errors import InputError
from wherefrom.core.sequences import match_chromosomes
from wherefrom.formats import fasta
from wherefrom.formats.genomic.oligos import read_probe_list
from wherefrom.formats.genomic.regions import read_regions
from wherefrom.inputs.targets import read_targets

names = st.text("abcXYZ019_.", min_size=2, max_size=8)
spans = st.lists(
    st.tuples(names, st.integers(0, 10**9), st.integers(1, 5000), st.sampled_from("+-.")), min_size=1, max_size=6
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("readers") / "file"

    def save(text, newline="\n", mark="", squeeze=False):
        content = (mark + text.replace("\n", newline)).encode()
        path.write_bytes(gzip.compress(content) if squeeze else content)
        return path

    return save


habits = st.tuples(st.sampled_from(["\n", "\r\n", "\r", "\n\n"]), st.sampled_from(["", "\ufeff"]), st.booleans())


@given(st.lists(st.tuples(names, st.text("ACGTNRacgtn", max_size=90)), min_size=1), st.integers(1, 70), habits)
def test_fasta_is_read_back_whatever_the_line_ends_and_blocks(saved, records, width, habit):
    path = saved(fasta.fasta_text([(f"{name} a>b", bases) for name, bases in records], width).rstrip("\n"), *habit)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fasta, "BLOCK_BYTES", 2 * width)
        read = [(record.name, record.letters.decode(), record.description) for record in fasta.read_fasta(path)]
    assert read == [(*record, "a>b") for record in records]
    assert fasta.is_fasta(path)


@given(spans, habits)
def test_bed_gtf_and_gff3_agree(saved, rows, habit):
    expected = [(chrom, start, start + size, strand, f"g{i}") for i, (chrom, start, size, strand) in enumerate(rows)]
    bed = "track name=x\nchrom\tstart\tend\n" + "".join(f"{c}\t{s}\t{e}\t{n}\t0\t{d}\n" for c, s, e, d, n in expected)
    gtf = gff = "##comment\n"
    for chrom, start, end, strand, name in expected:
        line = f"{chrom}\tsrc\t{{}}\t{start + 1}\t{end}\t.\t{strand}\t.\t{{}}\n"
        gtf += line.format("gene", f'gene_id "{name}";') + line.format("exon", f'gene_id "{name}"; transcript_id "t";')
        gff += line.format("gene", f"ID={name}") + line.format("mRNA", f"ID=t{name};Parent={name}")
        gff += line.format("exon", f"Parent=t{name}")
    for text in (bed, gtf, gff):
        regions = read_regions(saved(text, *habit))
        assert list(regions.iloc[:, :5].itertuples(index=False, name=None)) == expected


@given(st.text("ACGT>\t\n 019-+.#;", max_size=60))
def test_any_text_is_read_or_refused(saved, text):
    for read in (read_regions, lambda path: list(fasta.read_fasta(path))):
        try:
            assert len(read(saved(text)))
        except InputError as error:
            assert "file" in str(error)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("c\t5\t9\nc\t5\tx\n", "line 2: 'x' is not a whole number"),
        ("c\tNA\t9\nc\t5\t9\n", "line 1: 'NA'"),
        ("c\t1e+05\t1.23E+07\n", "'1.23E.07' is not"),
        ("c\t5\t9\n\t5\t9\tTotal\n", "line 2: the sequence's name"),
        ("c\t9\t5\n", "lies after end"),
        ("c\t5\t9\tn\t0\tplus\n", "strand"),
        ('c\ts\texon\t0\t9\t.\t+\t.\tgene_id "g";\n', "before the first base, which is 1"),
        ("a list\nof words\n", "holds no regions"),
    ],
)
def test_bad_regions_name_the_fault(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_regions(saved(text))


@pytest.mark.parametrize(
    ("text", "message"), [("ACGT\n", "not a FASTA"), (">p\nMKLF\n", "protein"), (">\nA\n", "name")]
)
def test_bad_fasta_names_the_fault(saved, text, message):
    with pytest.raises(InputError, match=message):
        list(fasta.read_fasta(saved(text)))


def test_in_a_repeat_track_each_copy_is_a_locus(saved):
    line = 'c\trmsk\texon\t{}\t900\t.\t+\t.\tgene_id "MLT1"; transcript_id "{}";\n'
    assert read_regions(saved(line.format(1, "MLT1") + line.format(500, "MLT1_dup1")))["locus"].nunique() == 2


@pytest.mark.parametrize(
    "text",
    [
        "Name,Chromosome,Start,End,Strand\nx,c,5,9,-1\n",
        "chrom\tstart\tend\tstrand\tname\nc\t5\t9\t-\tx\n",
        "#bin\tgenoName\tgenoStart\tgenoEnd\tstrand\trepName\n585\tc\t5\t9\t-\tx\n",
        "#chrom\tchromStart\tchromEnd\nc\t5\t9\tx\t0\t-\n",
        '#seqname\tsource\tfeature\tstart\tend\tscore\tstrand\nc\ts\texon\t6\t9\t.\t-\t.\tgene_id "x";\n',
    ],
)
def test_targets_are_read_by_their_headings(saved, text):
    assert read_regions(saved(text), genes_only=True).iloc[0, :5].tolist() == ["c", 5, 9, "-", "x"]
    assert read_targets(saved(text))[0].iloc[0, :5].tolist() == ["c", 5, 9, "-", "x"]


def test_probes_are_read_as_people_list_them(saved):
    one, two = "ACGT" * 5, "GGCA" * 5
    for text in (f"a\t{one}\nb\t{two}\n", f"Oligo name,Sequence (5'-3')\na,5'-{one}-3'\nb,{two.lower()}\n"):
        assert read_probe_list(saved(text)).to_numpy().tolist() == [["a", one], ["b", two]]
    assert read_probe_list({"a": one}).to_numpy().tolist() == [["a", one]]
    for source in ([one, two], saved(f"{one}\n{two}\n")):
        assert read_probe_list(source).to_numpy().tolist() == [[one, one], [two, two]]


def test_chromosome_names_match_only_when_unambiguous():
    assert match_chromosomes(["1", "chrM", "Chr2", "3"], ["chr1", "MT", "2", "chr2"]) == {"1": "chr1", "chrM": "MT"}


@pytest.mark.parametrize(
    "header",
    [
        "Gene stable ID\tChromosome/scaffold name\tGene start (bp)\tGene end (bp)\tStrand",
        "ensembl_gene_id\tchromosome_name\tstart_position\tend_position\tstrand",
    ],
)
def test_a_biomart_table_is_no_bed_file(tmp_path, header):
    (tmp_path / "mart.txt").write_text(f"{header}\nENSG01\t1\t101\t200\t-1\n")
    assert read_regions(tmp_path / "mart.txt").iloc[0, :5].tolist() == ["1", 100, 200, "-", "ENSG01"]


@pytest.mark.parametrize(
    "text",
    [
        '"","seqnames","start","end","width","strand","name"\n"1","chr1",101,200,100,"-","A"\n',
        "seqnames\tstart\tend\twidth\tstrand\tname\n1\tchr1\t101\t200\t100\t-\tA\n",
        "GeneID\tChr\tStart\tEnd\tStrand\nA\tchr1\t101\t200\t-\n",
    ],
    ids=["GRanges by write.csv", "GRanges by write.table", "SAF"],
)
def test_tables_that_count_from_one_keep_their_first_base(tmp_path, text):
    (tmp_path / "regions.txt").write_text(text)
    assert read_regions(tmp_path / "regions.txt").iloc[0, :5].tolist() == ["chr1", 100, 200, "-", "A"]
