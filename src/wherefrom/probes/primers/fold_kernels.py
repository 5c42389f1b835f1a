"""The most stable hairpin or dimer: one helix, which mismatches, bulges and small loops may interrupt."""

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.sequences import Codes
from wherefrom.probes import energies as e

LARGEST_LOOP = 10  # unpaired bases within a helix
_NONE, _A, _G = complex(np.inf, 0), 0, 2


@subroutine(_nrt=False, forceinline=True)
def _lower(one: complex, other: complex, kelvin: float) -> complex:
    """The one with less free energy."""
    return other if other.real - kelvin * other.imag / 1000 < one.real - kelvin * one.imag / 1000 else one


@subroutine(_nrt=False, forceinline=True)
def _helix_end(base: int, after: int, facing: int, kelvin: float, dimer: bool) -> complex:
    """`after` lies 3' of a helix's last base and `facing` 5' of its partner; -1 where there is none."""
    one = _lower(0j, e.DANGLING[0, base, after], kelvin) if after >= 0 else 0j
    other = _lower(0j, e.DANGLING[1, base, facing], kelvin) if facing >= 0 else 0j
    best = one + other if dimer else _lower(one, other, kelvin)  # as in Primer3, whose figures users know
    if after >= 0 and facing >= 0:
        best = _lower(best, e.TERMINAL[base, after, facing], kelvin)
    return complex(best + e.WEAK_END[base])


@subroutine(_nrt=False, forceinline=True)
def _hairpin_loop(bases: Codes, i: int, j: int) -> complex:
    size, sheared = j - i - 1, bases[i + 1] == _G and bases[j - 1] == _A
    if size == 3:
        return complex(e.HAIRPIN_LOOP[3] + e.WEAK_END[bases[i]] + sheared * e.GNA_LOOP[bases[i]])
    gnra = size == 4 and sheared and (bases[j - 2] == _A or bases[j - 2] == _G)
    return complex(e.HAIRPIN_LOOP[size] + e.TERMINAL[bases[i], bases[i + 1], bases[j - 1]] + gnra * e.GNRA_LOOP)


@subroutine(_nrt=False, forceinline=True)
def _step(bases: Codes, i: int, j: int, k: int, m: int, salt: complex) -> complex:
    """From the pair (i, j) to the next one inside it, (k, m)."""
    one, other = k - i - 1, j - m - 1
    if one == 0 and other == 0:
        return complex(e.STACKED[bases[i], bases[k], bases[m]] + salt)
    if one + other == 1:
        return complex(e.BULGE[1] + e.STACKED[bases[i], bases[k], bases[m]] + salt)
    if one == 0 or other == 0:
        return complex(e.BULGE[one + other] + e.WEAK_END[bases[i]] + e.WEAK_END[bases[k]] + salt)
    if one == 1 and other == 1:
        x, y = bases[i + 1], bases[j - 1]
        return _NONE if x + y == 3 else e.STACKED[bases[i], x, y] + e.STACKED[bases[m], y, x] + salt
    ends = e.TERMINAL[bases[i], bases[i + 1], bases[j - 1]] + e.TERMINAL[bases[m], bases[m + 1], bases[k - 1]]
    return complex(e.INTERNAL_LOOP[one + other] + e.ASYMMETRY * abs(one - other) + ends + salt)


@kernel
def fold(bases: Codes, cut: int, salt: complex, kelvin: float) -> tuple[complex, complex]:
    """The energies of the best structure, and of the best that pairs the last base; infinite where there is none.

    A dimer's second strand begins at `cut`, which is 0 for a hairpin. `salt` is the correction for each step.
    """
    size, best, at_end = len(bases), _NONE, _NONE
    inside = np.full((size, size), _NONE)  # of the best structure that the pair closes
    for i in range((cut or size) - 1, -1, -1):
        for j in range(cut or i + 4, size):
            if bases[i] + bases[j] != 3:
                continue
            if cut:
                after, facing = bases[i + 1] if i + 1 < cut else -1, bases[j - 1] if j > cut else -1
                here = e.INITIATION + _helix_end(bases[i], after, facing, kelvin, cut > 0)
            else:
                here = _hairpin_loop(bases, i, j)
            for k in range(i + 1, min(i + 2 + LARGEST_LOOP, cut or j)):
                for m in range(max(j - 1 - LARGEST_LOOP + k - i - 1, cut or k + 4), j):
                    if inside[k, m].real < np.inf:
                        here = _lower(here, inside[k, m] + _step(bases, i, j, k, m, salt), kelvin)
            inside[i, j] = here
            after, facing = bases[j + 1] if j + 1 < size else -1, bases[i - 1] if i else -1
            here += _helix_end(bases[j], after, facing, kelvin, cut > 0)
            best = _lower(best, here, kelvin)
            at_end = _lower(at_end, here, kelvin) if j == size - 1 else at_end
    return best, at_end
