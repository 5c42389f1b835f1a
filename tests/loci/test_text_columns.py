import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.core.tsv import write_tsv
from wherefrom.formats.locus_files import write_long_tsv
from wherefrom.formats.text_columns import TextColumn, joined, listed

pytestmark = pytest.mark.usefixtures("each_tier")
TEXTS = st.lists(st.text("01 \t-().aé", max_size=8), min_size=1, max_size=12)


@given(TEXTS, st.booleans())
def test_fields_are_those_of_split(lines, tabbed):
    fields = TextColumn.of_lines("\n".join(lines) + "\n").fields(3, tabbed=tabbed)
    expected = [(*line.split("\t" if tabbed else None), "", "", "")[:3] for line in lines]
    assert list(zip(*(field.texts() for field in fields), strict=True)) == expected


@given(TEXTS)
def test_labels_and_shapes(texts):
    column = TextColumn.of_texts(texts)
    assert column.labels().tolist() == texts
    shapes = pd.Series([re.sub(" +", " ", re.sub(r"\d+", "0", text)) for text in texts])
    assert column.distinct(by_shape=True)[0].tolist() == pd.factorize(shapes)[0].tolist()


@given(TEXTS)
def test_numbers_are_those_of_pandas(texts):
    texts = [*texts, "9" * 30, "1e3", "(-12)"]
    bare = np.array([re.sub(r"^\((-?\d+)\)$", r"\1", text) for text in texts], dtype=object)
    np.testing.assert_allclose(TextColumn.of_texts(texts).numbers(), pd.to_numeric(bare, errors="coerce"), rtol=1e-15)


@given(st.lists(st.lists(st.integers(0, 2**63 - 1), min_size=1, max_size=4), min_size=1, max_size=5))
def test_lines_are_those_of_join(groups):
    numbers = TextColumn.of_numbers(np.array([number for group in groups for number in group]))
    lines = joined("é", listed(numbers, np.cumsum([0, *map(len, groups)])), "\n")
    assert lines.data.tobytes().decode() == "".join(f"é{','.join(map(str, group))}\n" for group in groups)


def test_long_tables_are_written_as_others_are(tmp_path, monkeypatch):
    monkeypatch.setattr("wherefrom.formats.locus_files._ROWS_PER_BLOCK", 2)
    texts = ["=SUM(A1)", "-", 'a"b', None, "<script>"]
    table = pd.DataFrame({"text": texts, "label": pd.Categorical(texts), "whole": [0, 10, -3, 4, 2**40]})
    table = table.assign(share=[0.1, np.nan, 1, 1e-9, 2 / 3], flag=table["whole"] > 0)
    write_tsv(table, tmp_path / "plain")
    write_long_tsv(table, tmp_path / "long")
    assert (tmp_path / "long").read_bytes() == (tmp_path / "plain").read_bytes()
