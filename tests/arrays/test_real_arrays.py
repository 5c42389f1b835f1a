"""Against Bioconductor's and the vendor's outputs for real files."""

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom.formats.affymetrix.cel_sources import cel_sources
from wherefrom.formats.affymetrix.layouts import read_layout


@pytest.fixture(scope="module")
def data(shared_data):
    return shared_data / "arrays"


def table(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def intensities(path):
    with cel_sources([path]) as (source,):
        return source.intensities(source.header())


def test_cel_files_of_every_format(data):
    checksums = table(data / "formats/ref/cel_checksums.tsv.gz")
    present = [name for name in checksums.index if (data / name).exists()]
    assert set(checksums.loc[present, "format"]) == {"v3", "v4", "calvin"}
    for name in present:
        values = intensities(data / name)
        assert values @ np.arange(len(values)) == pytest.approx(checksums.loc[name, "sum_index_weighted"], rel=1e-12)
    assert intensities(data / "formats/118T1.nonstandard.cel")[:2].tolist() == [3732, 46171]


@pytest.mark.parametrize(
    ("file", "chip"),
    [("Test3.text", "Test3"), ("Test3.binary", "Test3"), ("HG_U95A.derived.binary", "HG_U95A.derived")],
)
def test_cdf_files(data, file, chip):
    layout = read_layout([data / f"layout/{file}.CDF.gz"])
    expected = table(data / f"formats/ref/cdf_{chip}.tsv.gz").loc[layout.probesets]
    np.testing.assert_array_equal(np.add.reduceat(layout.pm, layout.starts[:-1]), expected["sum_pm_index0"])
    np.testing.assert_array_equal(np.add.reduceat(layout.mm, layout.starts[:-1]), expected["sum_mm_index0"])


def test_pgf_files(data):
    excerpts = [data / f"layout/HuEx-1_0-st-v1.{kind}" for kind in ("ed.pgf", "sequential.clf")]
    assert read_layout(excerpts).pm[0] == 5402768
    folder = data / "huex_mini"
    layout, vendor = (
        read_layout([folder]),
        table(folder / "ref/apt_extract-entire-pgf.tsv.gz").query("probe_type == 'pm'"),
    )
    ours = zip(
        np.repeat(layout.probesets, layout.sizes), intensities(folder / "cel/huex_heart.CEL")[layout.pm], strict=True
    )
    assert sorted(ours) == sorted(zip(vendor["probeset_id"].astype(str), vendor["huex_heart.CEL"], strict=True))
    assert np.isfinite(wherefrom.summarize(folder / "cel", layout=folder, method="rma-gc").expression).all(axis=None)


@pytest.mark.parametrize(
    ("method", "ours", "theirs", "tolerance"),
    [
        ("rma", "expression", "rma", 1e-10),
        ("rma", "nuse", "nuse", 1e-6),
        ("rma", "rle", "rle", 1e-6),
        ("mas5", "expression", "mas5", 1e-9),
        ("mas5", "detection_p", "mas5_pvalues", 1e-6),
        ("li-wong", "expression", "liwong", 2e-3),
    ],
)
def test_summaries_equal_bioconductors(data, method, ours, theirs, tolerance):
    cels = sorted((data / "test3/cel").glob("Test[AB]*"))
    result = getattr(wherefrom.summarize(cels, layout=data / "layout/Test3.text.CDF.gz", method=method), ours)
    expected = table(data / f"test3/ref/{theirs}.tsv.gz").loc[result.index, result.columns]
    np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance)
