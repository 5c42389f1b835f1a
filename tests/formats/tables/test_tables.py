"""Tables in the forms that people and spreadsheets save."""

import csv
import datetime
import gzip
import struct
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom import InputError
from wherefrom.core.tsv import write_tsv
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.tables.columns import parse_numbers
from wherefrom.formats.tables.table import read_table
from wherefrom.inputs.expression import load_study

IDS = ["NA", "007", "Sept2", "a, b", 'say "x"', "1e5", "=SUM(A1)", "Actb"]


def load_expression(source, **reading):
    return load_study(source, None, **reading)[0]


@given(
    seed=st.integers(0, 99),
    separator=st.sampled_from("\t;,"),
    decimal=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "My study\n\n", "# made by R, version 4\n", "Results{pad}\n{pad}\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    corner=st.sampled_from(["gene", "", False]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    compress=st.booleans(),
)
def test_every_form_gives_the_same_table(
    tmp_path, seed, separator, decimal, ending, title, quoting, corner, encoding, compress
):
    frame = pd.DataFrame(np.random.default_rng(seed).normal(6, 3, (8, 4)).round(4), IDS, ["s1", "s 2", "3", "µ4"])
    text = frame.to_csv(sep=separator, decimal=decimal, quoting=quoting, index_label=corner)
    text = title.format(pad=separator * 4) + text + "\n" + separator * 4 + "\n"
    content = text.replace("\n", ending).encode(encoding)
    (tmp_path / "table.txt").write_bytes(gzip.compress(content) if compress else content)
    values = load_expression(tmp_path / "table.txt", scale="log2").values
    assert (list(values.index), list(values.columns)) == (IDS, list(frame.columns))
    np.testing.assert_allclose(values, frame)


@given(st.text(alphabet='ab1.,;\t\n\r" #-é', max_size=60) | st.binary(max_size=60))
def test_rubbish_is_read_or_refused_by_name(tmp_path, content):
    (tmp_path / "junk.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    try:
        assert load_expression(tmp_path / "junk.tsv", scale="linear").values.size
    except InputError as error:
        assert "junk.tsv" in str(error)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,5", "2", "NA"], [1.5, 2, np.nan]),
        (["1.234,5", "2,25"], [1234.5, 2.25]),
        (["1,234.5", "2"], [1234.5, 2]),
        (["1,234,567", "1,200"], [1234567, 1200]),
        (["12.5%", "−3", "1 200"], [12.5, -3, 1200]),
    ],
)
def test_numbers(cells, numbers):
    np.testing.assert_array_equal(parse_numbers(pd.DataFrame({"x": cells}))[:, 0], numbers)


@pytest.mark.parametrize(("cell", "problem"), [("4..2", "not a number"), ("1,234", "thousands"), ("inf", "finite")])
def test_a_bad_number_is_named_with_its_place(tmp_path, cell, problem):
    (tmp_path / "t.tsv").write_text(f"gene\ta\tb\nx\t1\t2\n\ny\t3\t{cell}\nz\t5\t6\n")
    with pytest.raises(InputError, match=f"row 4, column b: '{cell}' .*{problem}"):
        load_expression(tmp_path / "t.tsv", scale="linear")


def test_workbooks(tmp_path):
    frame = pd.DataFrame({"gene": ["NA", 7], "a": [1.5, 2], "b": [3, 4]})
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        frame.to_excel(book, sheet_name="TPM", index=False, startrow=2, startcol=1)
        frame.to_excel(book, sheet_name="Cells", index=False)
    with pytest.raises(InputError, match="TPM and Cells"):
        read_table(tmp_path / "book.xlsx")
    assert read_table(f"{tmp_path}/book.xlsx#tpm").to_numpy().tolist() == [["NA", "1.5", "3"], ["7", "2", "4"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"a\tb\n1\t\x81\x8d", "one known encoding"),
        (gzip.compress(b"BAM\1\0\0\0\0@HD\tVN:1.6\n"), "not text"),
        (gzip.compress(b"a\tb\n" * 300 + b"x" * 9_000_000), "line longer than the limit of 8 MB"),
        (gzip.compress(b"a\tb\n1\t2\n" * 99)[:-12], "cut short"),
    ],
    ids=["empty", "encoding", "binary", "giant line", "cut short"],
)
def test_unreadable_files(tmp_path, content, message):
    (tmp_path / "t.tsv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.tsv")


