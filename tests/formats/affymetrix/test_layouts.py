from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.affymetrix.damage import damaged
from tests.formats.affymetrix.writers import write_cdf
from wherefrom import InputError
from wherefrom.arrays.controls import gc_background
from wherefrom.arrays.matching import names_agree
from wherefrom.arrays.rma import FLOOR, subtracted
from wherefrom.core.chips import NO_CELL, Layout
from wherefrom.formats.affymetrix.layouts import read_layout
from wherefrom.simulate.arrays import binary_cdf, simulate_arrays, simulate_expression

NAMES = ["a_at", "007"]
SMALL = Layout(("Small",), 5, 4, NAMES, NAMES, np.array([0, 2, 3]), np.array([1, 13, 4]), np.array([6, 18, NO_CELL]))
LIBRARY = {
    "pgf": "#%chip_type=Small\n#%header0=probeset_id\ttype\tprobeset_name\n#%header1=\tatom_id\n"
    "#%header2=\t\tprobe_id\ttype\tgc_count\tprobe_sequence\n"
    "11\tmain\ta_at\n\t1\n\t\t2\tpm:st\t3\tACGC\n\t\t7\tmm:st\t3\tAGGC\n\t2\n\t\t14\tpm:st\t1\tACAA\n"
    "12\tmain\tb_at\n\t3\n\t\t5\tpm:at\t4\tGCGC\n\t4\n\t\t14\tpm:st\t1\tACAA\n"
    "13\tcontrol->bgp->antigenomic\tAFFX-GC3\n\t5\n\t\t20\tpm:st\t3\tCCGA\n"
    "14\tcontrol->chip\tgrid\n\t6\n\t\t1\tgeneric:at\t0\tAAAA\n",
    "clf": "#%chip_type=Small\n#%rows=4\n#%cols=5\n#%header0=probe_id\tx\ty\n"
    + "".join(f"{cell + 1}\t{cell % 5}\t{cell // 5}\n" for cell in range(20)),
    "bgp": "#%chip_type=Small\nprobeset_id\tprobe_id\tgc_count\n9\t16\t1\n9\t17\t1\n9\t18\t1\n13\t20\t3\n",
    "mps": "probeset_id\ttranscript_cluster_id\tprobeset_list\tprobe_count\n100\t100\t11 12 99\t3\n",
}


def write_library(folder, **changed):
    for kind, text in (LIBRARY | changed).items():
        if text is not None:
            (folder / f"small.{kind}").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "small.pgf"


def check_consistent(layout):
    assert len(set(layout.probesets)) == len(layout.starts) - 1 > 0
    assert (layout.sizes > 0).all()
    assert (layout.starts[0], layout.starts[-1]) == (0, len(layout.pm))
    assert 0 <= layout.pm.min() <= layout.pm.max() < layout.columns * layout.rows
    assert NO_CELL <= layout.mm.min() <= layout.mm.max() < layout.columns * layout.rows


CDF_FORMS = [("text", 1), ("binary", 1), ("binary", 2), ("binary", 3), ("binary", 4)]


@pytest.mark.parametrize(("form", "version"), CDF_FORMS)
def test_cdf_reads_back(tmp_path, form, version):
    layout = read_layout([write_cdf(tmp_path / "any.name.gz", SMALL, form=form, version=version)])
    assert layout.chip_types == (("Small",) if form == "text" or version == 4 else ())
    for field in ("columns", "rows", "probesets", "starts", "pm", "mm"):
        np.testing.assert_array_equal(getattr(layout, field), getattr(SMALL, field))


def test_a_simulated_study_has_the_plainest_binary_cdf(tmp_path):
    layout = simulate_arrays(simulate_expression(5, 1)).layout
    assert binary_cdf(layout) == write_cdf(tmp_path / "a.cdf", layout, form="binary").read_bytes()


def test_a_later_binary_cdf_is_refused(tmp_path):
    with pytest.raises(InputError, match="unknown version 5"):
        read_layout([write_cdf(tmp_path / "small.cdf", SMALL, form="binary", version=5)])


@pytest.mark.parametrize(("form", "version"), CDF_FORMS)
def test_a_truncated_cdf_is_refused(tmp_path, form, version):
    path = write_cdf(tmp_path / "small.cdf", SMALL, form=form, version=version)
    content = path.read_bytes()
    for length in range(0, len(content) - (17 if form == "text" else 0), 3):
        path.write_bytes(content[:length])
        with pytest.raises(InputError, match=r"small\.cdf"):
            read_layout([path])


def test_a_large_layout_is_measured_before_it_is_read(tmp_path, monkeypatch):
    path = write_cdf(tmp_path / "small.cdf.gz", SMALL)
    monkeypatch.setattr("wherefrom.formats.files._USUAL_BYTES", 10)
    assert read_layout([path]).probesets == SMALL.probesets
    monkeypatch.setattr("wherefrom.formats.affymetrix.layouts.MAX_LAYOUT_MEGABYTES", 0)
    with pytest.raises(InputError, match="too large"):
        read_layout([path])


