"""Family tables, which pair LTR models with internal ones, and repeat libraries, which give classes and lengths."""

import re

import pandas as pd

from wherefrom.core.errors import InputError
from wherefrom.core.sequences import Record
from wherefrom.formats.fasta import read_fasta
from wherefrom.formats.files import PathLike, refuse_larger
from wherefrom.formats.tables.table import TableSource, read_table, source_of

LARGEST_LIBRARY_MB, MOST_FAMILIES = 2_000, 100_000
_INTERNAL_HEADER = re.compile(r"(?i)int(ernal)?s?([\s_.-]*(model|region|name)s?)?")
_LTR_HEADER = re.compile(r"(?i)LTRs?([\s_.-]*(model|name)s?)?")
_CLASSIFICATION = re.compile(r"(?<!\S)(LTR|LINE|SINE|DNA|RC|Retroposon|Satellite|[a-z]+RNA)\??/\S+")


def read_families(source: TableSource) -> pd.DataFrame:
    """Rows of (family, model, part) from a table of family, internal models and LTR models, as Telescope's is."""
    table = read_table(source, name="the family table", header=False, max_rows=MOST_FAMILIES)
    members = []
    order = _header_order(list(map(str, table.columns))) or range(table.shape[1])
    for line, row in zip(table.index, table.to_numpy().tolist(), strict=True):
        if named := _header_order(row):
            order = named
        family, *cells = (row[position] for position in order)
        if named or row[0].startswith("#") or family.startswith("#"):
            continue
        if len(cells) < 2 or not family or "," in family or not any(cells):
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
    named_internal = families["part"][families["model"].str.contains(r"(?i)[-_](?:int|I)$")]
    if (named_internal == "LTR").mean() > 0.5:
        raise InputError(
            f"{source_of(table)} lists internal models where the LTRs belong. "
            "Its columns must be family, internal models and LTR models, or have those words as their header."
        )
    return families


def _header_order(cells: list[str]) -> list[int]:
    """If the cells are a header: the columns of the family, the internal models and the LTRs."""
    internal, ltrs = (
        [position for position, cell in enumerate(cells) if header.fullmatch(cell.lstrip("# "))]
        for header in (_INTERNAL_HEADER, _LTR_HEADER)
    )
    if len(internal) != 1 or not (ltrs or internal == [1]):
        return []
    # Below an empty header, LTRs may run on into further cells.
    ltrs = ltrs + [position for position, cell in enumerate(cells) if not cell and ltrs and position > ltrs[0]]
    others = [position for position in range(len(cells)) if position not in internal + ltrs]
    family = next((position for position in others if "family" in cells[position].lower()), (others or internal)[0])
    return [family, *internal, *(ltrs or others[1:])]


def name_and_class(record: Record) -> tuple[str, str]:
    """From a header such as `gypsy#LTR/Gypsy` or `HERVK DF0000188 LTR/ERVK`. The class is empty if not stated."""
    name, _, classification = record.name.partition("#")
    described = _CLASSIFICATION.search(record.description)
    return name, classification or (described[0] if described else "")


def read_library(path: PathLike) -> pd.DataFrame:
    """The classification and length of each model in a FASTA library, by name. RepeatMasker's "-int" is allowed for."""
    refuse_larger(path, LARGEST_LIBRARY_MB, "A repeat library")
    rows = [(*name_and_class(record), len(record.letters)) for record in read_fasta(path)]
    rows += [(f"{name}-int", classification, length) for name, classification, length in rows if length > 1_800]
    library = pd.DataFrame(rows, columns=["name", "classification", "length"])
    return library.drop_duplicates("name").set_index("name")
