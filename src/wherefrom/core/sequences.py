"""DNA as text, as codes (A 0, C 1, G 2, T 3, anything else 4) and as words (two bits a base in a uint64)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import note

Codes = NDArray[np.uint8]
Words = NDArray[np.uint64]

UNKNOWN = 4
LETTERS = b"ACGTN"
EACH_BASE = np.uint64(0x5555555555555555)  # the lower bit of every base in a word
_CODES = bytes({"A": 0, "C": 1, "G": 2, "T": 3, "U": 3}.get(chr(byte).upper(), UNKNOWN) for byte in range(256))
_COMPLEMENTS = str.maketrans("ACGTURYKMBDHVacgturykmbdhv", "TGCAAYRMKVHDBtgcaayrmkvhdb")


@dataclass(frozen=True)
class Record:
    """One FASTA record: the first word of its header, the rest of the header, and its letters in their own case."""

    name: str
    description: str
    letters: bytes

    @property
    def sequence(self) -> str:
        """The letters in upper case."""
        return self.letters.decode("ascii").upper()


def encode(sequence: str | bytes) -> Codes:
    """Code a sequence of either case, reading U as T. The array is read-only."""
    letters = sequence.encode("ascii", "replace") if isinstance(sequence, str) else sequence
    return np.frombuffer(letters.translate(_CODES), np.uint8)


def decode(codes: Codes) -> str:
    return np.frombuffer(LETTERS, np.uint8)[codes].tobytes().decode()


def reverse_complement(sequence: str) -> str:
    """Keeps case and IUPAC codes."""
    return sequence.translate(_COMPLEMENTS)[::-1]


def reverse_complement_codes(codes: Codes) -> Codes:
    return np.where(codes == UNKNOWN, codes, 3 - codes)[::-1]


def join_codes(sequences: Sequence[Codes], gap: int) -> tuple[Codes, NDArray[np.int64]]:
    """The sequences with `gap` unknown bases before, between and after them; where each starts, and the end."""
    spacer, sizes = np.full(gap, UNKNOWN, np.uint8), np.array([0, *map(len, sequences)])
    return np.concatenate([spacer, *(part for codes in sequences for part in (codes, spacer))]), np.cumsum(sizes + gap)


def pack(sequences: Sequence[str], length: int) -> Words:
    """One word for each sequence of `length` bases (at most 32, all ACGT), its first base in the highest used bits."""
    codes = encode("".join(sequences)).reshape(len(sequences), length)
    words = np.zeros(len(sequences), np.uint64)
    for column in codes.T:
        words = words << np.uint64(2) | column
    return words


def differing(one: Words, other: Words) -> Words:
    """A bit for each base in which the words differ."""
    changed = one ^ other
    return np.asarray((changed | changed >> np.uint64(1)) & EACH_BASE)


def unpack(words: Words, length: int) -> list[str]:
    codes = np.empty((len(words), length), np.uint8)
    for place in range(length):
        codes[:, place] = words >> np.uint64(2 * (length - 1 - place)) & np.uint64(3)
    text = decode(codes)
    return [text[start : start + length] for start in range(0, len(text), length)]


def reverse_complement_words(words: Words, length: Any) -> Words:
    turned: Any = (~words).byteswap()
    for width, low in ((np.uint64(4), np.uint64(0x0F0F0F0F0F0F0F0F)), (np.uint64(2), np.uint64(0x3333333333333333))):
        turned = (turned & low) << width | turned >> width & low
    return np.asarray(turned >> np.uint64(64 - 2 * length))


def match_chromosomes(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """Map each wanted name to the available one that it means (chr1 and 1, chrM and MT). Others are left out."""
    exact = set(available)
    alike: dict[str, list[str]] = {}
    for name in exact:
        alike.setdefault(_plain_name(name), []).append(name)
    options = {name: [name] if name in exact else alike.get(_plain_name(name), []) for name in wanted}
    return {name: found[0] for name, found in options.items() if len(found) == 1}


def spelled_like(chroms: pd.Series, names: Sequence[str], what: str, reference: str) -> pd.Series:
    """Sequence names as the reference spells them. Those that it lacks stay as they are."""
    own = list(chroms.unique())
    if not (spelling := match_chromosomes(own, names)):
        raise InputError(
            f"The sequences of {what} ({listing(own, 3)}) are not those of {reference} ({listing(names, 3)})."
        )
    if changed := [f"{name} is {other}" for name, other in spelling.items() if name != other]:
        note(f"Sequence names in {what} were matched to those of {reference}: {listing(changed, 2)}.")
    if absent := [name for name in own if name not in spelling]:
        note(f"Some sequences of {what} are not in {reference}: {listing(absent)}.")
    return chroms.map({name: spelling.get(name, name) for name in own}).astype("category")


def _plain_name(name: str) -> str:
    plain = name.lower().removeprefix("chr")
    return "m" if plain == "mt" else plain
