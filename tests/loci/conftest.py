import pandas as pd
import pytest

from wherefrom.simulate.repeats import simulate_repeats

MODELS = {
    "HERVK-int": ("LTR/ERVK", 7500),
    "LTR5A": ("LTR/ERVK", 1000),
    "LTR5B": ("LTR/ERVK", 1000),
    "HERVH-int": ("LTR/ERV1", 7700),
    "LTR7": ("LTR/ERV1", 450),
    "MER41-int": ("LTR/ERV1", 5900),
    "MER41B": ("LTR/ERV1", 630),
    "AluY": ("SINE/Alu", 300),
    "L1PA3": ("LINE/L1", 6150),
    "L1PA4": ("LINE/L1", 6150),
    "rnd-1_family-1": ("LTR/Gypsy", 400),
    "rnd-1_family-2": ("LTR/Gypsy", 5000),
}
FAMILIES = pd.DataFrame([["HML2", "HERVK-int", "LTR5A,LTR5B"]], columns=["family", "internal", "ltr"])


def laid_out(*pieces, strand="+"):
    """A UCSC table of pieces end to end: a model's name, (name, model start, model end), or a gap in bases."""
    rows, place = [], 50_000
    for piece in pieces:
        if isinstance(piece, int):
            place += piece
            continue
        name, first, last = (piece, 0, MODELS[piece][1]) if isinstance(piece, str) else piece
        (repeat_class, superfamily), left = MODELS[name][0].split("/"), last - MODELS[name][1]
        start, end, model = place, place + last - first, (first + 1, last, left)
        if strand == "-":
            start, end, model = 200_000 - end, 200_000 - start, model[::-1]
        rows.append(("chr1", start, end, strand, name, repeat_class, superfamily, *model))
        place += last - first
    columns = "genoName genoStart genoEnd strand repName repClass repFamily repStart repEnd repLeft"
    return pd.DataFrame(rows, columns=columns.split())


@pytest.fixture(scope="session")
def simulated():
    return simulate_repeats(families=2, copies=14, seed=1)


@pytest.fixture(scope="session")
def files(simulated, tmp_path_factory):
    return simulated.write(tmp_path_factory.mktemp("repeats"))
