import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hypergeom

from tests.enrichment import readable
from wherefrom.enrichment.calls import across_families, fold
from wherefrom.enrichment.hypergeometric import ease_score, lower_tail, ranked_test, upper_tail
from wherefrom.enrichment.regulators.promoters import find_sites, rank_promoters, total_odds
from wherefrom.enrichment.regulators.recovery import area_tail, rank_within, recover, recovery_envelope
from wherefrom.enrichment.timecourse import PATTERNS, classify
from wherefrom.stats.fdr import benjamini_hochberg


@given(st.integers(1, 3000), st.floats(0, 1), st.floats(0, 1))
def test_tails_equal_scipy(total, size, drawn):
    size, drawn = round(size * total), round(drawn * total)
    hits = np.unique(np.linspace(max(0, size + drawn - total), min(size, drawn), 12).astype(int))
    law = hypergeom(total, size, drawn)
    assert upper_tail(hits, total, size, drawn) == pytest.approx(law.sf(hits - 1), rel=1e-8, abs=1e-290)
    assert lower_tail(hits, total, size, drawn) == pytest.approx(law.cdf(hits), rel=1e-8, abs=1e-290)


def test_ease_never_rests_on_one_gene():
    assert ease_score([0, 1], 10_000, 1, 5).tolist() == [1, 1]
    assert ease_score(4, 1000, 30, 50) == pytest.approx(hypergeom.sf(2, 1000, 30, 49))


@pytest.mark.parametrize("ties", [False, True])
@given(member=st.lists(st.booleans(), min_size=2, max_size=40).filter(any), top=st.none() | st.integers(1, 40))
def test_ranked_p_equals_the_lattice_walk(member, ties, top):
    order = np.arange(len(member)) // (3 if ties else 1)
    cuts = {n for n in np.cumsum(np.bincount(order)).tolist() if n <= (top or 99)}
    found = ranked_test(order, np.flatnonzero(member), np.array([sum(member)]), top).iloc[0]
    assert (found["statistic"], found["p"]) == pytest.approx(readable.minimum_hypergeometric(member, cuts), rel=1e-9)


def test_ranked_p_keeps_its_precision_when_tiny():
    member = [n < 45 and n % 9 > 0 for n in range(260)]
    found = ranked_test(np.arange(260), np.flatnonzero(member), np.array([40])).iloc[0]
    assert found["p"] < 1e-35
    assert found["p"] == pytest.approx(readable.minimum_hypergeometric(member, set(range(1, 261)))[1], rel=1e-8, abs=0)


def test_ranked_p_is_calibrated():
    rng = np.random.default_rng(0)
    members = np.concatenate([rng.choice(2000, 40, replace=False) for _ in range(4000)])
    p = ranked_test(np.arange(2000), members, np.full(4000, 40))["p"]
    for level in (0.01, 0.1, 0.5):
        assert (p <= level).mean() == pytest.approx(level, abs=3.5 * np.sqrt(level / 4000))


def test_list_p_is_calibrated():
    hits = np.random.default_rng(0).hypergeometric(2000, 8000, 1000, 20_000)
    assert 0.04 < (upper_tail(hits, 10_000, 2000, 1000) <= 0.05).mean() < 0.053


@pytest.mark.parametrize("size", [5, 60, 600])
def test_recovery_p_is_calibrated(size):
    rng = np.random.default_rng(size)
    ranks = np.array([rng.choice(3000, size, replace=False) for _ in range(20_000)]).T
    found = recover(ranks, 3000)
    for level in (0.005, 0.05):
        assert 0.5 * level < (found.p <= level).mean() <= (found.p_random <= level).mean() < 1.3 * level


def test_area_tail_is_exact_for_one_gene_and_reaches_far():
    assert area_tail(1, 1000, 30, 29)[[0, 1, 29]] == pytest.approx([1, 0.029, 0.001])
    far = area_tail(200, 20_000, 600, 60_000)
    assert np.all(np.diff(far) <= 0)
    assert 1e-300 < far[-1] < 1e-150


def test_genes_that_rank_high_for_every_motif_give_no_calls():
    rng = np.random.default_rng(0)
    ranks = np.array([rng.choice(1200, 150, replace=False) for _ in range(1000)]).T
    ranks[:60, 0] = np.arange(60)
    found = recover(ranks, 4000)
    assert (benjamini_hochberg(found.p_random.to_numpy()) <= 0.05).mean() > 0.5
    assert np.flatnonzero(benjamini_hochberg(found.p.to_numpy()) <= 0.05).tolist() == [0]