def test_written_text_stays_text_and_reads_back_as_typed(tmp_path):
    texts = ["=SUM(A1)", "+cmd", "@x", "-", "-1.5", "-2+3", "tab\there", "'quoted"]
    write_tsv(pd.DataFrame({"=name": texts, "value": [1 / 3, np.nan] * 4}), tmp_path / "t.tsv")
    lines = (tmp_path / "t.tsv").read_text().splitlines()
    assert lines[:3] == ["'=name\tvalue", "'=SUM(A1)\t0.33333333", "'+cmd\t"]
    assert read_table(tmp_path / "t.tsv")["=name"].tolist() == texts


def test_ids_need_not_be_the_first_column(tmp_path):
    (tmp_path / "t.csv").write_text("s1,s2,gene\n1,2,a\n3,4,b\n")
    assert load_expression(tmp_path / "t.csv", scale="linear").values.loc["b"].to_dict() == {"s1": 3, "s2": 4}


def test_points_that_may_mark_thousands_are_not_guessed(tmp_path):
    (tmp_path / "t.csv").write_text("gene;a;b\n" + "".join(f"g{row};{row}.377;59\n" for row in range(1, 12)))
    with pytest.raises(InputError, match="thousands"):
        load_expression(tmp_path / "t.csv")


def test_a_table_past_the_limit_is_refused_before_it_is_held(tmp_path):
    row = gzip.compress(("g" + "\t0" * 999 + "\n").encode() * 10_000)
    (tmp_path / "huge.tsv.gz").write_bytes(row * 21)
    tracemalloc.start()
    with pytest.raises(InputError, match="too large"):
        read_table(tmp_path / "huge.tsv.gz", numbers=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


def test_a_lower_row_limit_holds_for_files_and_frames(tmp_path):
    frame = pd.DataFrame({"a": list("xyz"), "b": list("xyz")})
    frame.to_csv(tmp_path / "t.csv", index=False)
    for source in (frame, tmp_path / "t.csv"):
        assert len(read_table(source, max_rows=3)) == 3
        with pytest.raises(InputError, match="may hold 2 rows"):
            read_table(source, max_rows=2)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("wherefrom.formats.tables.table._PIECE_CHARACTERS_PER_COLUMN", 0)
    return lambda size: monkeypatch.setattr("wherefrom.formats.tables.table._PIECE_CHARACTERS", size)


@pytest.mark.filterwarnings("error")
@given(
    rows=st.lists(st.tuples(st.sampled_from(['"two\nlines"', "x", ""]), st.sampled_from(["7", "2.5", "", "NA", "1%"]))),
    size=st.integers(1, 40),
)
def test_the_size_of_the_pieces_does_not_change_the_table(tmp_path, small_pieces, rows, size):
    lines = ["gene,note,a", *(f"g{row},x,1" for row in range(200)), *(f"g,{note},{value}" for note, value in rows)]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    tables = []
    for characters in (10**6, 400 + size):
        small_pieces(characters)
        tables.append(read_table(tmp_path / "t.csv", numbers=True))
    pd.testing.assert_frame_equal(*(table[["gene", "note"]] for table in tables))
    np.testing.assert_array_equal(*(parse_numbers(table[["a"]]) for table in tables))


@pytest.mark.parametrize("size", [10**6, 300 * 4 - 1, 100])
def test_a_row_that_is_too_long_is_named_wherever_a_piece_starts(tmp_path, small_pieces, size):
    small_pieces(size)
    (tmp_path / "t.csv").write_text("id,a\n" + "g,1\n" * 300 + "g,1,2\n" + "g,1\n" * 9)
    with pytest.raises(InputError, match="line 301, saw 3"):
        read_table(tmp_path / "t.csv")


def test_a_callers_frame_is_left_as_it_was():
    frame = pd.DataFrame(np.random.default_rng(0).normal(8, 2, (30, 3)), [f" g{row}" for row in range(30)], list("abc"))
    before = frame.copy()
    assert load_expression(frame).values.index[0] == "g0"
    pd.testing.assert_frame_equal(frame, before)


@given(
    label=st.text("µ°éüñß±–’ a1", min_size=1, max_size=6).map("x{}x".format),
    encoding=st.sampled_from(["utf-8", "cp1252", "utf-16"]),
    rows=st.sampled_from([0, 3, 15_000]),
)
def test_an_accent_is_read_wherever_it_first_comes(tmp_path, label, encoding, rows):
    (tmp_path / "t.csv").write_text("id,dose\n" + "g,-1.5e-3;\n" * rows + f"g,{label}\n", encoding)
    assert read_table(tmp_path / "t.csv").iat[-1, 1] == label


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ('id,"CD4\nT cells","CD8\r\nT cells",B,NK', "id|CD4 T cells|CD8 T cells|B|NK"),
        ("id,T cells,,B,NK\n,CD4,CD8,,", "id|CD4|CD8|B|NK"),
        ("Counts,,,,\n,T cells,,,\nid,CD4,CD8,B,NK", "id|CD4|CD8|B|NK"),
        (",WT,,KO,\nid,1,2,1,2", "id|WT 1|WT 2|KO 1|KO 2"),
        ("id,WT,,KO,\n,r1,r2,r1,r2", "id|WT r1|WT r2|KO r1|KO r2"),
        ("group,WT,WT,KO,KO\nid,a,b,c,d", "id|a|b|c|d"),
        ("id,T,,,\n,CD4,,CD8,\n,n,%,n,%", "|CD4 n|CD4 %|CD8 n|CD8 %"),
    ],
)
def test_headers_of_several_lines(tmp_path, header, names):
    (tmp_path / "t.csv").write_text(header + "".join(f"\nm{row},1,2,3,4" for row in range(6)), newline="")
    table = read_table(tmp_path / "t.csv")
    assert (list(table.columns), len(table)) == (names.split("|"), 6)


