"""Against the figures of Primer3 2.6.1, which primer3_figures.py collected."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.probes.design.reference import packed, random_bases
from wherefrom.core.sequences import decode, encode, reverse_complement
from wherefrom.probes.primers.choice import find_candidates
from wherefrom.probes.primers.rules import PrimerRules
from wherefrom.probes.primers.sites import primer_bases
from wherefrom.probes.primers.thermodynamics import Reaction

THEIRS = pd.read_csv(Path(__file__).with_name("primer3_figures.tsv"), sep="\t")


def bases(text):
    return encode(text).copy()


@pytest.fixture(scope="module")
def ours():
    rows = []
    for row in THEIRS.itertuples():
        reaction, one = Reaction(row.monovalent, row.magnesium, row.dntp, row.primer), bases(row.one)
        rows.append((reaction.melting_temperature(one), reaction.hairpin(one), *reaction.dimer(one, bases(row.other))))
    return pd.DataFrame(rows, columns=["tm", "hairpin", "dimer", "end_dimer"])


def test_melting_temperatures_are_the_same(ours):
    assert np.abs(ours["tm"] - THEIRS["tm"]).max() < 0.006
    assert Reaction().melting_temperature(bases("ACGGCTAGCATGCTAGCCGT")) == pytest.approx(65.13, abs=0.006)


@pytest.mark.parametrize("kind", ["dimer", "end_dimer"])
def test_dimers_agree(ours, kind):
    errors = np.abs(ours[kind] - THEIRS[kind])
    assert errors.median() < 0.01
    assert errors.quantile(0.95) < 1


def test_hairpins_agree(ours):
    warm = (ours["hairpin"] > 40) | (THEIRS["hairpin"] > 40)
    assert np.abs(ours["hairpin"] - THEIRS["hairpin"])[warm].median() < 0.5
    assert ((ours["hairpin"] > 47) == (THEIRS["hairpin"] > 47)).mean() > 0.9


def test_a_perfect_duplex_is_its_own_best_dimer():
    text, reaction = "GCTAGTCAGGATCACTTGAC", Reaction()
    energy = reaction.steps(bases(text)).sum() + 0.2 - 5.7j
    expected = energy.real - 0.31015 * energy.imag
    assert reaction.dimer(bases(text), bases(reverse_complement(text))) == pytest.approx((expected, expected))
    assert (reaction.hairpin(bases("A" * 20)), *reaction.dimer(bases("A" * 20), bases("AC" * 10))) == (0, 0, 0)


def test_each_three_prime_end_gets_its_best_length():
    rng, rules = np.random.default_rng(0), PrimerRules(Reaction())
    text = random_bases(rng, 90) + "N" + random_bases(rng, 60) + "GGGGG" + random_bases(rng, 40) + "TTTT" + "GC" * 9
    expected = set()
    for strand in (text, reverse_complement(text)):
        for end in range(20, len(text) + 1):
            options = []
            for primer in (strand[end - size : end] for size in range(20, min(end, 30) + 1)):
                gc = sum(map(primer.count, "GC")) / len(primer)
                if "N" not in primer and not any(base * 5 in primer for base in "ACGT") and 0.3 <= gc <= 0.7:
                    off = abs(rules.reaction.melting_temperature(bases(primer)) - 60)
                    options += [(off + 0.2 * len(primer) + 10 * abs(gc - 0.5), primer)] * (off <= 3)
            expected |= {min(options)[1]} if options else set()
    genome = packed({"one": text})
    found = find_candidates(genome, genome.starts[0], genome.starts[0] + len(text), rules)
    assert {decode(primer_bases(word, length)) for word, length in found[["word", "length"]].tolist()} == expected