def test_envelope_equals_that_of_the_curves():
    ranks = readable.random_rankings(np.random.default_rng(0), 200, 50)[:20]
    curves = readable.recovery_curves(ranks, 120)
    assert np.allclose(recovery_envelope(ranks, 120), [curves.mean(axis=0), curves.std(axis=0)])
    assert recover(ranks, 200, 0.1).auc.tolist() == pytest.approx(curves[:, :19].sum(axis=1) / (20 * 20))


@pytest.mark.parametrize("dropped", [False, True])
def test_ranking_within_a_background_equals_sorting_again(dropped):
    ranks = readable.random_rankings(np.random.default_rng(0), 320, 70)
    blocks = np.array_split(ranks[200:] if dropped else ranks[:200], 3)
    expected = ranks[:200].argsort(axis=0).argsort(axis=0)[:25]
    assert np.array_equal(rank_within(ranks[:25], 320, blocks, dropped=dropped), expected)


def test_promoter_odds_equal_the_sum_over_windows():
    rng = np.random.default_rng(0)
    sequences = [rng.choice(5, length, p=[0.3, 0.2, 0.2, 0.27, 0.03]).astype(np.uint8) for length in (0, 3, 9, 21, 90)]
    motifs = [rng.integers(0, 9, (width, 4)).astype(float) for width in (1, 4, 5, 8, 9, 12, 13, 21)]
    background = np.array([0.3, 0.2, 0.2, 0.3])
    expected = [[readable.summed_odds(sequence, counts, background) for counts in motifs] for sequence in sequences]
    assert total_odds(sequences, motifs, background) == pytest.approx(np.array(expected), rel=1e-4)


def test_sites_are_found_on_both_strands_and_not_across_sequences():
    counts = 50 * np.eye(4)[[0, 0, 1, 2]]  # AACG
    sequences = [np.array(codes, np.uint8) for codes in ([3, 0, 0, 1, 2, 0, 0], [1, 2, 3, 3], [0, 0, 4, 2])]
    assert find_sites(sequences, counts).iloc[:, :3].to_numpy().tolist() == [[0, 1, "+"], [1, 0, "-"]]


def test_a_gc_rich_list_does_not_recover_a_gc_rich_motif():
    rng = np.random.default_rng(0)
    gc = np.linspace(0.65, 0.35, 2001)
    promoters = [
        rng.choice(4, 200, p=np.array([1 - share, share, share, 1 - share]) / 2).astype(np.uint8) for share in gc
    ]
    ranks = rank_promoters(promoters, {"box": 20 * np.eye(4)[[2, 2, 2, 1, 2, 2]]}, seed=0)
    assert sorted(ranks[:, 0]) == list(range(2001))
    assert recover(ranks[:400], 2001).p[0] > 0.1


def test_folding_keeps_terms_with_their_own_genes_apart():
    spans = {"best": range(20), "child": range(8), "other": range(18, 40), "everything": range(200)}
    assert fold(spans) == ["best", "best", "other", "everything"]


def test_motifs_fold_only_if_they_share_more_targets_than_chance_gives():
    targets = {"best": range(60), "echo": range(20, 65), "unrelated": [n for n in range(100) if n % 5], "few": range(5)}
    assert fold(targets, 100) == ["best", "best", "unrelated", "best"]
    assert fold({"all": range(8), "again": range(8)}, 8) == ["all", "all"]


@given(st.lists(st.tuples(st.floats(1e-4, 1), st.integers(0, 4)), min_size=1, max_size=25))
def test_q_across_families_gives_the_two_step_procedure(tests):
    p, family = np.array([p**3 for p, _ in tests]), np.array([family for _, family in tests])
    q = across_families(p, family)
    for level in (0.0123, 0.0517, 0.313):
        assert (q <= level).tolist() == readable.selected_then_tested(p, family, level)
    assert across_families(p, 0 * family) == pytest.approx(benjamini_hochberg(p))


@pytest.mark.parametrize("true_findings", [0, 150])
def test_empty_families_stay_quiet_however_rich_another_is(true_findings):
    rng, family = np.random.default_rng(0), np.repeat(np.arange(20), 200)
    noisy = []
    for p in rng.random((400, len(family))):
        p[:true_findings] = 1e-12
        noisy.append((across_families(p, family)[200:] <= 0.05).any())
    assert 0.02 < np.mean(noisy) < (0.13 if true_findings else 0.075)


def test_patterns_over_time():
    courses = np.array([[3, 2, 2, 0], [0, 2, 3, 1], [0, 0, 2, 2], [2, 0, 1, 2], [1, 1.2, 1, 0.9]])
    assert tuple(np.array(PATTERNS)[classify(courses)]) == PATTERNS
