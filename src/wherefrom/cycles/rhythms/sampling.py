"""A design for a rhythm of a known length, if the times can show one."""

from dataclasses import replace

import numpy as np

from wherefrom.core.errors import InputError, counted
from wherefrom.core.types import Floats
from wherefrom.cycles.design import TimeDesign

# Phases closer than this share of the cycle are one.
SAME_PHASE = 0.01
# Only a series that comes round again, by this many cycles in all, can tell a steady drift from a rhythm.
CYCLES_FOR_DRIFT = 1.25


def cosine_and_sine(times: Floats, cycle_length: float) -> Floats:
    angle = 2 * np.pi * (times / cycle_length % 1)
    return np.column_stack([np.cos(angle), np.sin(angle)])


def refuse_aliasing(times: Floats, cycle_length: float) -> None:
    """Times in another unit, such as 0400 and 0800 for a length of 24, can fold onto a cycle in a false order."""
    if (steps := np.diff(np.unique(times))).size and steps.min() > cycle_length:
        raise InputError(
            f"The sampling is too sparse for a cycle length of {cycle_length:g}: the closest times are {steps.min():g} "
            "apart. Give the length in the sheet's unit of time, and write clock times with a colon, as 08:00."
        )


def with_rhythm(design: TimeDesign, cycle_length: float) -> TimeDesign:
    assert design.place is not None
    for number, name in enumerate(design.conditions):
        phases = np.sort(design.place[design.condition == number] / cycle_length % 1)
        gaps = np.diff(phases, append=phases[0] + 1)
        distinct, where = int(np.sum(gaps > SAME_PHASE)), f" of {name}" if len(design.conditions) > 1 else ""
        if gaps.max() < 0.5 - SAME_PHASE:
            continue
        reason = (
            f"fall at only {counted(distinct, 'phase')} of it"
            if distinct < 3
            else f"leave a gap of {gaps.max() * cycle_length:.3g} in it"
        )
        raise InputError(
            f"The sampling is too sparse for a cycle length of {cycle_length:g}: the times{where} {reason}. A rhythm "
            "needs three phases or more, with every gap shorter than half a cycle. Check that the length is in the "
            "sheet's unit of time, or leave it out to test for change over time."
        )
    return replace(design, curve=cosine_and_sine(design.place, cycle_length), cycle_length=cycle_length)


def with_drift(design: TimeDesign) -> TimeDesign | None:
    """With a straight line over time for each condition that is followed for long enough; None if none is."""
    assert design.place is not None and design.cycle_length is not None
    lines = [
        np.where(own, design.place - design.place[own].mean(), 0) / design.cycle_length
        for own in design.condition == np.arange(len(design.conditions))[:, None]
        if np.ptp(design.place[own]) >= CYCLES_FOR_DRIFT * design.cycle_length
    ]
    drifting = design.adjusted_for(np.reshape(lines, (-1, len(design.time))).T)
    separate = drifting.time_df == design.time_df and 0 < drifting.replicate_df == design.replicate_df - len(lines)
    return drifting if lines and separate else None
