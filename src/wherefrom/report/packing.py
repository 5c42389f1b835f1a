"""Arrays and text made small enough for a page. `assets/unpack.js` reverses it."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.types import Floats

_DIGITS = 4
_POWERS = 10.0 ** np.arange(309)
_PLAIN_BYTES = 20_000


def script_json(data: object) -> str:
    """JSON that cannot end its script element, whatever text it holds."""
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False).replace("<", "\\u003c")


def packed_bytes(content: bytes, kind: str, level: int = 1) -> dict[str, str]:
    return {"packed": kind, "bytes": base64.b64encode(zlib.compress(content, level)).decode("ascii")}


def packed_array(values: NDArray[Any]) -> dict[str, str]:
    """All first bytes, then all second bytes, and so on: like bytes compress well together.

    A matrix of single bytes holds measurements, which do not compress.
    """
    planes = np.ascontiguousarray(values).reshape(-1).view(np.uint8).reshape(-1, values.itemsize).T
    return packed_bytes(planes.tobytes(), values.dtype.name, 0 if values.ndim > 1 and values.itemsize == 1 else 1)


def packed_text(texts: list[str]) -> object:
    content = json.dumps(texts, separators=(",", ":")).encode()
    return texts if len(content) < _PLAIN_BYTES else packed_bytes(content, "json", 2)


def packed_column(column: pd.Series) -> dict[str, Any]:
    """Numbers as whole digits and decimal places; anything else as codes into its distinct texts."""
    if column.dtype.kind in "fiu":
        return _packed_numbers(column.to_numpy(dtype=float, na_value=np.nan))
    kind = pd.api.types.infer_dtype(column)
    codes, distinct = pd.factorize(column.map(str, na_action="ignore") if kind.startswith("mixed") else column)
    texts = distinct.tolist()
    if kind != "string":
        texts = [("yes" if value else "no") if isinstance(value, bool) else str(value) for value in texts]
    in_order = len(texts) == len(column)
    return {
        "texts": packed_text([*texts, ""]),
        "codes": None if in_order else packed_array(_narrowed(np.where(codes < 0, len(texts), codes))),
    }


def _packed_numbers(values: Floats) -> dict[str, Any]:
    """Four significant digits, but never coarser than a whole number. A blank has -1 places."""
    sizes = np.where(np.isfinite(values) & (values != np.rint(values)), np.abs(values), np.inf)
    places = np.clip(_DIGITS - 1 - np.floor(np.log10(sizes)), 0, len(_POWERS) - 1).astype("<i2")
    digits, blank = np.rint(values * _POWERS[places]), np.isnan(values)
    digits[blank], places[blank] = 0, -1
    return {"digits": packed_array(_narrowed(digits)), "places": packed_array(_narrowed(places))}


def _narrowed(whole: NDArray[Any]) -> NDArray[Any]:
    low, high = whole.min(initial=0), whole.max(initial=0)
    fitting = (kind for kind in ("u1", "<i2", "<i4") if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max)
    return whole.astype(next(fitting, "<f8"))
