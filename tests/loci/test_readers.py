import gzip
from collections import namedtuple

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wherefrom
from tests.loci.conftest import FAMILIES, laid_out
from wherefrom.formats.genomic.repeat_models import read_families, read_features, read_library, read_prototypes
from wherefrom.formats.genomic.repeats import read_repeats

Row = namedtuple("Row", "chrom start end strand name first last")  # one-based, as the files are


@st.composite
def rows(draw):
    start, first, size = (draw(st.integers(1, top)) for top in (10**9, 5_000, 3_000))
    chrom, name = draw(st.sampled_from(["chr1", "007", "NA"])), draw(st.sampled_from(["HERVK-int", "412", "(CA)n"]))
    return Row(chrom, start, start + size, draw(st.sampled_from("+-")), name, first, first + size)


def model(row, left):
    return [row.first, row.last, left][:: 1 if row.strand == "+" else -1]


def aligned(row):
    return [row.start, row.end][:: 1 if row.strand == "+" else -1]


def out(row, ending):
    strand = row.strand.replace("-", "C")
    return [" 463", 1.3, 0.6, 1.7, *row[:3], "(99)", strand, row.name, "LTR/ERVK", *model(row, "(7)"), *ending]


def ucsc(row):
    return [463, 13, 6, 17, row.chrom, row.start - 1, row.end, -99, *row[3:5], "LTR", "ERVK", *model(row, -7), 1]


def gff(row, attributes):
    return [row.chrom, "RepeatMasker", "similarity", row.start, row.end, " 9.9", row.strand, ".", attributes]


def dfam(row, first, third):
    return [first, "DF" + row.name, third, 90.5, "2e-36", 1.5, *row[5:], row.strand, *aligned(row), 1, 2, 2**40, "a b"]


UCSC_HEADER = "#bin swScore milliDiv milliDel milliIns genoName genoStart genoEnd genoLeft strand repName repClass"
UCSC_HEADER += " repFamily repStart repEnd repLeft id\n"
FORMATS = {
    "out": ("   SW  perc\nscore  div.\n\n", "  ", lambda row: out(row, [5, "*"] if row.start % 2 else [5])),
    "out without ids": ("", " ", lambda row: out(row, ["*"] if row.start % 2 else [])),
    "cross_match": (
        "cross_match version 0.990329\nA 9 1 -6 -15 -16\n",
        " ",
        lambda row: [*out(row, [])[:8], "C" * (row.strand == "-"), row.name + "#LTR/ERVK", *model(row, "(7)")],
    ),
    "ucsc": (UCSC_HEADER.replace(" ", "\t"), "\t", lambda row: [585, *ucsc(row)]),
    "ucsc dump without bin": ("", "\t", ucsc),
    "ucsc csv": ("Repeats\n\n" + UCSC_HEADER.upper().replace(" ", ";"), ";", lambda row: [585, *ucsc(row)]),
    "gff2": ("##gff-version 2\n", "\t", lambda row: gff(row, f'Target "Motif:{row.name}" {row.first} {row.last}')),
    "gff3": ("", "\t", lambda row: gff(row, f"ID=3;Target={row.name} {row.first} {row.last}")),
    "dfam": ("# target name acc\n", " ", lambda row: dfam(row, row.chrom, row.name)),
    "tblout": (
        "",
        " ",
        lambda row: [row.chrom, "-", row.name, "-", *row[5:], *aligned(row), 1, 2, 9**12, row.strand, 0, 50, 0, "-"],
    ),
}


def write(path, form, written):
    header, separator, fields = FORMATS[form]
    path.write_text(header + "".join(separator.join(map(str, fields(row))) + "\n" for row in written))
    return path


def as_rows(table):
    table = table.assign(start=table["start"] + 1, model_start=table["model_start"] + 1)
    return list(map(tuple, table[["chrom", "start", "end", "strand", "name", "model_start", "model_end"]].to_numpy()))


@pytest.mark.parametrize("form", FORMATS)
@given(written=st.lists(rows(), min_size=1, max_size=6))
def test_every_format_gives_the_same_rows(form, written, tmp_path):
    written = [Row("chr1", 5, 9, "+", "LTR7", 1, 5), *written]
    table, _ = read_repeats(write(tmp_path / "repeats", form, written))
    assert as_rows(table) == written
    if form.startswith(("out", "ucsc", "cross")):
        assert (table["model_length"] == table["model_end"] + 7).all()
        assert (table["classification"] == "LTR/ERVK").all()


