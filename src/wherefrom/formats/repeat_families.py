"""Family tables, which pair LTR models with internal ones, and repeat libraries, which give classes and lengths."""

import re

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.sequences import Record
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike
from wherefrom.formats.tables import TableSource, read_table, source_of

_HEADER_WORDS = re.compile(r"(?i)int(ernal)?([\s_.-]*(model|region|name)s?)?")
_CLASSIFICATION = re.compile(r"(?<!\S)(LTR|LINE|SINE|DNA|RC|Retroposon|Satellite|[a-z]+RNA)\??/\S+")


def read_families(source: TableSource) -> pd.DataFrame:
    """Rows of (family, model, part) from a table of family, internal models and LTR models, as Telescope's is."""
    table = read_table(source, name="the family table", header=False)
    members = []
    for line, (family, *cells) in zip(table.index, table.to_numpy().tolist(), strict=True):
        if family.startswith("#") or (cells and _HEADER_WORDS.fullmatch(cells[0])):
            continue
        if len(cells) < 2 or not family or not any(cells):
            raise InputError(
                f"{source_of(table)}, line {line}: a family needs three columns: "
                "its name, its internal models and its LTR models (several separated by commas)."
            )
        for part, text in (("internal", cells[0]), ("LTR", ",".join(cells[1:]))):
            members += [(family, model, part) for model in re.split(r"[,;\s]+", text) if model not in ("", ".", "-")]
    families = pd.DataFrame(members, columns=["family", "model", "part"], dtype=object).drop_duplicates()
    parts = families.groupby("model")["part"].nunique()
    if (parts > 1).any():
        raise InputError(f"{source_of(table)} lists {parts.idxmax()} both as an internal model and as an LTR.")
    if families.empty:
        raise InputError(f"{source_of(table)} lists no families.")
    return families


def name_and_class(record: Record) -> tuple[str, str]:
    """From a header such as `gypsy#LTR/Gypsy` or `HERVK DF0000188 LTR/ERVK`. The class is empty if not stated."""
    name, _, classification = record.name.partition("#")
    described = _CLASSIFICATION.search(record.description)
    return name, classification or (described[0] if described else "")


def read_library(path: PathLike) -> pd.DataFrame:
    """The classification and length of each model in a FASTA library, by name. RepeatMasker's "-int" is allowed for."""
    rows = [(*name_and_class(record), len(record.letters)) for record in read_fasta(path)]
    rows += [(f"{name}-int", classification, length) for name, classification, length in rows if length > 1_800]
    library = pd.DataFrame(rows, columns=["name", "classification", "length"])
    return library.drop_duplicates("name").set_index("name")
