"""What goes on a designed array besides its probes, and the files of its layout for `summarize`."""

from collections.abc import Callable
from functools import partial
from itertools import compress
from pathlib import Path

import pandas as pd

from wherefrom.core.chips import MAX_SIDE
from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.sequences import pack
from wherefrom.formats.affymetrix.pgf import write_bgp, write_clf, write_pgf
from wherefrom.formats.genomic.oligos import read_oligos
from wherefrom.formats.tables.table import TableSource, source_of
from wherefrom.inputs import work_folder as work
from wherefrom.inputs.genomes import ReferenceGenome
from wherefrom.probes.design.bench import chip_name, chip_side, control_candidates
from wherefrom.probes.model.weights import LONGEST
from wherefrom.probes.search.hits import find_hits

# A file with this many probes besides the vendor's controls is the vendor's whole array.
_WHOLE_ARRAY = 2000


def read_controls(controls: TableSource | None) -> pd.DataFrame | None:
    """The user's or the vendor's control probes. Call it before designing, so that a bad file is refused at once."""
    if controls is None:
        return None
    oligos = read_oligos(controls, name="the control probes")
    vendors = oligos["probeset"].str.upper().str.startswith("AFFX")
    if vendors.any() and (~vendors).sum() > _WHOLE_ARRAY:
        note(f"{source_of(oligos)} lists a whole array. Only its {counted(vendors.sum(), 'AFFX probe')} are controls.")
        oligos = oligos[vendors]
    if (long := oligos["sequence"].str.len() > LONGEST).any():
        raise InputError(
            f"{source_of(oligos)}: the sequence of {listing(oligos['probeset'][long].unique())} is longer than a "
            f"probe ({LONGEST} bases). To have probes designed for a spike's transcript, give it with --outside "
            "and among the targets."
        )
    return oligos


def antigenomic_probes(reference: ReferenceGenome, length: int, seed: int) -> list[str]:
    """The random probes with no site within two edits. They serve every design on this genome, so they are kept."""
    candidates, folder = control_candidates(length, seed), reference.folder
    words = pack(candidates, length)
    name = f"controls-{work.digest(reference.key, length, words)}"
    if not (sites := folder and work.load_arrays(folder, name)):
        sites = {"values": find_hits(reference.genome, words, length, limit=1).counts()}
        if folder:
            work.save_arrays(folder, name, sites)
    return list(compress(candidates, sites["values"] == 0))


def layout_files(order: pd.DataFrame | None) -> dict[str, Callable[[Path], object]]:
    """Their writers, if there is an order sheet and a chip can hold it."""
    if order is None or chip_side(len(order)) > MAX_SIDE:
        return {}
    chip_type = chip_name(order)
    files: dict[str, Callable[[Path], object]] = {
        "array.pgf": partial(write_pgf, order=order, chip_type=chip_type),
        "array.clf": partial(write_clf, side=chip_side(len(order)), chip_type=chip_type),
    }
    if (order["role"] == "antigenomic").any():
        files["array.bgp"] = partial(write_bgp, order=order, chip_type=chip_type)
    return files