def test_names_that_look_like_numbers_stay_text(tmp_path):
    written = [Row("007", 100, 200, "+", "412", 1, 101)]
    assert as_rows(read_repeats(write(tmp_path / "repeats", "out", written))[0]) == written


@pytest.mark.parametrize("form", ["dfam", "tblout"])
def test_indented_hits(tmp_path, form):
    written = [Row("chr1", 100, 200, "-", name, 1, 101) for name in ("LTR7", "HERVH")]
    path = write(tmp_path / "hits", form, written)
    path.write_text(path.read_text().replace("chr1", " chr1 "))
    assert as_rows(read_repeats(path)[0]) == written


def test_hits_that_name_the_model_first(tmp_path):
    written = [Row("seq", 100, 200, "-", name, 1, 101) for name in ("LTR7", "HERVH")]
    (tmp_path / "hits").write_text("".join(" ".join(map(str, dfam(row, row.name, "seq"))) + "\n" for row in written))
    assert as_rows(read_repeats(tmp_path / "hits")[0]) == written


def test_concatenated_compressed_windows_files(files, tmp_path):
    text = files["genome.fa.out"].read_text()
    (tmp_path / "twice.gz").write_bytes(gzip.compress((2 * text).replace("\n", "\r\n").encode("utf-8-sig")))
    assert as_rows(read_repeats(tmp_path / "twice.gz")[0]) == 2 * as_rows(read_repeats(files["genome.fa.out"])[0])


@pytest.mark.parametrize("cut", [15, 30, 60])
def test_a_row_cut_short_is_refused_by_line(files, tmp_path, cut):
    text = files["genome.fa.out"].read_text()
    (tmp_path / "cut.out").write_text(text[:-cut])
    with pytest.raises(wherefrom.InputError, match=f"line {len(text.splitlines())} "):
        read_repeats(tmp_path / "cut.out")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t1\t9\tLTR7\t0\t+\n", "not repeat annotation"),
        (">chr1\nACGT\n", "--genome"),
        ("There were no repetitive sequences detected in x.fa\n", "found none"),
        (UCSC_HEADER.replace(" ", "\t"), "no rows"),
        ("chr1\tEDTA\trepeat_region\t1\t9\t.\t+\t.\tName=LTR7\n", "position in the repeat's model"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(wherefrom.InputError, match=message):
        read_repeats(tmp_path / "file")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("585", "#N/A", "line 2"), ("463", "n/a", "score"), ("\trepName", "", "repName|regular")],
)
def test_a_damaged_ucsc_table_is_not_misread(tmp_path, old, new, message):
    path = write(tmp_path / "rmsk", "ucsc", [Row("chr1", 5, 9, "+", "LTR7", 1, 5)] * 2)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(wherefrom.InputError, match=message):
        read_repeats(path)


def test_reversed_model_coordinates_are_swapped_and_negative_ones_kept():
    table = laid_out(("LTR7", 100, 200), ("LTR7", -300, -100))
    table.loc[0, ["repStart", "repEnd"]] = 201, 100
    assert read_repeats(table)[0][["model_start", "model_end"]].to_numpy().tolist() == [[100, 200], [-300, -100]]


def test_repeatmaskers_own_element_numbers_join_fragments(tmp_path):
    written = [Row("chr1", 1_000, 1_100, "+", "LTR7", 1, 101), Row("chr1", 4_000, 4_100, "+", "LTR7", 102, 202)]
    assert len(wherefrom.loci(write(tmp_path / "a", "out", written)).loci) == 1
    assert len(wherefrom.loci(write(tmp_path / "b", "out without ids", written)).loci) == 2


