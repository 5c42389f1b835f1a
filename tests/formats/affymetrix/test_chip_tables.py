"""A chip's genes and layout as the vendor, GEO and Bioconductor publish them."""

import bz2
import struct
import tarfile

import numpy as np
import pandas as pd
import pytest

from wherefrom import InputError
from wherefrom.arrays.matching import names_agree
from wherefrom.formats.affymetrix.layouts import read_layout
from wherefrom.formats.affymetrix.probeset_annotation import read_probeset_annotation

ASSIGNED = "NM_1 // Ab1 // a, b // 1p // 7 /// NM_2 // Ab1 // a // 1p // 7 /// NM_3 // Cd2 // c // 1p // 8"
TABLES = {
    "agilent": "#ID = Feature number; unique\n#GENE = Entrez\nID\tNAME\tGENE\tGENE_SYMBOL\tGENE_NAME\n"
    "7\t1\t55\tAb1 /// Cd2\tfirst gene\n8\t2\t\t\t\n9\t3\t56\tEf3\tthird gene\n",
    "annot": "^Annotation\n!Annotation_date = Aug 09 2016\n#ID = ID\n!platform_table_begin\n"
    "ID\tGene title\tGene symbol\tGene ID\n1\tx\tAb1 /// Cd2\t7\n2\t\t44256\t\n3\ty\tEf3\t9\n!platform_table_end\n",
    "soft": "^PLATFORM = GPL1\n" + "!Platform_sample_id = GSM1\n" * 300 + "!platform_table_begin\nID\tGene Symbol\n"
    "1\tAb1 /// Cd2\n2\t\n3\tEf3\n!platform_table_end\n^SAMPLE = GSM1\nID_REF\tVALUE\n1\t5.5\n",
    "illumina": "ID\tProbe_Id\tILMN_Gene\tSymbol\n1\tI1\tAB1\tAb1\n1\tI1\tCD2\tCd2\n2\tI2\tHS.1\t\n3\tI3\tEF3\tEf3\n",
    "gene st": '#%chip_type=X\n"transcript_cluster_id","probeset_id","start","gene_assignment"\n'
    f'"1","11","5","{ASSIGNED}"\n"1","12","5","---"\n"2","13","---","---"\n"3","14","9","NM_4 // Ef3"\n',
}


@pytest.mark.parametrize("kind", TABLES)
def test_symbols_are_found_by_the_ids_measured(tmp_path, kind):
    (tmp_path / "table").write_text(TABLES[kind])
    measured = pd.Index(["1", "2", "3"])
    symbols = read_probeset_annotation(tmp_path / "table").symbols(measured)
    assert symbols[measured].tolist() == ["Ab1 /// Cd2", "", "Ef3"]


def test_a_platform_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "table").write_text(TABLES["soft"].partition("3\tEf3")[0])
    with pytest.raises(InputError, match="cut short"):
        read_probeset_annotation(tmp_path / "table")


def test_numbers_and_descriptions_are_no_symbols():
    table = pd.DataFrame({"ID": ["a", "b"], "GENE": [7157, 672], "GENE_NAME": ["tumor protein", "breast cancer"]})
    with pytest.raises(InputError, match="numbers are none"):
        read_probeset_annotation(table).symbols(pd.Index(["a"]))


def r_data(**environments):
    """What R's `save` writes for environments of numeric matrices."""

    def ints(*values):
        return struct.pack(f">{len(values)}i", *values)

    def pairs(items):
        tagged = (ints(0x402, 1, 9, len(name)) + name.encode() + value for name, value in items.items())
        return b"".join(tagged) + ints(254)

    def numbers(values):
        values = np.array(values, ">f8")
        shape = pairs({"dim": ints(13, 2, *values.shape)}) if values.ndim == 2 else b""
        return ints(14 | 0x200 * bool(shape), values.size) + values.tobytes("F") + shape

    def environment(items):
        return ints(4, 0, 242, 254, 19, 1) + pairs({key: numbers(value) for key, value in items.items()}) + ints(254)

    saved = pairs({name: environment(items) for name, items in environments.items()})
    return b"RDX2\nX\n" + ints(2, 0x30000, 0x20300) + saved


PROBESETS = {"b_at": [[2, 6], [3, 7]], "a_at": [[12, np.nan]]}
SIZE = {"NCOL": [4], "NROW": [3]}


@pytest.mark.parametrize("given", ["p/data/tinyhsentrezgcdf.rda", "p", "p.tar.gz"])
def test_a_cdf_package_is_a_layout(tmp_path, given):
    (tmp_path / "p/data").mkdir(parents=True)
    content = r_data(tinyhsentrezgcdf=PROBESETS, tinyhsentrezgdim=SIZE)
    (tmp_path / "p/data/tinyhsentrezgcdf.rda").write_bytes(bz2.compress(content))
    with tarfile.open(tmp_path / "p.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "p", "p")
    layout = read_layout([tmp_path / given])
    assert (layout.columns, layout.rows, layout.probesets) == (4, 3, ["a_at", "b_at"])
    assert (layout.starts.tolist(), layout.pm.tolist(), layout.mm.tolist()) == ([0, 1, 3], [11, 1, 2], [-1, 5, 6])
    assert names_agree(layout, "Tiny") and not names_agree(layout, "Tiny_2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (r_data(other=SIZE), "not the data of a cdf package"),
        (r_data(xcdf={"a": [[13, 1]]}, xdim=SIZE), "outside its 4 × 3"),
        (r_data(xcdf=PROBESETS, xdim=SIZE)[:90], "truncated"),
    ],
    ids=range(3),
)
def test_other_r_data_is_refused(tmp_path, content, message):
    (tmp_path / "x.rda").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_layout([tmp_path / "x.rda"])
