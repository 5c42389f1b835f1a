"""Bioconductor's `*cdf` packages. Messages say what is wrong with "it"; the caller adds the file's name."""

import io
import re
import tarfile
import warnings
from typing import Any

import numpy as np

from wherefrom.core.chips import NO_CELL, Layout, check_chip_size
from wherefrom.core.errors import InputError

# Brainarray runs the chip, the species and the kind of id together: hgu133plus2hsentrezgcdf.
_CUSTOM = re.compile(r"[a-z]{2}(entrezg|ens[get]|refseq|tair[gt]|gencode[gt])$")


def parse_rda(content: bytes) -> Layout:
    """The package's data file, or its source archive. For each probeset it has a matrix of cells, counted from 1."""
    objects = _objects(content)
    name = next((name for name in objects if name.endswith("cdf")), "")
    chip = name.removesuffix("cdf")
    try:
        columns, rows = (int(objects[f"{chip}dim"][side][0]) for side in ("NCOL", "NROW"))
        probesets = sorted(map(str, objects[name]))
        matrices = [np.asarray(objects[name][probeset], float)[:, :2] for probeset in probesets]
        pm, mm = np.concatenate(matrices).T - 1
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError("it is not the data of a cdf package, with objects like hgu133acdf and hgu133adim") from None
    check_chip_size(columns, rows)
    cells = np.concatenate([pm, mm[~np.isnan(mm)]])
    if not ((cells >= 0) & (cells < columns * rows)).all():
        raise InputError(f"it is damaged: it places probes outside its {columns} × {rows} cells")
    starts, partners = np.cumsum([0, *map(len, matrices)]), np.nan_to_num(mm, nan=NO_CELL).astype(np.int64)
    return Layout((_CUSTOM.sub("", chip),), columns, rows, probesets, probesets, starts, pm.astype(np.int64), partners)


def _objects(content: bytes) -> dict[str, Any]:
    import rdata

    try:
        if not content.startswith(b"RD"):
            with tarfile.open(fileobj=io.BytesIO(content)) as archive:
                files = [archive.extractfile(file) for file in archive if file.name.endswith("cdf.rda")]
                if len(files) != 1 or files[0] is None:
                    raise InputError("it is an archive, but not of one cdf package. Unpack it, and give the layout")
                content = files[0].read()
        with warnings.catch_warnings(action="ignore"):
            return dict(rdata.conversion.convert(rdata.parser.parse_data(content), default_encoding="latin-1"))
    except InputError:
        raise
    except Exception as error:  # rdata has no error class of its own
        raise InputError(f"it is truncated or damaged, or not R data ({type(error).__name__})") from error
