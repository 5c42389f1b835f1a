"""Slow, readable versions of the search and of the choice of a probeset, and helpers that make small genomes."""

from itertools import combinations, pairwise

from numpy.lib.stride_tricks import sliding_window_view

from wherefrom.core.sequences import Record, encode, reverse_complement
from wherefrom.formats.fasta import fasta_text
from wherefrom.probes.search.genome import pack_genome

MARGIN = 5


def random_bases(rng, length):
    return "".join(rng.choice(list("ACGT"), length))


def mutated(rng, sequence, places):
    bases = list(sequence)
    for place in places:
        bases[place] = rng.choice([base for base in "ACGT" if base != bases[place]])
    return "".join(bases)


def diverged(rng, sequence, rate):
    return mutated(rng, sequence, (rng.random(len(sequence)) < rate).nonzero()[0])


def packed(records):
    return pack_genome(Record(name, "", sequence.encode()) for name, sequence in records.items())


def write_fasta(path, records):
    path.write_text(fasta_text(records.items()))
    return path


def mismatches(first, second):
    return sum(a != b for a, b in zip(first, second, strict=True))


def alignments(query, text):
    """(start, end, mismatches, gaps) of every stretch of the text within two edits of the query."""
    size = len(query)
    for start in range(len(text)):
        for shift in (0, -1, 1):
            site = text[start : start + size + shift]
            if len(site) < size + shift or (mismatches(site[:MARGIN], query[:MARGIN]) > 2):
                continue
            short, long = sorted((query, site), key=len)
            gapped = [long[:gap] + long[gap + 1 :] for gap in range(MARGIN, len(long) - MARGIN)]
            count = min(mismatches(short, option) for option in (gapped if shift else [long]))
            if count + abs(shift) <= 2:
                yield start, start + size + shift, count, abs(shift)


def sites(probe, records):
    """One alignment for each place: the best of those that begin there, unless a better one ends where it does."""

    def rank(alignment):
        return alignment[2] + alignment[3], alignment[3]

    found = set()
    for name, text in records.items():
        for strand, query in (("+", probe), ("-", reverse_complement(probe))):
            every = list(alignments(query, text))
            for start in {alignment[0] for alignment in every}:
                best = min((alignment for alignment in every if alignment[0] == start), key=rank)
                if not any(other[1] == best[1] and rank(other) < rank(best) for other in every):
                    found.add((name, best[0], best[1], strand, *best[2:]))
    return found


def ungapped_sites(probe, text, tolerance):
    """(reverse, start) of each site, in order."""
    for reverse, query in enumerate((probe, reverse_complement(probe))):
        equal = sliding_window_view(encode(text), len(query)) == encode(query)
        found = (~equal).sum(axis=1) <= tolerance.mismatches
        if 0 < tolerance.stretch <= len(query):
            found |= sliding_window_view(equal, tolerance.stretch, axis=1).all(axis=2).any(axis=1)
        yield from ((bool(reverse), start) for start in found.nonzero()[0])


def set_score(members, places, values, paralogs, length=25):
    """The score of a set of candidates, or None if it breaks a rule. `paralogs` holds a set for each candidate."""
    distances = [places[later] - places[earlier] for earlier, later in pairwise(members)]
    if min(distances) < 8 or sum(distances) + length > 400 or all(paralogs[member] for member in members):
        return None
    if any(paralogs[one] & paralogs[other] for one, other in combinations(members, 2)):
        return None
    crowding = [0.6 if d < 16 else 0.4 if d < length else 0.1 if d < 2 * length else 0 for d in distances]
    return sum(float(values[member]) for member in members) - sum(crowding)


def best_set(places, values, paralogs):
    options = (members for size in range(3, 7) for members in combinations(range(len(places)), size))
    scores = {members: set_score(members, places, values, paralogs) for members in options}
    allowed = {members: score for members, score in scores.items() if score is not None}
    return max(allowed, key=allowed.get, default=()), allowed