@given(st.sampled_from(["\t", ";", ","]), st.booleans(), st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_family_tables(tmp_path, separator, header, counts):
    ltrs = [[f"LTR{family}{'ABCD'[number]}" for number in range(count)] for family, count in enumerate(counts)]
    lines = [["Family", "Internal model", "LTR models"]] * header
    lines += [
        [f"F{n}", f"F{n}-int", f'"{",".join(own)}"' if separator == "," else ",".join(own)]
        for n, own in enumerate(ltrs)
    ]
    (tmp_path / "families").write_text("".join(separator.join(line) + "\n" for line in lines))
    members = pd.DataFrame(read_families(tmp_path / "families"), columns=["family", "model", "part"])
    assert members[members["part"] == "LTR"].groupby("family")["model"].agg(list).tolist() == ltrs


@given(st.integers(1, 900), st.integers(0, 900), st.sampled_from(["Name=gag", "name=Dmel\\roo\\gag", 'gene "gag";']))
def test_features(tmp_path, start, size, attributes):
    (tmp_path / "f.gff").write_text(
        f"##gff-version 3\nroo#LTR\t.\tCDS\t{start}\t{start + size}\t.\t+\t0\t{attributes}\n"
    )
    assert read_features(tmp_path / "f.gff").to_numpy().tolist() == [
        ["roo", "CDS", start - 1, start + size, "+", "gag"]
    ]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("formats/hum-1.fa.out.gz", 234),
        ("formats/repeatcraft_input.out.gz", 5_632),
        ("formats/repeatcraft_merged.gff.gz", 5_511),
        ("annotation/nhmmer_dfam_hits_chrX.tsv.gz", 1_078),
    ],
)
def test_no_row_of_a_real_file_is_lost(shared_data, name, count):
    result = wherefrom.loci(shared_data / "design" / name, classes="all")
    assert len(result.fragments) == result.loci["fragments"].sum() == count


@pytest.mark.parametrize("form", ["out", "ucsc", "gff3", "cross_match"])
def test_the_size_of_a_block_changes_nothing(form, tmp_path, monkeypatch):
    written = [Row(f"chré{n % 3}", 10**n, 10**n + 50, "+-"[n % 2], f"LTR{n}", 1, 51) for n in range(9)]
    monkeypatch.setattr("wherefrom.formats.genomic.repeats._BLOCK_CHARACTERS", 100)
    path = write(tmp_path / "repeats", form, written)
    path.write_text(path.read_text().rstrip("\n"))
    assert as_rows(read_repeats(path)[0]) == written


def test_annotation_may_come_in_several_files(tmp_path, command):
    written = [Row("chr1", 100, 200, "+", "LTR7", 1, 101), Row("chr2", 100, 200, "-", "LTR8", 1, 101)]
    paths = write(tmp_path / "chr1", "out", written[:1]), write(tmp_path / "chr2", "ucsc", written[1:])
    assert as_rows(read_repeats(*paths)[0]) == written
    assert command("loci", *paths, "--no-report", "-o", tmp_path / "out").exit_code == 0
    assert len((tmp_path / "out/loci.bed").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    "text",
    [
        "family\tLTRs\tinternal\nHML2\tLTR5A,LTR5B\tHERVK-int\n",
        "Internal model\tLTR models\tFamily\tcomment\nHERVK-int\tLTR5A,LTR5B\tHML2\tyoungest\n",
        "#family\tinternal\tflanks\nHML2\tHERVK-int\tLTR5A,LTR5B\n",
    ],
)
def test_a_family_tables_header_gives_the_order_of_its_columns(tmp_path, text):
    (tmp_path / "families").write_text(text)
    for source in (tmp_path / "families", pd.read_csv(tmp_path / "families", sep="\t")):
        assert read_families(source) == read_families(FAMILIES)


def test_swapped_family_columns_without_a_header_are_refused(tmp_path):
    (tmp_path / "families").write_text("HML2\tLTR5A,LTR5B\tHERVK-int\n")
    with pytest.raises(wherefrom.InputError, match="where the LTRs belong"):
        read_families(tmp_path / "families")


def test_a_family_table_that_overrules_a_class_is_noted():
    table = pd.DataFrame([["L1", "L1PA3", ""]], columns=FAMILIES.columns)
    assert any("LTR elements of L1PA3" in text for text in wherefrom.loci(laid_out("L1PA3"), families=table).notes)


def test_an_unknown_family_points_to_the_family_table():
    with pytest.raises(wherefrom.InputError, match="--families"):
        wherefrom.loci(laid_out("LTR5A"), family="HML2")


