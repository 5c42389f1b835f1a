"""Tables of MAS5 detection calls."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.samples import match_names
from wherefrom.core.types import Flags
from wherefrom.formats.tables.columns import find_column
from wherefrom.formats.tables.table import TableSource, read_table, source_of

_DETECTED = {"p": True, "present": True, "m": True, "marginal": True, "a": False, "absent": False}


def read_detection(source: TableSource, genes: pd.Index, samples: pd.Index) -> Flags:
    """Genes × samples: whether the call is present or marginal."""
    table = read_table(source, name="the detection calls")
    name, column = source_of(table), find_column(table, "gene", "probeset", "probeset_id", "id")
    ids = pd.Index((table[column] if column else table.iloc[:, 0]).tolist())
    if table.columns.has_duplicates or ids.has_duplicates:
        raise InputError(f"{name} names a gene or a sample more than once.")
    pairs = match_names(samples, table.columns)
    if missing := [sample for sample in samples if sample not in pairs]:
        raise InputError(f"{name} has no calls for the sample {listing(missing)}.")
    rows = ids.get_indexer(genes)
    if (rows < 0).any():
        raise InputError(f"{name} has no calls for {listing(genes[rows < 0])}.")
    codes, calls = pd.factorize(table[[pairs[sample] for sample in samples]].to_numpy(dtype=object)[rows].ravel())
    if unknown := [f"'{call}'" for call in calls if call.casefold() not in _DETECTED]:
        raise InputError(f"{name} must hold the calls P, M and A, but has {listing(unknown, 3)}.")
    detected = np.array([_DETECTED[call.casefold()] for call in calls])
    return np.asarray(detected[codes]).reshape(len(genes), len(samples))
