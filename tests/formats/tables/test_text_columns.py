import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.formats.tables.text_columns import TextColumn

TEXTS = st.lists(st.text("01 \t-().aé", max_size=8), min_size=1, max_size=12)


def column_of(lines, ending="\n"):
    return TextColumn.of_lines((ending.join(lines) + "\n").encode())


@given(TEXTS, st.booleans())
def test_fields_are_those_of_split(lines, tabbed):
    expected = [(*line.split("\t" if tabbed else None), "", "", "")[:3] for line in lines]
    for column in (column_of(lines, "\r\n"), column_of(lines)):
        fields = (column.fields if tabbed else column.words)(range(3))
        assert list(zip(*(field.texts() for field in fields), strict=True)) == expected


@given(TEXTS)
def test_labels(texts):
    assert column_of(texts).labels().tolist() == texts


@given(TEXTS)
def test_numbers_are_those_of_pandas(texts):
    texts = [*texts, "9" * 30, "123456789012345", "12345678", "1234x6789012", "1e3", "(-12)"]
    bare = np.array([text.strip("()") for text in texts], dtype=object)
    for numbers in (column_of(texts).numbers(), column_of(texts).positions()):
        np.testing.assert_allclose(numbers, pd.to_numeric(bare, errors="coerce"), rtol=1e-15)
