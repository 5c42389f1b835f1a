import re

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.formats.tables.text_columns import TextColumn, joined, listed

TEXTS = st.lists(st.text("01 \t-().aé", max_size=8), min_size=1, max_size=12)


@given(TEXTS, st.booleans())
def test_fields_are_those_of_split(lines, tabbed):
    expected = [(*line.split("\t" if tabbed else None), "", "", "")[:3] for line in lines]
    for column in (TextColumn.of_lines("\r\n".join(lines) + "\n"), TextColumn.of_texts(lines)):
        fields = (column.fields if tabbed else column.words)(range(3))
        assert list(zip(*(field.texts() for field in fields), strict=True)) == expected


@given(TEXTS)
def test_labels_and_shapes(texts):
    column = TextColumn.of_texts(texts)
    assert column.labels().tolist() == texts
    shapes = pd.Series([re.sub(" +", " ", re.sub(r"\d+", "0", text)) for text in texts])
    assert column.distinct(by_shape=True)[0].tolist() == pd.factorize(shapes)[0].tolist()


@given(TEXTS)
def test_numbers_are_those_of_pandas(texts):
    texts = [*texts, "9" * 30, "123456789012345", "12345678", "1234x6789012", "1e3", "(-12)"]
    bare = np.array([re.sub(r"^\((-?\d+)\)$", r"\1", text) for text in texts], dtype=object)
    np.testing.assert_allclose(TextColumn.of_texts(texts).numbers(), pd.to_numeric(bare, errors="coerce"), rtol=1e-15)


@given(st.lists(st.lists(st.integers(0, 2**63 - 1), min_size=1, max_size=4), min_size=1, max_size=5))
def test_lines_are_those_of_join(groups):
    numbers = TextColumn.of_numbers(np.array([number for group in groups for number in group]))
    lines = joined("é", listed(numbers, np.cumsum([0, *map(len, groups)])), "\n")
    assert lines.data.tobytes().decode() == "".join(f"é{','.join(map(str, group))}\n" for group in groups)
