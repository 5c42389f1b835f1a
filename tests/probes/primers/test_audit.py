import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wherefrom
from tests.probes.design.reference import mutated, random_bases, write_fasta
from tests.probes.primers.conftest import with_indels
from tests.probes.primers.reference import places
from wherefrom.core.sequences import reverse_complement
from wherefrom.formats.genomic.primer_pairs import read_pairs
from wherefrom.probes.primers import audit

ONE, OTHER = "ACCGATGCTGATGTTTCCCT", "TGTAACAAGTCTCGGCCCAAA"


def test_products_are_those_of_brute_force(family):
    rng, rows = np.random.default_rng(0), []
    for _ in range(60):
        text, (start, end) = family.loci[f"copy{rng.integers(9)}"], rng.integers(460, size=2)
        primers = [text[edge : edge + rng.integers(16, 30)] for edge in (start, end)]
        one, other = (
            with_indels(rng, mutated(rng, text, rng.integers(16, size=1)), rng.integers(2)) for text in primers
        )
        rows.append((one, reverse_complement(other)))
    result = wherefrom.primers(None, family.genome, audit=pd.DataFrame(rows, columns=["forward", "reverse"]))
    assert result.audit["products"].sum() > 60
    for pair in result.audit.itertuples():
        found = result.products.loc[result.products["pair"] == pair.pair, ["chrom", "start", "end"]].to_numpy().tolist()
        true = places(family.records, pair.forward, pair.reverse)
        # A site in a run of one base can be aligned in two ways.
        for some, others in ((found, true), (true, found)):
            for chrom, start, end, *_ in some:
                assert any(o[0] == chrom and abs(o[1] - start) <= 2 and abs(o[2] - end) <= 2 for o in others)


def test_a_product_belongs_to_its_own_target_where_targets_overlap(tmp_path):
    text = random_bases(np.random.default_rng(2), 2000)
    rows = [("gene", 100, 900), ("antisense", 300, 700), ("apart", 1200, 1900)]
    targets = pd.DataFrame(rows, columns=["locus", "start", "end"]).assign(chrom="c")
    pairs = targets[["locus"]].assign(forward=text[400:422], reverse=reverse_complement(text[500:522]))
    found = wherefrom.primers(targets, write_fasta(tmp_path / "genome.fa", {"c": text}), audit=pairs).audit
    assert found["verdict"].tolist() == ["specific", "specific", "other locus"]
    assert found["locus"].tolist() == ["gene", "antisense", "antisense"]


def test_each_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "AUDITED_SITES", 10)
    rng = np.random.default_rng(1)
    a, b, c, d, e, f, g, h, i, j = (random_bases(rng, 22) for _ in range(10))

    def product(left, right, length=150):
        return left + random_bases(rng, length - 44) + reverse_complement(right)

    records = {"ab": product(a, b), "cd": product(c, d), "dc": product(mutated(rng, d, [0, 5, 19]), c, 1000)}
    records |= {
        "far": product(a, b, 1001),
        "ends": product(mutated(rng, a, [20]), b),
        "a": a,
        "b": reverse_complement(b),
    }
    records |= {"ef": product(e, f), "ee": product(e, e), "gh": product(g, h), "g": g * 20}
    pairs = [("ab", a, b), ("ab", b, a), ("cd", c, d), ("ef", e, f), ("gh", g, h), ("cd", a, b), ("", i, j)]
    targets = pd.DataFrame([(name, 0, 150, name) for name in ("ab", "cd")], columns=["chrom", "start", "end", "locus"])
    table = pd.DataFrame(pairs, columns=["locus", "forward", "reverse"])
    result = wherefrom.primers(targets, write_fasta(tmp_path / "genome.fa", records), audit=table)
    verdicts = ["specific", "specific", "not specific", "not specific", "undecided", "other locus", "no product"]
    assert result.audit["verdict"].tolist() == verdicts
    assert result.audit.loc[0, ["margin", "miss_place"]].tolist() == ["narrow", "ends:1-150"]
    assert "also amplifies dc:1-1000" in result.alignment(result.audit["pair"][2])
    assert (result.write(tmp_path / "out") / "products.tsv").is_file()


def test_a_design_passes_its_own_audit(family, designed, command, tmp_path):
    folder = designed.write(tmp_path / "design", report=False)
    for name in ("primers.tsv", "order.tsv"):
        command("primers", family.genome, "--audit", folder / name, "--no-report", "-o", tmp_path / "audit")
        table = pd.read_csv(tmp_path / "audit/audit.tsv", sep="\t")
        assert set(table["verdict"]) == {"specific"}
        assert table["faults"].isna().all()
        for column in ("pair", "start", "end", "miss_distance", "forward_sites"):
            assert table[column].tolist() == designed.primers[column].tolist()


@pytest.mark.parametrize(
    "text",
    [
        f"name\tforward\treverse\ngag\t{ONE}\t{OTHER}\n",
        f"Gene,Reverse primer (5'-3'),Forward primer (5'-3')\ngag,5'-{OTHER}-3',{ONE.lower()}\n",
        f"Assay;Fwd_seq;Rev_seq\ngag;{ONE[:3]} {ONE[3:]};{OTHER}\n",
        f"Name\tSequence\ngag-R\t{OTHER}\ngag-F\t{ONE}\n",
        f"gag_fwd\t{ONE}\ngag_rev\t{OTHER}\n",
        f">gagF\n{ONE}\n>gagR\n{OTHER}\n",
    ],
)
def test_pairs_are_read_as_labs_keep_them(tmp_path, text):
    (tmp_path / "pairs.txt").write_text(text)
    assert read_pairs(tmp_path / "pairs.txt").to_numpy().tolist() == [["gag", ONE, OTHER, "gag"]]


@given(st.text("abfrFR1_.", min_size=1, max_size=6).filter(lambda name: name[-1] not in "_."))
def test_any_name_survives_its_suffix(name):
    oligos = pd.DataFrame({"name": [f"{name}_F", f"{name}_R"], "sequence": [ONE, OTHER]})
    assert read_pairs(oligos).to_numpy().tolist() == [[name, ONE, OTHER, name]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"forward\treverse\n{ONE}\t{OTHER[:-1]}R\n", "degenerate"),
        (f"forward\treverse\n{ONE}\t\n", "the reverse primer of pair_1 is ''"),
        ("forward\treverse\n", "pairs"),
        (f">gag_F\n{ONE}\n", "only one primer for gag"),
        (f">gag_F\n{ONE}\n>gag_F\n{OTHER}\n", "two forward primers"),
        (f">one\n{ONE}\n>two\n{OTHER}\n", "does not say which primer"),
        ("chrom\tstart\tend\nchr1\t1\t2\n", "has no primer pairs"),
    ],
)
def test_bad_pairs_are_refused(tmp_path, text, message):
    (tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(wherefrom.InputError, match=message):
        read_pairs(tmp_path / "pairs.txt")
