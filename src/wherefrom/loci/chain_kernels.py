"""Sweeps that join hits into pieces of elements. Hits are sorted by start, and read in their own direction."""

import numpy as np

from wherefrom.core.jit import kernel, subroutine
from wherefrom.core.types import Flags, Integers
from wherefrom.loci.models import INTERNAL, LTR

LONGEST_INSERTION = 25_000  # the widest gap bridged, and only if other repeats fill it
UNANNOTATED = 300  # bases of such a gap that may lack annotation
INTERNAL_REACH = 2_500  # gaps bridged whatever they hold: Telescope's distance for internal regions
SHORT_REACH = 1_000
TOUCHING = 10
UNSEEN_INSERTION = 10_000  # bridged by an exact continuation when no other repeats were looked for
LOOK_BACK = 400  # hits; bounds the work in a tandem array
CHAINED = ["start", "end", "bare", "model_start", "model_end", "model_length", "model", "kin", "role"]


@subroutine
def _join(root: Integers, one: int, other: int) -> None:
    while root[one] != one:
        root[one] = root[root[one]]
        one = root[one]
    while root[other] != other:
        root[other] = root[root[other]]
        other = root[other]
    root[max(one, other)] = min(one, other)


@kernel
def strongest_cover(start: Integers, end: Integers, rank: Integers, repeat_class: Integers, cover: Integers) -> None:
    """Point each hit's `cover`, at first itself, to the best-ranked hit of its class that covers half of it."""
    for left in range(len(start)):
        right = left + 1
        while right < len(start) and start[right] < end[left]:
            weak, strong = (left, right) if rank[left] > rank[right] else (right, left)
            shared = min(end[left], end[right]) - start[right]
            sisters = repeat_class[left] == repeat_class[right] and 2 * shared >= end[weak] - start[weak]
            if sisters and rank[strong] < rank[cover[weak]]:
                cover[weak] = strong
            right += 1


@kernel
def chain(hits: Integers, usable: Flags, unseen_insertion: int, continued: Flags, root: Integers) -> None:
    """Point each hit's `root`, at first itself, to an earlier one of the hits that continue one another.

    `hits` has the rows of `CHAINED`; `bare` counts the unannotated bases before a hit. A hit continues the one earlier
    hit that fits it best, which is then marked `continued`; a piece of an internal region, which is often rearranged,
    also joins the piece just before it if it gets further into the model. A gap in an internal region of up to
    `unseen_insertion` bases counts as filled by repeats.
    """
    start, end, bare, model_start, model_end, model_length, model, kin, role = hits
    for hit in range(len(start)):
        if not usable[hit]:
            continue
        best, least, past_other_part, nearest_end = hit, np.inf, False, start[hit] - INTERNAL_REACH - 1
        slack = min(max(model_length[hit] // 10, 30), 200)
        for earlier in range(hit - 1, max(hit - LOOK_BACK, -1), -1):
            if start[hit] - start[earlier] > 2 * LONGEST_INSERTION:
                break
            past_other_part |= usable[earlier] and role[earlier] + role[hit] == LTR + INTERNAL
            if past_other_part and role[hit] == LTR and earlier == hit - 1:
                break  # it follows an internal region, so what lies before that is the other LTR
            if not usable[earlier] or kin[earlier] != kin[hit] or role[earlier] != role[hit]:
                continue
            gap, step = start[hit] - end[earlier], model_start[hit] - model_end[earlier]
            advances, same = model_end[hit] > model_end[earlier], model[earlier] == model[hit]
            onward = advances and model_start[hit] > model_start[earlier]
            filled = gap <= LONGEST_INSERTION and bare[hit] - bare[earlier] <= UNANNOTATED
            filled |= role[hit] == INTERNAL and gap <= unseen_insertion
            fits = onward and abs(step) <= slack and filled
            if same and role[hit] == INTERNAL:
                leads_on = (onward and step >= -slack) if past_other_part else (advances or gap <= TOUCHING)
                if leads_on and end[earlier] > nearest_end:
                    _join(root, earlier, hit)
                nearest_end = max(nearest_end, end[earlier])
            elif same and not past_other_part:
                reach = INTERNAL_REACH if model_length[hit] > INTERNAL_REACH else SHORT_REACH
                fits |= onward and -step <= model_length[hit] // 3 and gap <= reach
            cost = min(abs(step), 10 * slack) + max(gap, 0) / 50
            if fits and not continued[earlier] and cost < least:
                best, least = earlier, cost
        continued[best] |= best != hit
        _join(root, best, hit)


def components(count: int, left: Integers, right: Integers) -> Integers:
    """Label each of `count` items with the first item that the links connect it to."""
    root = np.arange(count)
    _connect(root, left, right)
    return root


@kernel
def _connect(root: Integers, left: Integers, right: Integers) -> None:
    for link in range(len(left)):
        _join(root, left[link], right[link])
    for item in range(len(root)):
        root[item] = root[root[item]]