def test_repeated_names_are_refused(tmp_path):
    with pytest.raises(InputError, match="more than one probeset the name 'x'"):
        read_layout([write_cdf(tmp_path / "small.cdf", replace(SMALL, probesets=["x", "x"]))])


@settings(max_examples=300)
@given(st.sampled_from(["text", "binary", *LIBRARY]), st.data())
def test_damage_gives_a_message_or_a_consistent_layout(tmp_path, kind, data):
    if kind in LIBRARY:
        paths = [write_library(tmp_path, **{kind: data.draw(damaged(LIBRARY[kind].encode()))})]
        paths += [tmp_path / "small.mps"] * (kind == "mps")
    else:
        paths = [write_cdf(tmp_path / "other.bin", SMALL, form=kind, version=data.draw(st.integers(1, 4)))]
        paths[0].write_bytes(data.draw(damaged(paths[0].read_bytes())))
    try:
        layout = read_layout(paths)
    except InputError as error:
        assert str(tmp_path) in str(error)
    else:
        check_consistent(layout)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_pgf_brings_its_companions(tmp_path, newline):
    write_library(tmp_path, **{kind: text.replace("\n", newline) for kind, text in LIBRARY.items()})
    layout = read_layout([tmp_path])
    assert layout.probesets == ["a_at", "b_at", "AFFX-GC3"]
    assert layout.pm.tolist() == [1, 13, 4, 13, 19]
    assert layout.mm.tolist() == [6] + [NO_CELL] * 4
    assert layout.antigenomic.tolist() == [15, 16, 17, 19]


@pytest.mark.parametrize("chip_type", ["HuGene-1_0-st-v1", "HuGene-2_0-st"])
def test_an_st_chip_names_its_rows_by_id(tmp_path, chip_type):
    write_library(tmp_path, **{kind: text.replace("Small", chip_type) for kind, text in LIBRARY.items()})
    assert read_layout([tmp_path]).probesets == ["11", "12", "13"]


@pytest.mark.parametrize(
    ("name", "chip_type", "agree"),
    [
        ("HGU133Plus2_Hs_ENTREZG.cdf", "HG-U133_Plus_2", True),
        ("hugene10st_Hs_ENTREZG.cdf", "HuGene-1_0-st-v1", True),
        ("hgu133acdf", "HG-U133A", True),
        ("mogene10st_Mm_ENTREZG.cdf", "HuGene-1_0-st-v1", False),
        ("HG_U95A.CDF", "HG_U95Av2", False),
        ("HG_U95Av2.CDF", "HG_U95A", False),
    ],
)
def test_a_custom_layout_may_name_the_chip_in_its_own_way(name, chip_type, agree):
    assert names_agree(replace(SMALL, chip_types=(), file=name), chip_type) == agree


def test_without_a_bgp_the_pgf_gives_the_antigenomic_probes(tmp_path):
    assert read_layout([write_library(tmp_path, bgp=None)]).antigenomic.tolist() == [19]


@pytest.mark.parametrize(("order", "cells"), [("col_major", [1, 13, 4]), ("row_major", [5, 8, 1])])
def test_a_sequential_clf_needs_no_rows(tmp_path, order, cells):
    clf = f"#%rows=4\n#%cols=5\n#%sequential=1\n#%order={order}\n#%header0=probe_id\tx\ty\n"
    assert read_layout([write_library(tmp_path, clf=clf)]).pm[:3].tolist() == cells


def test_an_mps_merges_probesets_and_counts_a_shared_probe_once(tmp_path):
    layout = read_layout([write_library(tmp_path), tmp_path / "small.mps"])
    assert (layout.probesets, layout.pm.tolist(), layout.gc.tolist()) == (["100"], [1, 4, 13], [3, 4, 1])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"clf": None}, "needs the chip's CLF"),
        ({"clf": LIBRARY["clf"].replace("Small", "Other")}, "for the chip Other"),
        ({"clf": LIBRARY["clf"].replace("14\t3\t2\n", "")}, "no cell for 2 probes"),
        ({"clf": LIBRARY["clf"].replace("rows=4", "rows=4000000000")}, "absurd size"),
        ({"pgf": LIBRARY["pgf"][:-3]}, "truncated"),
    ],
)
def test_library_faults_are_explained(tmp_path, changed, message):
    with pytest.raises(InputError, match=message):
        read_layout([write_library(tmp_path, **changed)])


def test_the_gc_background_is_the_median_of_the_nearest_count(tmp_path):
    cells = np.full(20, 5000.0)
    cells[[15, 16, 17, 19]] = 10, 20, 90, 200
    layout = read_layout([write_library(tmp_path)])
    corrected = subtracted(cells[layout.pm], gc_background(layout)(cells))
    np.testing.assert_allclose(np.sort(corrected), [FLOOR * 200, 4800, 4800, 4980, 4980], atol=0.1)
