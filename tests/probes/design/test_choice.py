import numpy as np
import pytest

from tests.probes.design import reference
from wherefrom.probes.design.choice import Shortlist, best_specific, better_mixed, may_reach
from wherefrom.probes.design.rules import ProbeRules

RULES = ProbeRules(model=None)


def one_region(places, values):
    return Shortlist(places, values, np.array([0, len(places)]))


def candidates(seed):
    rng = np.random.default_rng(seed)
    places = np.sort(rng.choice(rng.choice([40, 200, 900]), 12, replace=False))
    crossing = rng.random(12) < rng.choice([0, 0.5, 0.85])
    paralogs = [set(rng.integers(3, size=rng.integers(1, 3)).tolist()) if cross else set() for cross in crossing]
    values = rng.uniform(0.7, 2.3, 12) - 8 * crossing - 4 * (rng.random(12) < 0.3)
    return places, values.astype(np.float32), paralogs


@pytest.mark.parametrize("seed", range(60))
def test_the_chosen_set_is_the_best_of_all_sets(seed):
    places, values, paralogs = candidates(seed)
    specific = np.flatnonzero([not own for own in paralogs])
    scores, plain = best_specific(one_region(places[specific], values[specific]), RULES)
    # Odd seeds tell paralogs apart by their annotated locus, even ones by their place.
    table = np.full((12, 2, 2), -1)
    for row, own in enumerate(paralogs):
        for column, paralog in enumerate(own):
            table[row, column] = (10**6 * (2 * row + column), paralog) if seed % 2 else (10**6 * paralog + row, -1)
    mixed = better_mixed(one_region(places, values), table, scores, RULES)
    chosen = mixed[mixed >= 0] if mixed.max() >= 0 else specific[plain[plain >= 0]]
    assert tuple(chosen) == reference.best_set(places, values, paralogs)[0]


@pytest.mark.parametrize("seed", range(20))
def test_no_candidate_of_a_good_enough_set_is_passed_over(seed):
    places, values, _ = candidates(seed)
    best, allowed = reference.best_set(places, values, [set()] * 12)
    wanted = allowed[best] - 0.3
    promising = may_reach(one_region(places, values), np.array([wanted]), RULES)
    needed = {member for members, score in allowed.items() if score >= wanted for member in members}
    assert needed <= set(np.flatnonzero(promising))
    if places[-1] - places[0] < 160:
        assert needed == set(np.flatnonzero(promising))