def workbook(path, rows, *merged, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for place, value in cells.items():
        book.active[place] = value
    book.active["XFD500000"].number_format = "0.0"  # formatted but empty
    book.save(path)
    return path


def test_merged_cells(tmp_path):
    rows = [["id", "group", "T", None], [None, None, "CD4", "CD8"], *([f"m{n}", "ab"[n // 2], n, 5] for n in range(4))]
    table = read_table(workbook(tmp_path / "b.xlsx", rows, "A1:A2", "B1:B2", "C1:D1", "B3:B4", "B5:B6"))
    assert list(table.columns) == ["id", "group", "CD4", "CD8"]
    assert table["group"].tolist() == list("aabb")


def test_a_stray_cell_is_passed_over_or_refused_before_the_sheet_is_loaded(tmp_path):
    rows = [["gene", "a", "b"], ["x", 1, 2], ["y", 3, 4]]
    near = load_expression(workbook(tmp_path / "near.xlsx", rows, AZ3000="x"), scale="linear")
    assert near.values.to_dict("list") == {"a": [1, 3], "b": [2, 4]}
    with pytest.raises(InputError, match="column ZZ and row 100,000"):
        read_table(workbook(tmp_path / "far.xlsx", rows, ZZ100000="x"))


def test_a_bar_within_ids_separates_nothing(tmp_path):
    for header, width in (("", 1), ("gene_id\n", 1), ("id|symbol\n", 2)):
        (tmp_path / "t.txt").write_text(header + "ENSG01.2|ACTB\nMSTRG.7|TP53\nENSG03|CD4\n")
        assert read_table(tmp_path / "t.txt").shape[1] == width


def test_a_giant_fasta_header_is_refused(tmp_path):
    (tmp_path / "g.fa.gz").write_bytes(gzip.compress(b">chr1 " + b"x" * 20_000_000 + b"\nACGT\n", 1))
    with pytest.raises(InputError, match="longer than the limit of 8 MB"):
        list(read_fasta(tmp_path / "g.fa.gz"))


def test_a_stray_cell_in_ods_is_refused_before_the_sheet_is_loaded(tmp_path):
    gap = '<table:table-cell table:number-columns-repeated="701"/>'
    stray = f'<table:table-row>{gap}<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    with zipfile.ZipFile(tmp_path / "b.ods", "w") as book:
        book.writestr("content.xml", f'<table:table ><table:table-row table:number-rows-repeated="99998"/>{stray}')
    with pytest.raises(InputError, match="column ZZ and row 100,000"):
        read_table(tmp_path / "b.ods")


def xlsb(path, cells, last_row, last_column):
    """A binary workbook of numbers, which states that it reaches so far."""

    def record(kind, content=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(content)]) + content

    def text(word):
        return struct.pack("<I", len(word)) + word.encode("utf-16-le")

    rows = b"".join(
        record(0, struct.pack("<I13x", row)) + b"".join(record(5, struct.pack("<I4xd", *cell)) for cell in own.items())
        for row, own in cells.items()
    )
    sheet = record(129) + record(148, struct.pack("<4I", 0, last_row, 0, last_column)) + record(145) + rows
    sheets = record(143) + record(156, struct.pack("<2I", 0, 1) + text("rId1") + text("Data")) + record(144)
    link = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'.format
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link(kind + "officeDocument", "xl/workbook.bin"))
        book.writestr("xl/workbook.bin", record(131) + sheets + record(157, bytes(26)) + record(132))
        book.writestr("xl/_rels/workbook.bin.rels", link(kind + "worksheet", "worksheets/sheet1.bin"))
        book.writestr("xl/worksheets/sheet1.bin", sheet + record(146) + record(130))
    return path


def test_a_stray_cell_in_xlsb_is_refused_but_distant_formatting_is_not(tmp_path):
    cells = {0: {0: 1, 1: 2.5}, 1: {0: 3, 1: 201234567890}}
    for reach in ((1, 1), (99_999, 701)):
        table = read_table(xlsb(tmp_path / "near.xlsb", cells, *reach), header=False)
        assert table.to_numpy().tolist() == [["1", "2.5"], ["3", "201234567890"]]
    with pytest.raises(InputError, match="column ZZ and row 100,000"):
        read_table(xlsb(tmp_path / "far.xlsb", cells | {99_999: {701: 1}}, 99_999, 701))


def test_cells_of_a_workbook_read_as_they_show(tmp_path):
    rows = [["id", "day", "text", "number"], *[["a\nb", datetime.datetime(2020, 1, 2), "1.0", 2.0]] * 2]
    assert read_table(workbook(tmp_path / "b.xlsx", rows)).iloc[0].tolist() == ["a b", "2020-01-02", "1.0", "2"]


def test_numbered_samples_under_their_groups(tmp_path):
    (tmp_path / "t.csv").write_text(",WT,WT,KO\ngene,101,102,201\nA,1,2,3\nB,4,5,6\nC,7,8,9\n")
    assert list(read_table(tmp_path / "t.csv")) == ["gene", "101", "102", "201"]


def test_a_long_file_of_old_mac_lines_is_no_giant_line(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"id,note\r" + (b"g," + b"x" * 998 + b"\r") * 9_000)
    assert len(read_table(tmp_path / "t.csv")) == 9_000
    with pytest.raises(InputError, match="may hold 8,000 rows"):
        read_table(tmp_path / "t.csv", max_rows=8_000)


@pytest.mark.parametrize(("encoding", "ending"), [("utf-16", "\r\n"), ("utf-8", "\r")])
def test_the_files_of_a_folder_may_be_saved_as_any_table(tmp_path, encoding, ending):
    for sample in (1, 2):
        (tmp_path / f"s{sample}.txt").write_text(f"a\t{sample}\nb\t5\nc\t7\n", encoding, newline=ending)
    assert load_expression(tmp_path).values.loc["a"].to_dict() == {"s1": 1, "s2": 2}


def test_text_named_xls_is_read_as_text(tmp_path):
    (tmp_path / "gene_count.xls").write_text("gene_id\ta\tb\nx\t1\t2\n")
    assert read_table(tmp_path / "gene_count.xls").to_numpy().tolist() == [["x", "1", "2"]]
    book = workbook(tmp_path / "book.xls", [["gene", "a"], ["x", 1]])
    assert read_table(book).to_numpy().tolist() == [["x", "1"]]
