"""Sweeps that join hits into elements. Hits and parts are records in order of start, read in their own direction.

`bare` counts the bases before a place that no repeat covers.
"""

import numpy as np

from wherefrom.core.jit import kernel
from wherefrom.core.types import Flags, Integers
from wherefrom.loci.models import INTERNAL, LTR

LONGEST_INSERTION = 25_000  # the widest gap bridged, and only if other repeats fill it
UNANNOTATED = 300  # bases of such a gap that may lack annotation
INTERNAL_REACH = 2_500  # gaps bridged whatever they hold: Telescope's distance for internal regions
SHORT_REACH = 1_000
TOUCHING = 10
JUNCTION = 50  # bases that may be missing or doubled where an LTR meets its internal region
LOOK_BACK = 400  # hits; bounds the work in a tandem array
NEIGHBOURS = 4  # internal regions tried on each side of an LTR


@kernel
def strongest_cover(hits: np.ndarray, cover: Integers) -> None:
    """Point each hit's `cover`, at first itself, to the strongest hit of its class that covers half of it."""
    for left in range(len(hits)):
        for right in range(left + 1, len(hits)):
            shared = min(hits[left].end, hits[right].end) - hits[right].start
            if shared <= 0:
                break
            weak, strong = (left, right) if hits[left].score < hits[right].score else (right, left)
            sisters = hits[left].repeat_class == hits[right].repeat_class
            stronger = cover[weak] == weak or hits[strong].score > hits[cover[weak]].score
            if sisters and stronger and 2 * shared >= hits[weak].end - hits[weak].start:
                cover[weak] = strong


@kernel
def chain(hits: np.ndarray, unseen_insertion: int, continued: Flags) -> Integers:
    """Rows of two hits that continue one another.

    A hit continues the one earlier hit that fits it best, which is then marked `continued`; a piece of an internal
    region, which is often rearranged, also joins the piece just before it if it gets further into the model. A gap in
    an internal region of up to `unseen_insertion` bases counts as filled by repeats.
    """
    links = [(0, 0)]  # numba makes no array of an empty list
    for number in range(len(hits)):
        hit = hits[number]
        if not hit.usable:
            continue
        best, least, past_other_part, nearest_end = -1, np.inf, False, hit.start - INTERNAL_REACH - 1
        slack = min(max(hit.model_length // 10, 30), 200)
        for before in range(number - 1, max(number - LOOK_BACK, -1), -1):
            earlier = hits[before]
            if hit.start - earlier.start > 2 * LONGEST_INSERTION:
                break
            past_other_part |= earlier.usable and abs(earlier.role - hit.role) == INTERNAL - LTR
            if past_other_part and hit.role == LTR and before == number - 1:
                break  # it follows an internal region, so what lies before that is the other LTR
            if not earlier.usable or earlier.kin != hit.kin or earlier.role != hit.role:
                continue
            gap, step = hit.start - earlier.end, hit.model_start - earlier.model_end
            advances = hit.model_end > earlier.model_end
            onward = advances and hit.model_start > earlier.model_start
            filled = gap <= LONGEST_INSERTION and hit.bare - earlier.bare <= UNANNOTATED
            fits = onward and abs(step) <= slack and (filled or (hit.role == INTERNAL and gap <= unseen_insertion))
            if earlier.model == hit.model and hit.role == INTERNAL:
                leads_on = (onward and step >= -slack) if past_other_part else (advances or gap <= TOUCHING)
                if leads_on and earlier.end > nearest_end:
                    links.append((before, number))
                nearest_end = max(nearest_end, earlier.end)
            elif earlier.model == hit.model and not past_other_part:
                reach = INTERNAL_REACH if hit.model_length > INTERNAL_REACH else SHORT_REACH
                fits |= onward and -step <= hit.model_length // 3 and gap <= reach
            cost = min(abs(step), 10 * slack) + max(gap, 0) / 50
            if fits and not continued[before] and cost < least:
                best, least = before, cost
        if best >= 0:
            continued[best] = True
            links.append((best, number))
    return np.array(links)


@kernel
def attach_ltrs(parts: np.ndarray, internals: Integers, pairs: Integers, models: int, owner: Integers) -> None:
    """Point each LTR's `owner`, at first itself, to the nearest internal region that it may flank.

    One that it is known to pair with comes first; `pairs` has these as `ltr * models + internal`, sorted. The middle
    LTR of two proviruses in tandem goes to the first.
    """
    passed = 0
    for number in range(len(parts)):
        ltr, least = parts[number], np.inf
        passed += ltr.role == INTERNAL
        if ltr.role != LTR:
            continue
        # A whole LTR inside an internal region landed there later; a scrap of one is a rearrangement.
        whole = 5 * (ltr.model_start + ltr.model_left) < ltr.model_length
        for internal in internals[max(passed - NEIGHBOURS, 0) : passed + NEIGHBOURS]:
            first, second = parts[min(number, internal)], parts[max(number, internal)]
            gap, filled = second.start - first.end, second.bare_start - first.bare_end <= UNANNOTATED
            nested = second.end < first.end and (whole or number < internal)
            if nested or gap > (LONGEST_INSERTION if filled else SHORT_REACH):
                continue
            pair = ltr.model * models + parts[internal].model
            paired = np.searchsorted(pairs, pair) < np.searchsorted(pairs, pair + 1)
            ends_meet = max(first.model_left, second.model_start) <= JUNCTION
            flanks = (ends_meet or gap <= SHORT_REACH) if paired else (ends_meet and abs(gap) <= JUNCTION)
            cost = max(gap, JUNCTION) + (0 if paired else SHORT_REACH)
            if flanks and cost < least:
                owner[number], least = internal, cost
