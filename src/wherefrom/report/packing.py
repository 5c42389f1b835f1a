"""Arrays and text made small enough for a page. `assets/unpack.js` reverses it."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_DIGITS = 4
_PLAIN_BYTES = 20_000


def script_json(data: object) -> str:
    """JSON that cannot end its script element, whatever text it holds."""
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False).replace("<", "\\u003c")


def packed_bytes(content: bytes, kind: str, level: int = 1) -> dict[str, str]:
    return {"packed": kind, "bytes": base64.b64encode(zlib.compress(content, level)).decode("ascii")}


def packed_array(values: NDArray[Any], level: int = 1) -> dict[str, str]:
    """All first bytes, then all second bytes, and so on: like bytes compress well together."""
    planes = np.ascontiguousarray(values).reshape(-1).view(np.uint8).reshape(-1, values.itemsize).T
    return packed_bytes(planes.tobytes(), values.dtype.name, level)


def packed_text(texts: list[str]) -> object:
    content = json.dumps(texts, separators=(",", ":")).encode()
    return texts if len(content) < _PLAIN_BYTES else packed_bytes(content, "json", 4)


def packed_column(column: pd.Series) -> dict[str, Any]:
    """Numbers as whole digits and decimal places; anything else as codes into its distinct texts."""
    if column.dtype.kind in "fiu":
        values = column.to_numpy(dtype=float, na_value=np.nan)
        sizes = np.where(np.isfinite(values) & (values != np.rint(values)), np.abs(values), np.inf)
        # Four significant digits, but never coarser than a whole number.
        places = np.clip(_DIGITS - 1 - np.floor(np.log10(sizes)), 0, 308)
        digits = np.rint(values * 10.0**places)
        return {"digits": packed_array(digits.astype("<f8")), "places": packed_array(places.astype("<i2"))}
    codes, distinct = pd.factorize(column.map(str, na_action="ignore") if _holds_lists(column) else column)
    texts = [("yes" if value else "no") if isinstance(value, bool) else str(value) for value in distinct.tolist()]
    in_order = len(texts) == len(column)
    return {
        "texts": packed_text([*texts, ""]),
        "codes": None if in_order else packed_array(np.where(codes < 0, len(texts), codes).astype("<i4")),
    }


def _holds_lists(column: pd.Series) -> bool:
    return bool(column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"))
