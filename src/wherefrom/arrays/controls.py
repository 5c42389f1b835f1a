"""Affymetrix's control probesets, recognised by name."""

import math
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, listing
from wherefrom.core.types import Floats, Integers

# Each series in order of the amount spiked: into the hybridisation cocktail, and into the RNA before amplification.
SERIES = {"hybridisation": ("BioB", "BioC", "BioD", "Cre"), "amplification": ("Lys", "Phe", "Thr", "Dap")}
TRYPTOPHAN = "AFFX*trp*"


class SpikedControls:
    def __init__(self, layout: Layout) -> None:
        layout = layout.parts or layout
        vendor = [(index, name) for index, name in enumerate(layout.aliases) if name[:4].upper() == "AFFX"]
        self._strands: dict[str, list[Integers]] = {}
        for gene in (gene for series in SERIES.values() for gene in series):
            named = [(index, name) for index, name in vendor if re.search(rf"(?i)[-_]{gene}[nx]?(?![a-z])", name)]
            strands = [[index for index, name in named if name.endswith("_st") == sense] for sense in (False, True)]
            if named:
                self._strands[gene] = [layout.pm[layout.probes_of(members)] for members in strands if members]

    def levels(self, cells: Floats) -> dict[str, float]:
        """Each control's median log2 intensity. A chip may carry both strands, of which the labelled one binds."""
        return {
            gene: math.log2(max(1.0, *(float(np.median(cells[members])) for members in strands)))
            for gene, strands in self._strands.items()
        }


def negative_controls(layout: Layout, patterns: Sequence[str]) -> tuple[list[str], Integers]:
    """The probesets that these names or wildcards match (by default, tryptophan's), and their cells."""
    layout = layout.parts or layout
    names = [(name.lower(), alias.lower()) for name, alias in zip(layout.probesets, layout.aliases, strict=True)]
    matches = {
        pattern: [
            index
            for index, spellings in enumerate(names)
            if pattern.lower() in spellings or any(fnmatchcase(name, pattern.lower()) for name in spellings)
        ]
        for pattern in patterns or [TRYPTOPHAN]
    }
    if unknown := [pattern for pattern, found in matches.items() if not found]:
        if patterns:
            raise InputError(f"The layout has no probeset named {listing(unknown)} to take the background from.")
        raise InputError(
            "The layout has no tryptophan probesets (AFFX-TrpnX) to take the background from. "
            "Name probesets that nothing in your samples binds with --controls, or use the method rma."
        )
    chosen = sorted({index for found in matches.values() for index in found})
    return [layout.aliases[index] for index in chosen], layout.pm[layout.probes_of(chosen)]
