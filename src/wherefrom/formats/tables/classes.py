"""GSEA's .cls files, which give a class or a number to each column of an expression table, in order."""

from collections.abc import Sequence

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.formats.files import PathLike, open_text

_MOST_CHARACTERS = 10**7


def read_classes(path: PathLike, samples: Sequence[str] | None) -> pd.DataFrame:
    """A sample sheet with the column `group`, or with a column for each numeric phenotype."""
    if samples is None:
        raise InputError(f"{path} names no samples, so it fits only an expression table. Give a sample sheet here.")
    with open_text(path) as stream:
        lines = [line.strip() for line in stream.read(_MOST_CHARACTERS).splitlines() if line.strip()]
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise InputError(f"{path} is not a .cls file: it needs a line of sizes, '#' with the classes, and the labels.")
    if lines[0].lower().replace(" ", "") == "#numeric":
        columns = {name.lstrip("# "): cells.split() for name, cells in zip(lines[1::2], lines[2::2], strict=False)}
    else:
        columns = {"group": _named(" ".join(lines[2:]).split(), lines[1].lstrip("#").split(), path)}
    for cells in columns.values():
        if len(cells) != len(samples):
            found = counted(len(cells), "label")
            raise InputError(f"{path} has {found}, but the expression table has {counted(len(samples), 'sample')}.")
    note(f"Gave the {listing(columns)} in {path} to the expression table's columns in their order.")
    sheet = pd.DataFrame(columns, pd.Index(samples, name="sample"), dtype=object)
    sheet.attrs["source"] = str(path)
    return sheet


def _named(labels: list[str], classes: list[str], path: PathLike) -> list[str]:
    """GSEA gives the first class to the first label that it meets, and GenePattern gives it to the label 0."""
    used = list(dict.fromkeys(labels))
    if set(used) <= set(classes):
        return labels
    if len(used) != len(classes):
        raise InputError(f"{path} names the classes {listing(classes)}, but its labels are {listing(used)}.")
    if all(map(str.isdigit, used)) and used != (ordered := sorted(used, key=int)):
        place = next(place for place, label in enumerate(used) if label != ordered[place])
        raise InputError(
            f"In {path}, the label {used[place]} could be {classes[place]}, by the order of first appearance, or "
            f"{classes[ordered.index(used[place])]}, by its number. Write the classes' names in place of the numbers."
        )
    return [classes[used.index(label)] for label in labels]
