"""Whether a layout belongs to the chip that was scanned. With another chip's, every number would be wrong."""

import re
from collections.abc import Callable
from itertools import accumulate
from pathlib import PurePath

import numpy as np

from wherefrom.core.chips import CelHeader, Layout
from wherefrom.core.errors import InputError
from wherefrom.core.run import note
from wherefrom.core.samples import name_key
from wherefrom.core.types import Floats

# Real arrays give about 0.35 with their own layout and under 0.01 with a scrambled one.
LEAST_AGREEMENT = 0.05
FAMILY_LETTERS = 3


def check_layout(layout: Layout, header: CelHeader, scan: str, cells: Callable[[], Floats], trusted: bool) -> None:
    """Refuse a layout unless it has the scans' size, and its name, the user or the `cells` of a scan vouch for it."""
    chip, file_name = header.chip_type, PurePath(layout.file).name
    # Chips of one family share a size and many probes, so only the name can tell them apart.
    sibling = name_key(file_name)[:FAMILY_LETTERS] == name_key(chip)[:FAMILY_LETTERS]
    advice = f"{where_to_find(chip)} If you know that the layout is right, add --trust-layout."
    if (layout.columns, layout.rows) != (header.columns, header.rows):
        cause = f"it has {layout.columns} × {layout.rows} cells, and {scan} has {header.columns} × {header.rows}"
        advice = where_to_find(chip)
    elif names_agree(layout, chip):
        return
    elif trusted:
        note(f"{layout.file} was taken on trust as the layout of {header}.")
        return
    elif chip and (layout.chip_types or sibling) and not _names_chip(file_name, chip):
        cause = f"it is for {(*layout.chip_types, file_name.partition('.')[0])[0]}, and {scan} is a scan of {chip}"
    elif probe_agreement(layout, cells()) < LEAST_AGREEMENT:
        cause = f"on {scan}, the probes that it groups are no more alike than probes picked at random"
    else:
        stated = f"calls its chip {layout.chip_types[0]}" if layout.chip_types else "does not name its chip"
        note(f"{file_name} {stated}. It was accepted because its size and its probesets fit the scans.")
        return
    raise InputError(f"{layout.file} is the wrong layout: {cause}. {advice}")


def names_agree(layout: Layout, chip_type: str) -> bool:
    """A binary CDF names no chip, so its file name has to serve."""
    return any(_names_chip(name, chip_type) for name in layout.chip_types or [PurePath(layout.file).name])


def _names_chip(name: str, chip_type: str) -> bool:
    """Custom layouts add to the chip's name, as in HGU133Plus2_Hs_ENTREZG, so any leading words may match."""
    leading = set(accumulate(re.findall(r"[^\W_]+", name.casefold())))
    # They also drop the version of an ST chip, as in hugene10st_Hs_ENTREZG for HuGene-1_0-st-v1.
    spellings = {name_key(chip_type), name_key(re.sub(r"(?<=-st)-v\d$", "", chip_type))}
    return bool(chip_type) and any(word.removesuffix("cdf") in spellings for word in leading)


def probe_agreement(layout: Layout, cells: Floats) -> float:
    """The share of the variance of log intensity that lies between probesets, beyond chance."""
    values, sizes = np.log2(np.maximum(cells[layout.pm], 1)), layout.sizes
    if len(sizes) in (1, len(values)):
        return 1.0
    residuals = values - np.repeat(np.add.reduceat(values, layout.starts[:-1]) / sizes, sizes)
    return float(1 - residuals @ residuals / (len(values) - len(sizes)) / (values.var(ddof=1) or np.inf))


def where_to_find(chip_type: str) -> str:
    if not chip_type:
        return "The files do not name their chip; the study's platform record will."
    if chip_type.startswith("wherefrom"):
        return f"The layout of {chip_type} is in the output folder of the `wherefrom design` run that made it."
    newer = re.search(r"(?i)-st|^[HMR]TA|^Clariom", chip_type)
    files = f"{chip_type}.pgf and .clf (and .mps for whole genes)" if newer else f"{chip_type}.CDF"
    package = "" if newer else f"Bioconductor's package {name_key(chip_type)}cdf, if there is one, serves as well. "
    return (
        f"The layout of {chip_type} is {files}, among the chip's library files on Thermo Fisher's support site. "
        f"{package}GEO's platform (GPL) record has it for many custom chips."
    )
