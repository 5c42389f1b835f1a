"""Floats as text, as `%.8g` writes them, but for a whole array at once and several times sooner.

Each number is laid out in four words of eight bytes, padded with zero bytes that are deleted at the end: sign and
leading zeros, whole part, fraction, and exponent with separator.
"""

import numpy as np

from wherefrom.core.types import Floats, Integers

DIGITS = 8
_LOWEST, _HIGHEST = -324, 309  # decimal exponents


def _words(texts: list[str]) -> Integers:
    return np.array(texts, dtype="S8").view("<u8")


def _exponent_layout(exponent: int) -> tuple[str, int, str]:
    """What precedes the digits, how many of them precede the point, and what follows them."""
    if -4 <= exponent < 0:
        return "\0" + "0." + "0" * (-exponent - 1), 0, ""
    return ("", exponent + 1, "") if 0 <= exponent < DIGITS else ("", 1, f"e{exponent:+03d}")


_places = np.array([1000, 100, 10, 1])
_quads = np.arange(10_000)[:, None]
_characters = (_quads // _places % 10 + ord("0")).astype(np.uint8)
_FOUR_DIGITS = _characters.view("<u4").ravel().astype("<u8")
_WITHOUT_LAST_ZEROS = (_characters * (_quads % (10 * _places) > 0)).view("<u4").ravel().astype("<u8")

_prefixes, _whole_digits, _suffixes = zip(*map(_exponent_layout, range(_LOWEST, _HIGHEST + 1)), strict=True)
_PREFIX, _SUFFIX = _words(list(_prefixes)), _words(list(_suffixes))
_WHOLE_MASK = np.array([256**count - 1 for count in _whole_digits], dtype="<u8")
# Two factors, because one would overflow for the smallest numbers.
_shifts = DIGITS - 1 - np.arange(_LOWEST, _HIGHEST + 1)
_SCALE, _RESCALE = 10.0 ** np.minimum(_shifts, 300), 10.0 ** np.maximum(_shifts - 300, 0)


def float_rows(values: Floats) -> list[str]:
    """Each row of a table as one tab-separated string, with NaN as an empty cell."""
    finite = np.isfinite(values)
    sizes = np.abs(np.where(finite, values, 0), dtype=float)
    layout = np.floor(np.log10(sizes + (sizes == 0))).astype(np.intp) - _LOWEST
    digits = np.rint(sizes * _SCALE[layout] * _RESCALE[layout]).astype(np.uint32)
    carried = digits >= 10**DIGITS
    digits[carried] //= 10
    layout += carried

    first = digits // 10_000
    last = digits - first * 10_000
    head, whole_mask = _FOUR_DIGITS[first], _WHOLE_MASK[layout]
    fraction = (np.where(last, head, _WITHOUT_LAST_ZEROS[first]) | _WITHOUT_LAST_ZEROS[last] << 32) & ~whole_mask
    words = np.empty((*values.shape, 4), dtype="<u8")
    words[..., 0] = _PREFIX[layout] | np.signbit(values) * np.uint8(ord("-"))
    words[..., 1] = (head | _FOUR_DIGITS[last] << 32) & whole_mask
    words[..., 2] = fraction | (whole_mask & ord(".")) * (fraction > 0)
    words[..., 3] = _SUFFIX[layout]
    if not finite.all():
        words[np.isinf(values), 1] = _words(["inf"])
        words[np.isnan(values)] = 0
    characters = words.view(np.uint8)
    characters[:, :, -1] = ord("\t")
    characters[:, -1, -1] = ord("\n")
    return characters.tobytes().translate(None, b"\0").decode("ascii").splitlines()
