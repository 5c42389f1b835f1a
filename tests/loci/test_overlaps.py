import pandas as pd
import pytest

import wherefrom

COLUMNS = ["seq_name", "family_name", "bits", "hmm-st", "hmm-en", "strand", "ali-st", "ali-en"]


def hit(name, start, end, strand, bits):
    return ("chr1", name, bits, 1, end - start, strand, *((start + 1, end) if strand == "+" else (end, start + 1)))


@pytest.mark.parametrize(
    ("hits", "strands"),
    [
        ([hit("LTR7", 100, 550, "+", 400), hit("LTR5", 200, 500, "-", 90)], "+"),
        ([hit("LTR7", 100, 550, "+", 200), hit("LTR5", 200, 240, "-", 35)], "+"),  # a scrap with more bits per base
        ([hit("LTR7", 100, 550, "+", 300), hit("LTR5", 200, 500, "-", 220)], "+"),
        ([hit("LTR7", 0, 400, "+", 300), hit("LTR2", 600, 999, "+", 300), hit("LTR5", 0, 999, "-", 350)], "++"),
        ([hit("LTR7", 100, 550, "+", 400), hit("LTR5", 500, 900, "-", 90)], "+-"),  # neighbours
    ],
)
def test_hits_on_opposite_strands_are_settled_and_none_is_lost(hits, strands):
    result = wherefrom.loci(pd.DataFrame(hits, columns=COLUMNS))
    assert "".join(result.loci["strand"]) == strands
    assert len(result.fragments) == len(hits)
    assert result.fragments["best"].sum() == len(strands)
