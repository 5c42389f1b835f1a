"""Published nearest-neighbour constants of DNA in 1 M sodium.

An energy is one complex number, ΔH (kcal/mol) + i ΔS (cal/mol/K), so that the two add up together. Bases run A, C, G,
T, and w' is the complement of w.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Energies = NDArray[np.complex128]

KELVIN, GAS_CONSTANT = 273.15, 1.987
BODY_KELVIN = KELVIN + 37


def free_energy(energy: Any, kelvin: float = BODY_KELVIN) -> Any:
    return energy.real - kelvin * energy.imag / 1000


def _table(text: str, *shape: int) -> Energies:
    return np.array(text.split(), float).view(complex).reshape(shape)


def _loops(sizes: list[int], free_energies: list[float]) -> Energies:
    """Loops cost only entropy. Sizes between those measured are interpolated."""
    return np.asarray(-1000j / BODY_KELVIN * np.interp(np.arange(64), sizes, free_energies))


# [w, x, y] is 5'-wx-3' on 3'-w'y-5' within a helix: Watson-Crick (SantaLucia 1998) where x pairs with y, and else a
# single mismatch (Allawi and SantaLucia 1997-8, Peyret et al. 1999).
STACKED = _table(
    """
     1.2   1.7    2.3   4.6   -0.6  -2.3   -7.9 -22.2      5.3  14.6    0.0  -4.4   -8.4 -22.4    0.7   0.2
    -0.7  -2.3   -7.8 -21.0   -3.1  -9.5    1.0   0.9     -7.2 -20.4   -1.2  -6.2   -2.5  -8.3   -2.7 -10.8
    -0.9  -4.2    1.9   3.7   -0.7  -2.3   -8.5 -22.7      0.6  -0.6   -1.5  -7.2   -8.0 -19.9   -0.8  -4.5
    -4.0 -13.2  -10.6 -27.2   -4.9 -15.3   -4.1 -11.7     -7.8 -21.0   -1.5  -6.1   -2.8  -8.0   -5.0 -15.8
    -2.9  -9.8    5.2  14.2   -0.6  -1.0   -8.2 -22.2     -0.7  -3.8    3.6   8.9   -9.8 -24.4    2.3   5.4
     0.5   3.2   -8.0 -19.9   -6.0 -15.8    3.3  10.4     -8.4 -22.4    5.2  13.5   -4.4 -12.3   -2.2  -8.4
     4.7  12.9    3.4   8.0    0.7   0.7   -7.2 -21.3      7.6  20.2    6.1  16.4   -8.2 -22.2    1.2   0.7
     3.0   7.4   -8.5 -22.7    1.6   3.6   -0.1  -1.7     -7.9 -22.2    1.0   0.7   -1.3  -5.3    0.2  -1.5
    """,
    *(4, 4, 4),
)
# The same at the end of a helix (SantaLucia and Peyret 2001). Copies of this table give GG/CG a ΔH of -0.7, which its
# ΔS and its neighbours show to be -7.0.
TERMINAL = _table(
    """
    -3.1  -7.8   -1.6  -4.0   -1.9  -4.4    0.0   0.0     -1.8  -3.8   -0.1   0.5    0.0   0.0   -0.9  -1.7
    -2.5  -5.9    0.0   0.0   -1.1  -2.1   -3.2  -8.7      0.0   0.0   -2.3  -6.3   -3.5  -9.4   -2.4  -6.5
    -4.3 -10.7   -2.6  -5.9   -3.9  -9.6    0.0   0.0     -2.7  -6.0   -2.1  -5.1    0.0   0.0   -3.2  -8.0
    -6.0 -15.5    0.0   0.0   -3.8  -9.5   -3.8  -9.0      0.0   0.0   -3.9 -10.6   -6.6 -18.7   -6.1 -16.9
    -8.0 -22.5   -5.0 -13.8   -4.3 -11.1    0.0   0.0     -3.2  -7.1   -3.9 -10.6    0.0   0.0   -4.9 -13.5
    -4.6 -11.4    0.0   0.0   -7.0 -19.2   -5.7 -15.9      0.0   0.0   -3.0  -7.8   -5.9 -16.1   -7.4 -21.2
    -2.5  -6.3   -2.3  -5.9   -2.0  -4.7    0.0   0.0     -2.7  -7.0   -0.7  -1.3    0.0   0.0   -2.5  -6.3
    -2.4  -5.8    0.0   0.0   -1.1  -2.7   -3.9 -10.5      0.0   0.0   -0.7  -1.2   -3.6  -9.8   -3.2  -8.9
    """,
    *(4, 4, 4),
)
# [0, w, x] is x alone, dangling 3' of w; [1, w, y] is y alone, dangling 5' of w' (Bommarito et al. 2000).
DANGLING = _table(
    """
    -0.5  -1.1    4.7  14.2   -4.1 -13.1   -3.8 -12.6     -5.9 -16.5   -2.6  -7.4   -3.2 -10.4   -5.2 -15.0
    -2.1  -3.9   -0.2  -0.1   -3.9 -11.2   -4.4 -13.1     -0.7  -0.8    4.4  14.9   -1.6  -3.6    2.9  10.4
    -2.9  -7.6   -4.1 -13.0   -4.2 -15.0   -0.2  -0.5     -3.7 -10.0   -4.0 -11.9   -3.9 -10.9   -4.9 -13.8
    -6.3 -17.1   -4.4 -12.6   -5.1 -14.0   -4.0 -10.9      0.2   2.3    0.6   3.3   -1.1  -1.6   -6.9 -20.0
    """,
    *(2, 4, 4),
)
# A perfect duplex starts with one of these for the base at each end (SantaLucia 1998).
DUPLEX_ENDS = _table("2.3 4.1  0.1 -2.8  0.1 -2.8  2.3 4.1", 4)

# The rest is from SantaLucia and Hicks 2004. Loops are listed by their unpaired bases, as ΔG at 37 °C.
INITIATION, WEAK_END, SYMMETRY, ASYMMETRY = 0.2 - 5.7j, _table("2.2 6.9  0 0  0 0  2.2 6.9", 4), -1.4j, -0.967j
INTERNAL_LOOP = _loops([3, 4, 5, 6, 7, 8, 9, 10], [3.2, 3.6, 4.0, 4.4, 4.6, 4.8, 4.9, 4.9])
BULGE = _loops([1, 2, 3, 4, 5, 6, 7, 8, 9, 10], [4.0, 2.9, 3.1, 3.2, 3.3, 3.5, 3.7, 3.9, 4.1, 4.3])
HAIRPIN_LOOP = _loops(
    [3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 20, 30], [3.5, 3.5, 3.3, 4.0, 4.2, 4.3, 4.5, 4.6, 5, 5.1, 5.7, 6.3]
)
# The stable loops: GNA, by the base that closes it, and GNRA, here given one value for the family.
GNA_LOOP, GNRA_LOOP = np.array([-1.5, -2.0, -2.0, -1.5]), -1.3
