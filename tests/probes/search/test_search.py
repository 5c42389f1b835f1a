from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.probes.design import reference
from tests.probes.design.reference import mutated, packed, random_bases, write_fasta
from wherefrom.core.errors import InputError
from wherefrom.core.sequences import decode, pack, reverse_complement, reverse_complement_words, unpack
from wherefrom.core.threads import using_threads
from wherefrom.probes.search.hits import find_hits
from wherefrom.probes.search.seeds import Tolerance

SITE = ["chrom", "start", "end", "strand", "mismatches", "gaps"]


def search(tmp_path, probes, records, **options):
    table = pd.DataFrame({"probe": list(probes), "sequence": list(probes.values())})
    return wherefrom.offtargets(table, write_fasta(tmp_path / "genome.fa", records), **options)


def every_variant(rng, probe):
    """A site for each placing of two mismatches, and of a gap with a mismatch."""
    places = range(len(probe))
    yield from (mutated(rng, probe, pair) for pair in combinations(places, 2))
    for place in places:
        changed = mutated(rng, probe, [place])
        yield from (changed[:gap] + random_bases(rng, 1) + changed[gap:] for gap in range(5, len(probe) - 4))
        yield from (changed[:gap] + changed[gap + 1 :] for gap in range(5, len(probe) - 5))


@pytest.fixture(params=["short", "long"])
def as_any_genome(request, monkeypatch):
    """Also search as in a long genome, with the widest keys and buffers that fill."""
    if request.param == "long":
        for name, value in {"_NARROWEST_KEY": 12, "_PLACES_AT_ONCE": 300, "_HITS_AT_ONCE": 5}.items():
            monkeypatch.setattr(f"wherefrom.probes.search.hits.{name}", value)
        monkeypatch.setattr("wherefrom.probes.search.hits._PROBES_AT_ONCE", 200)