@pytest.mark.parametrize(
    ("limit", "name", "read"),
    [
        ("repeats.LARGEST_ANNOTATION_MB", "genome.fa.out", read_repeats),
        ("repeat_models.LARGEST_LIBRARY_MB", "prototypes.fa", read_library),
        ("repeat_models.LARGEST_PROTOTYPES_MB", "prototypes.fa", read_prototypes),
        ("repeat_models.LARGEST_FEATURES_MB", "features.gff", read_features),
    ],
)
def test_a_file_past_its_limit_is_refused(files, monkeypatch, limit, name, read):
    monkeypatch.setattr(f"wherefrom.formats.genomic.{limit}", 0)
    with pytest.raises(wherefrom.InputError, match="too large"):
        read(files[name])


def test_a_gtf_of_ready_loci_is_sent_on_to_design(tmp_path):
    (tmp_path / "te.gtf").write_text('chr1\trmsk\texon\t100\t500\t1892\t+\t.\tgene_id "LTR7"; class_id "LTR";\n')
    with pytest.raises(wherefrom.InputError, match="straight to `design`"):
        read_repeats(tmp_path / "te.gtf")


def test_a_list_of_models_is_not_taken_for_a_familys_name(tmp_path):
    (tmp_path / "families").write_text("LTR5A,LTR5B\tHERVK-int\tHML2\n")
    with pytest.raises(wherefrom.InputError, match="three columns"):
        read_families(tmp_path / "families")


def test_hits_with_a_header_are_read_by_the_names_of_their_columns(tmp_path):
    header = "query\tacc\ttarget\thmm-st\thmm-en\tbits\tali-st\tali-en\tstrand\tenv-st\tenv-en\n"
    (tmp_path / "hits").write_text(header + "LTR7\tDF1\tchr1\t1\t101\t90.5\t100\t200\t+\t98\t203\n")
    assert as_rows(read_repeats(tmp_path / "hits")[0]) == [Row("chr1", 100, 200, "+", "LTR7", 1, 101)]
    (tmp_path / "hits").write_text(header + "LTR7\tDF1\t\t1\t101\t90.5\t100\t200\t+\t98\t203\n")
    with pytest.raises(wherefrom.InputError, match="line 2 has no sequence"):
        read_repeats(tmp_path / "hits")


@pytest.mark.parametrize(
    ("heading", "names", "start", "length"),
    [("modlen", "roo - 2L", 11, 400), ("", "roo - 2L", 5001, 400), ("sq len", "2L - roo", 11, 900)],
)
def test_the_header_or_the_lengths_tell_nhmmscan_from_nhmmer(tmp_path, heading, names, start, length):
    header = f"# target name accession query name accession hmmfrom hmm to alifrom ali to envfrom env to {heading}\n"
    place = f"{start} {start + 99}"
    (tmp_path / "hits").write_text(f"{header}{names} - 1 100 {place} {place} {length} + 0 90.5 2.1 -\n")
    assert as_rows(read_repeats(tmp_path / "hits")[0]) == [Row("2L", start, start + 99, "+", "roo", 1, 100)]


def test_the_lengths_of_searched_windows_do_not_make_the_sequence_a_model(tmp_path):
    header = "#target acc query bits e-value bias hmm-st hmm-en strand ali-st ali-en env-st env-en modlen\n"
    written = [Row("chrX", 90_000, 90_100, "+", "LTR7", 1, 101), Row("chrX", 70_000, 70_100, "+", "HERVH", 1, 101)]
    lines = [[*dfam(row, row.chrom, row.name)[:13], window] for row, window in zip(written, (7661, 9000), strict=True)]
    text = header + "".join(" ".join(map(str, line)) + "\n" for line in lines)
    (tmp_path / "hits").write_text(text.replace(" ", "\t"))
    for source in (tmp_path / "hits", pd.read_csv(tmp_path / "hits", sep="\t")):
        assert as_rows(read_repeats(source)[0]) == written


@pytest.mark.parametrize("field", range(14))
def test_a_row_that_lacks_a_field_is_refused(tmp_path, field):
    path = write(tmp_path / "repeats", "out", [Row("chr1", 100, 200, "+", "LTR7", 1, 101)])
    fields = out(Row("chr1", 300, 400, "+", "LTR7", 1, 101), [] if field > 10 else [5])
    path.write_text(path.read_text() + " ".join(map(str, fields[:field] + fields[field + 1 :])))
    with pytest.raises(wherefrom.InputError, match="line 5 "):
        read_repeats(path)
