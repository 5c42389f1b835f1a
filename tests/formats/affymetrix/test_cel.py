import gzip
import io
import struct
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.affymetrix.damage import damaged
from tests.formats.affymetrix.writers import write_cel
from wherefrom import InputError
from wherefrom.core.chips import CelHeader
from wherefrom.formats.affymetrix.cel import parse_header, parse_intensities
from wherefrom.formats.affymetrix.cel_sources import _unpack, cel_sources, common_header

FORMS = ("text", "binary", "command-console")
IMAGE = np.arange(35.0).reshape(5, 7) * 10.5


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cel")
    return {form: write_cel(folder / form, IMAGE, "Oblong", form=form).read_bytes() for form in FORMS}


def read_all(*paths):
    with cel_sources(paths) as sources:
        header = common_header(sources)
        return {source.sample: source.intensities(header).tolist() for source in sources}


def write_tar(path, members, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


@given(st.sampled_from(FORMS), st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_any_oblong_chip_reads_back(tmp_path, form, rows, columns, seed):
    image = np.random.default_rng(seed).integers(0, 655350, (rows, columns)) / 10
    content = write_cel(tmp_path / "a.CEL", image, "Some-Chip_2", form=form).read_bytes()
    assert parse_header(content) == CelHeader("Some-Chip_2", columns, rows)
    np.testing.assert_array_equal(parse_intensities(content), (image if form == "text" else image.astype("f4")).ravel())


@pytest.mark.parametrize("shape", [(2, 1164), (1164, 2)])
def test_scanners_text_takes_the_quick_way_at_any_width(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("wherefrom.formats.affymetrix.cel.TextColumn", None)
    image = np.geomspace(0.1, 99999.9, 2 * 1164).round(1)
    content = write_cel(tmp_path / "a.CEL", image.reshape(shape), "Long", form="text").read_bytes()
    np.testing.assert_array_equal(parse_intensities(content), image)


def test_cells_out_of_order_go_to_their_places(contents):
    lines = contents["text"].splitlines(keepends=True)
    lines[22], lines[30] = lines[30], lines[22]
    np.testing.assert_array_equal(parse_intensities(b"".join(lines)), IMAGE.ravel())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\r\n", b"\n"),
        (b"[CEL]", b"\xef\xbb\xbf[CEL]"),
        (b"\t", b" "),
        (b"\t105.0\t", b"\t1.05e+02\t"),
        (b"\t105.0\t", b"\t105\t"),
        (b"\t105.0\t", b"\t105.000\t"),
        (b" 16\r\n", b" 16\r\n\r\n"),
        (b"\t0.0\t 16", b""),
    ],
)
def test_text_as_other_programs_write_it(contents, old, new):
    assert old in contents["text"]
    np.testing.assert_array_equal(parse_intensities(contents["text"].replace(old, new)), IMAGE.ravel())


@pytest.mark.parametrize("new", [b"105,0", b"1O5.0", b"105.0x", b"NA", b"-105.0", b"1e99"])
def test_a_bad_number_is_refused(contents, new):
    with pytest.raises(InputError, match="damaged"):
        parse_intensities(contents["text"].replace(b"105.0", new))


def test_a_repeated_cell_is_refused(contents):
    with pytest.raises(InputError, match="line 23 is not the X, Y and MEAN of a new cell"):
        parse_intensities(contents["text"].replace(b"  1\t  0\t", b"  0\t  0\t"))


@pytest.mark.parametrize("form", FORMS)
def test_every_truncation_is_noticed(contents, form):
    content = contents[form]
    needed = content.index(b"\r\n\r\n[MASKS]") if form == "text" else len(content)
    for length in range(needed):
        with pytest.raises(InputError):
            parse_intensities(content[:length])


@settings(max_examples=600)
@given(st.sampled_from(FORMS), st.data())
def test_damage_gives_a_message_or_sane_values(contents, form, data):
    content = data.draw(damaged(contents[form]))
    parse_intensities(contents["text"].replace(b"\t", b" "))  # loads the kernel, which is not to be traced
    tracemalloc.start()
    try:
        values = parse_intensities(content)
        assert len(values) == parse_header(content).cells
        assert (values >= 0).all()
    except InputError:
        pass
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 16 << 20  # the trace is of the whole process, where a late import or a growing table takes megabytes


def test_messages_name_the_file_and_the_cause(tmp_path, contents):
    binary = contents["binary"]
    cases = {
        "absurd size": binary[:8] + struct.pack("<3i", 2**30, 2**30, 2**31 - 1) + binary[20:],
        "truncated": binary[:-40],
        "cut short": gzip.compress(binary)[:-30],
        "far larger": gzip.compress(binary + bytes(8 << 20)),
        "not a text, binary or Command Console CEL": b"<html>Not found</html>",
    }
    for cause, content in cases.items():
        (tmp_path / "bad.CEL").write_bytes(content)
        with pytest.raises(InputError, match=rf"bad\.CEL.*{cause}"):
            read_all(tmp_path / "bad.CEL")


def test_mixed_chips_are_listed(tmp_path):
    for name, chip in (("a", "One"), ("b", "ONE"), ("c", "Two")):
        write_cel(tmp_path / f"{name}.CEL", IMAGE, chip)
    with pytest.raises(InputError, match=r"2 chip types.*One .*a\.CEL and .*b\.CEL; Two .*c\.CEL"):
        read_all(tmp_path)


@pytest.mark.parametrize("container", ["GSE1_RAW.tar", "raw.tar.gz", "raw.zip", "folder"])
def test_archives_and_folders_pass_over_other_files(tmp_path, contents, container, caplog):
    members = {
        "GSM10.CEL.gz": gzip.compress(contents["text"]),
        "GSM9.cel": gzip.compress(contents["binary"]),
        "GSM11.CEL": contents["command-console"],
        "GSM9.CHP.gz": b"x",
        "GSM9.EXP": b"x",
        "._GSM9.cel": b"x",
    }
    path = tmp_path / container
    if container == "folder":
        path.mkdir()
        for name, content in members.items():
            (path / name).write_bytes(content)
    elif container == "raw.zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(f"raw/{name}", content)
    else:
        write_tar(path, members, "w:gz" if container.endswith(".gz") else "w")
    with caplog.at_level("INFO"):
        found = read_all(path)
    assert list(found.items()) == [(name, IMAGE.ravel().tolist()) for name in ("GSM9", "GSM10", "GSM11")]
    assert "GSM9.CHP.gz and GSM9.EXP" in caplog.text


def test_an_archive_cut_anywhere_is_refused(tmp_path, contents):
    whole = write_tar(tmp_path / "whole.tar", {"a.CEL": contents["binary"], "b.CEL": contents["binary"]}).read_bytes()
    for length in range(256, whole.rindex(contents["binary"]) + len(contents["binary"]), 256):
        (tmp_path / "cut.tar").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"cut\.tar is truncated"):
            read_all(tmp_path / "cut.tar")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_not_blamed_on_the_archive(tmp_path, contents):
    with pytest.raises(InputError, match="TMPDIR"):
        _unpack(write_tar(tmp_path / "raw.tar.gz", {"a.CEL": contents["binary"]}, "w:gz"), Path("/dev/full"))


def test_a_damaged_member_is_named(tmp_path, contents):
    path = write_tar(tmp_path / "raw.tar", {"a.CEL.gz": gzip.compress(contents["text"])[:-50]})
    with pytest.raises(InputError, match=r"a\.CEL\.gz in .*raw\.tar"):
        read_all(path)


def test_two_files_cannot_share_a_column(tmp_path):
    paths = [write_cel(tmp_path / name, IMAGE, "One") for name in ("a.CEL", "a.cel.gz")]
    with pytest.raises(InputError, match="share the column a"):
        read_all(*paths)
