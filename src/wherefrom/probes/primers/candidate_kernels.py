"""The best primer for each 3' end of one strand."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wherefrom.core.jit import kernel
from wherefrom.core.sequences import UNKNOWN, Codes
from wherefrom.probes.primers import rules as r
from wherefrom.probes.primers.energies import DUPLEX_ENDS, KELVIN, Energies


@kernel(_nrt=False)
def best_lengths(codes: Codes, steps: Energies, dilution: complex, target: float, found: NDArray[Any]) -> int:
    """Fill in and count the candidates, with their places on this strand. `steps` lie between its bases."""
    size, earliest, run = 0, 0, 0
    for end in range(1, len(codes) + 1):
        run = run + 1 if end > 1 and codes[end - 1] == codes[end - 2] else 1
        if codes[end - 1] == UNKNOWN or run > r.LONGEST_RUN:
            earliest = end if codes[end - 1] == UNKNOWN else end - r.LONGEST_RUN
        energy, word, gc, sticky, least = dilution + DUPLEX_ENDS[codes[end - 1] & 3], 0, 0, False, np.inf
        for length in range(1, min(end - earliest, r.LONGEST) + 1):
            base = codes[end - length]
            energy += steps[end - length] if length > 1 else 0
            word, gc = word | base << 2 * (length - 1), gc + ((base ^ base >> 1) & 1)
            sticky |= length == 5 and gc >= 4
            if length >= r.SHORTEST and r.LEAST_GC <= gc / length <= r.MOST_GC:
                whole = energy + DUPLEX_ENDS[base]
                tm = 1000 * whole.real / whole.imag - KELVIN
                penalty = abs(tm - target) + r.PER_BASE * (length - r.SHORTEST) + r.PER_GC * abs(gc / length - 0.5)
                if abs(tm - target) <= r.TM_TOLERANCE and penalty < least:
                    least, row = penalty, found[size]
                    row["word"], row["length"], row["edge"], row["tip"] = word, length, end - length, end
                    row["tm"], row["penalty"] = tm, penalty + r.PER_STICKY_END * sticky
        size += least < np.inf
    return size
