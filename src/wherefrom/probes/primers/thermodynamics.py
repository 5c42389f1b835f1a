"""Melting temperatures, hairpins and dimers of primers, under stated conditions."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherefrom.core.errors import OptionError
from wherefrom.core.sequences import Codes
from wherefrom.probes import energies as e
from wherefrom.probes.primers.fold_kernels import fold

_PAIRED = e.STACKED[:, range(4), range(3, -1, -1)]


@dataclass(frozen=True)
class Reaction:
    """Concentrations: the primer's in nM, the others in mM."""

    monovalent: float = 50
    magnesium: float = 1.5
    dntp: float = 0.6
    primer: float = 50

    def __post_init__(self) -> None:
        if not (all(0 <= value < math.inf for value in vars(self).values()) and self.primer and self._sodium):
            raise OptionError("Concentrations cannot be negative, and the reaction needs primer and some salt.")

    @property
    def _sodium(self) -> float:
        """The equivalent, in M (von Ahsen et al. 2001). dNTPs bind magnesium."""
        return (self.monovalent + 120 * math.sqrt(max(self.magnesium - self.dntp, 0))) / 1000

    @cached_property
    def salt(self) -> complex:
        """The entropy that each step of a helix loses to less than 1 M sodium (SantaLucia 1998)."""
        return 0.368j * math.log(self._sodium)

    def steps(self, bases: Codes) -> e.Energies:
        """The energy between each base and the next, in a perfect duplex."""
        return np.asarray(_PAIRED[bases[:-1], bases[1:]] + self.salt)

    @property
    def dilution(self) -> complex:
        """The entropy that two different strands lose in meeting, when half of them have."""
        return 1j * e.GAS_CONSTANT * math.log(self.primer * 1e-9 / 4)

    def melting_temperature(self, bases: Codes) -> float:
        energy = self.steps(bases).sum() + e.DUPLEX_ENDS[bases[0]] + e.DUPLEX_ENDS[bases[-1]] + self.dilution
        if (bases + bases[::-1] == 3).all():  # it is its own complement
            energy += e.SYMMETRY + 1j * e.GAS_CONSTANT * math.log(4)
        return float(1000 * energy.real / energy.imag - e.KELVIN)

    def hairpin(self, bases: Codes, least: float = 0) -> float:
        """°C at which the last hairpin melts; `least` if none holds above that."""
        kelvin = e.KELVIN + least
        # Whatever is still stable where one hairpin melts, melts higher.
        while e.free_energy(energy := fold(bases, 0, self.salt, kelvin)[0], kelvin) < -1e-9 and energy.imag < 0:
            kelvin = 1000 * energy.real / energy.imag
        return round(kelvin - e.KELVIN, 6)

    def dimer(self, one: Codes, other: Codes) -> tuple[float, float]:
        """ΔG at 37 °C (kcal/mol, at most 0) of the most stable dimer, and of the most stable that pairs a 3' end."""
        orders = [(one, other)] if one is other else [(one, other), (other, one)]
        folds = [fold(np.concatenate(strands), len(strands[0]), self.salt, e.BODY_KELVIN) for strands in orders]
        return min(e.free_energy(folds[0][0]), 0), min(*(e.free_energy(at_end) for _, at_end in folds), 0)