@pytest.mark.usefixtures("as_any_genome")
@pytest.mark.parametrize("length", range(18, 33))
def test_no_placing_of_two_edits_is_missed(length):
    rng = np.random.default_rng(length)
    probe = random_bases(rng, length)
    planted = list(every_variant(rng, probe))
    planted += [reverse_complement(site) for site in planted]
    genome = packed({str(number): site for number, site in enumerate(planted)})
    hits = find_hits(genome, pack([probe], length), length, limit=10**6)
    records = genome.locate(hits.start)[0]
    assert set(records) == set(range(len(planted)))
    assert (hits.reverse == (records >= len(planted) // 2)).all()


@pytest.mark.usefixtures("as_any_genome")
@pytest.mark.parametrize("length", [18, 25, 32])
def test_sites_equal_brute_force_in_repetitive_text_with_unknown_bases(tmp_path, length):
    rng = np.random.default_rng(length)
    probes = [random_bases(rng, length), ("CA" * 16)[:length], "A" * (length - 6) + "CGTTGA", ("ACGT" * 8)[:length]]
    pieces = [site for probe in probes for site in rng.choice(list(every_variant(rng, probe)), 12)]
    pieces += [probes[0][:9] + "N" + probes[0][10:], "R" + probes[0][1:-1] + "Y", "N" * 50, "CA" * 30, *probes]
    pieces = [reverse_complement(piece) if rng.random() < 0.5 else piece for piece in rng.permutation(pieces)]
    # The probe overhangs the last two records, so they hold no site.
    records = {"one": "".join(pieces[:30]), "two": "".join(pieces[30:]), "a": probes[0][1:], "b": probes[0][:-2]}
    found = search(tmp_path, dict(enumerate(probes)), records, max_sites=10_000).sites
    for number, probe in enumerate(probes):
        rows = list(found.loc[found["probe"] == str(number), SITE].itertuples(index=False, name=None))
        assert len(rows) == len(set(rows))
        assert set(rows) == reference.sites(probe, records)


def test_a_gapped_site_is_found_where_a_better_alignment_would_overhang_the_record(tmp_path):
    probe = "ACGTCAGTGCATCGATGCAAAAAAA"
    found = search(tmp_path, {"p": probe}, {"c": probe[:-1]}).sites
    assert set(found[SITE].itertuples(index=False, name=None)) == {("c", 0, 24, "+", 0, 1)}


def test_sites_score_as_the_same_pairs_do_in_affinity(tmp_path):
    probe = "ACGTCAGTGCATCGATGCTAGCTGA"
    pairs = [
        (probe, probe),
        (probe, probe[:3] + "A" + probe[4:]),
        (probe, probe[:8] + "-" + probe[9:20] + "T" + probe[21:]),
        (probe[:16] + "-" + probe[16:], probe[:16] + "A" + probe[16:]),
    ]
    records = {f"+{i}": target.replace("-", "") for i, (_, target) in enumerate(pairs)}
    records |= {f"-{name[1]}": reverse_complement(site) for name, site in records.items()}
    sites = search(tmp_path, {"p": probe}, records).sites.set_index("chrom")
    expected = wherefrom.affinity(pd.DataFrame(pairs, columns=["probe", "target"])).affinity["affinity"]
    for strand in "+-":
        np.testing.assert_allclose(sites.loc[[f"{strand}{i}" for i in range(4)], "affinity"], expected, rtol=1e-5)
    assert sites["affinity"].is_monotonic_decreasing


def test_a_repeat_lists_its_perfect_site_first_and_is_marked(tmp_path):
    rng = np.random.default_rng(0)
    probe, unique = random_bases(rng, 25), random_bases(rng, 25)
    records = {"copies": (mutated(rng, probe, [24]) + "TT") * 400 + probe + unique + "A" * 300_000}
    result = search(tmp_path, {"repeat": probe, "unique": unique, "tail": "A" * 25}, records, max_sites=20)
    assert result.probes["sites"].tolist() == [20, 1, 20]
    assert result.probes["complete"].tolist() == [False, True, False]
    assert result.probes["category"][0] == "non-specific"
    assert result.sites.loc[0, ["start", "mismatches"]].tolist() == [27 * 400, 0]
    assert result.answer.startswith("Found at least 41 sites")
    assert search(tmp_path, {"repeat": probe}, records).probes["sites"].tolist() == [401]


def test_a_probes_sample_of_sites_depends_on_neither_threads_nor_other_probes():
    rng = np.random.default_rng(1)
    unit = random_bases(rng, 60)
    genome = packed({"c": "".join(reference.diverged(rng, unit, 0.05) for _ in range(300))})
    probes = genome.windows(np.arange(100, 400), 25)
    with using_threads(1):
        together = find_hits(genome, probes, 25, limit=8)
    with using_threads(3):
        apart = find_hits(genome, probes[100:130], 25, limit=8)
    assert not apart.complete.all()
    np.testing.assert_array_equal(together.of(np.arange(100, 130)).packed, apart.packed)


def test_threads_change_nothing_when_retired_probes_leave_few_look_ups(monkeypatch):
    for name, value in {"_PLACES_AT_ONCE": 300, "_LARGER_FROM_LOOK_UPS": 17_500}.items():
        monkeypatch.setattr(f"wherefrom.probes.search.hits.{name}", value)
    rng = np.random.default_rng(2)
    unit = random_bases(rng, 60)
    genome = packed({"c": "".join(reference.diverged(rng, unit, 0.05) for _ in range(2000))})
    probes, found = genome.windows(np.arange(100, 300), 25), []
    for threads in (1, 3):
        with using_threads(threads):
            found.append(find_hits(genome, probes, 25, limit=100).packed)
    np.testing.assert_array_equal(*found)


def test_a_site_is_found_among_exact_copies_that_just_miss_many_probes():
    rng = np.random.default_rng(4)
    unit = random_bases(rng, 40)
    probes = sorted({mutated(rng, unit[:25], [15, 19, 23]) for _ in range(40)})
    genome = packed({"c": unit * 500 + probes[0] + unit[25:] + unit * 500})
    hits = find_hits(genome, pack(probes, 25), 25, limit=8)
    expected = [number for number, probe in enumerate(probes) if reference.sites(probe, {"c": probes[0] + unit[25:]})]
    assert hits.probe.tolist() == expected
    assert set(genome.locate(hits.start)[1]) == {40 * 500}


def test_a_satellite_gives_each_probe_its_limit_and_no_more():
    genome = packed({"c": "CAG" * 50_000})
    hits = find_hits(genome, genome.windows(np.arange(100, 130), 25), 25, limit=8)
    assert not hits.complete.any()
    assert (hits.counts() == 8).all()


@pytest.mark.usefixtures("as_any_genome")
@pytest.mark.parametrize("tolerance", [*map(Tolerance, (0, 1, 5)), Tolerance(3), Tolerance(4, stretch=20)], ids=str)
def test_ungapped_sites_of_mixed_lengths_equal_brute_force(tolerance):
    rng = np.random.default_rng(tolerance.mismatches)
    probes = [random_bases(rng, length) for length in (18, 21, 25, 26, 32)][2 * (tolerance.stretch > 0) :]
    probes += [random_bases(rng, 25), ("CA" * 16)[:29]]
    pieces = [mutated(rng, p, rng.permutation(len(p))[: rng.integers(7)]) for p in probes for _ in range(40)]
    pieces += [mutated(rng, p, [*range(at), *range(at + 20, len(p))]) for p in probes for at in range(len(p) - 19)]
    pieces += [probes[0][:9] + "N" + probes[0][10:], "N" * 40]
    text = "".join(reverse_complement(piece) if rng.random() < 0.5 else piece for piece in rng.permutation(pieces))
    genome, lengths = packed({"c": text}), np.array([len(probe) for probe in probes])
    words = np.concatenate([pack([probe], len(probe)) for probe in probes])
    hits = find_hits(genome, words, lengths, limit=10_000, tolerance=tolerance)
    expected = [(row, *site) for row, p in enumerate(probes) for site in reference.ungapped_sites(p, text, tolerance)]
    assert list(zip(hits.probe, hits.reverse, genome.locate(hits.start)[1], strict=True)) == expected
    few = find_hits(genome, words, lengths, limit=20, tolerance=tolerance)
    np.testing.assert_array_equal(few.complete, hits.counts() <= 20)
    np.testing.assert_array_equal(few.counts(), np.minimum(hits.counts(), 20))


def test_a_sample_holds_true_sites_only_and_never_claims_to_be_complete():
    rng = np.random.default_rng(8)
    probe = random_bases(rng, 25)
    genome, deep = packed({"c": "".join(every_variant(rng, probe))}), Tolerance(4, gaps=True, stretch=20)
    every, some = (
        find_hits(genome, pack([probe], 25), 25, limit=10**5, tolerance=tolerance)
        for tolerance in (deep, replace(deep, sample=1))
    )
    assert set() < set(some.packed) < set(every.packed)
    assert every.complete[0] and not some.complete[0]
    assert set(find_hits(genome, pack([probe], 25), 25, limit=10**5).packed) <= set(every.packed)


def test_a_gapped_site_is_listed_once_and_binds_as_its_best_form(tmp_path):
    probe = "GCAGTCGCATGGCTACGGTCAGCAC"
    site = probe[:20] + "GT" + probe[21:]
    result = search(tmp_path, {"p": probe}, {"c": f"TT{site}TT"})
    assert len(result.sites) + len(result.distant_sites) == 1
    ungapped = wherefrom.affinity(pd.DataFrame({"probe": [probe], "target": [site[:25]]}))
    assert result.sites["affinity"][0] >= ungapped.affinity["affinity"][0]
    assert result.sites["gaps"][0] == 1
    assert result.sites["stretch"][0] == 20


def test_an_oligo_set_of_mixed_lengths_gets_a_verdict_each(tmp_path):
    text = "GCAGTCGCATGGCTACGGTCAGCGTTAGCCGATCGGCATCGAGGCTCAGTGCCATGACGCTGGACTCGCAGGTACCGTCGA"
    probes = {"long": text[:30].lower(), "twice": text[50:75], "absent": "GC" * 10, "short": "ACGT", "n": "N" * 25}
    result = search(tmp_path, probes, {"a": text, "b": reverse_complement(text[50:])})
    expected = ["specific", "cross-hybridizing", "no perfect site", "not searched", "not searched"]
    assert result.probes["category"].tolist() == expected
    assert result.probes["worst_ratio"][1] == pytest.approx(1)
    assert any("short" in note and "Not searched" in note for note in result.notes)
    assert "twice" in (result.write(tmp_path / "out") / "report.html").read_text()
    with pytest.raises(InputError, match="No probe can be searched"):
        search(tmp_path, {"short": "ACGT"}, {"a": text})


def test_listing_few_sites_changes_no_category(tmp_path):
    rng, probe = np.random.default_rng(0), "GCAGTCGCATGGCTACGGTCAGCGT"
    records = {"own": probe} | {f"c{i}": mutated(rng, probe, [10, 13]) for i in range(3)}
    full, short = (search(tmp_path, {"p": probe}, records, max_sites=most) for most in (None, 1))
    assert short.probes["category"][0] == full.probes["category"][0] != "non-specific"
    assert short.probes.loc[0, ["sites", "complete"]].tolist() == [1, False]
    assert short.sites["chrom"].tolist() == ["own"]


def test_a_weak_probes_own_site_is_no_cross_reaction(tmp_path):
    probe = "ATATAAATTAAATAAATTATAAATA"
    verdicts = search(tmp_path, {"p": probe}, {"c": probe}, max_ratio=1).probes
    assert verdicts.loc[0, ["category", "cross_reactions"]].tolist() == ["weak", 0]


def test_repeats_share_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("wherefrom.probes.design.audit.SITE_BUDGET", 800)
    rng = np.random.default_rng(5)
    probes = {name: random_bases(rng, 25) for name in "abcd"}
    verdicts = search(tmp_path, probes, {"c": probes["a"] * 300 + probes["b"] * 500 + probes["c"]}).probes
    assert verdicts["sites"].tolist() == [300, 400, 1, 0]
    assert verdicts["complete"].tolist() == [True, False, True, True]


def test_a_packed_genome_gives_back_its_bases():
    rng = np.random.default_rng(2)
    records = {"a": "NN" + random_bases(rng, 70) + "n", "empty": "", "b": random_bases(rng, 997) * 1100 + "RACGT"}
    genome = packed(records)
    for start, sequence in zip(genome.starts, records.values(), strict=True):
        assert decode(genome.codes(start, start + len(sequence))) == sequence.upper().replace("R", "N")
    words = genome.windows(genome.starts[:1] + 5, 32)
    assert unpack(reverse_complement_words(words, 32), 32) == [reverse_complement(records["a"][5:37])]
