import gzip

import numpy as np
import pandas as pd
import pytest

import wherefrom
from tests.probes.design.reference import mutated, random_bases, write_fasta
from wherefrom.core.errors import InputError, OptionError
from wherefrom.core.sequences import reverse_complement
from wherefrom.simulate.repeats import simulate_repeats


def test_an_untidy_genome_and_other_names_give_the_same_probes(family, designed, tmp_path):
    untidy = {name.removeprefix("chr"): bases.lower().replace("n", "r") for name, bases in family.records.items()}
    text = "".join(f">{name} dna\r\n{bases}\r\n\r\n" for name, bases in untidy.items())
    (tmp_path / "genome.fa.gz").write_bytes(gzip.compress(text.encode()))
    result = wherefrom.design(family.targets, tmp_path / "genome.fa.gz")
    assert result.probes["sequence"].tolist() == designed.probes["sequence"].tolist()
    assert any("chr1 is 1" in note for note in result.notes)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"end": 10**7}, {}, "past the end of chr1.*another assembly"),
        ({"chrom": "NC_000001"}, {}, "NC_000001.*not those of the genome"),
        ({"start": -1}, {}, "before the first base"),
        ({"strand": "."}, {"strand": "sense"}, "no sense strand"),
        ({}, {"step": 200}, "step"),
        ({}, {"length": 33}, "18 to 32"),
        ({}, {"show": "absent"}, "no locus named absent"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_work(family, tmp_path, changes, options, message):
    with pytest.raises((InputError, OptionError), match=message):
        wherefrom.design(family.targets.assign(**changes), family.genome, work=tmp_path / "work", **options)
    assert not (tmp_path / "work").exists()


def test_a_hard_masked_genome_is_pointed_out(designed, tmp_path):
    rng = np.random.default_rng(0)
    genome = write_fasta(tmp_path / "g.fa", {"c": "".join(random_bases(rng, 300) + "N" * 200 for _ in range(5))})
    assert "40% of the genome is N" in wherefrom.offtargets(["ACGT" * 6], genome).notes[0]
    assert not any("masked" in note for note in designed.notes)


def test_a_designs_result_or_folder_can_be_audited(family, designed, tmp_path):
    for source in (designed, designed.write(tmp_path / "array", report=False)):
        assert wherefrom.offtargets(source, family.genome).probes["probe"].tolist() == designed.probes["probe"].tolist()


def test_a_genome_with_a_name_twice_is_refused(family, tmp_path):
    (tmp_path / "genome.fa").write_text(">chr1\nACGT\n>chr1\nACGT\n")
    with pytest.raises(InputError, match="several sequences named chr1"):
        wherefrom.design(family.bed, tmp_path / "genome.fa")


def test_repeated_empty_and_unplaced_targets_are_all_accounted_for(family):
    rows = [("chr1", 100, 400, "x"), ("chr1", 100, 400, "x"), ("chr2", 100, 400, "x"), ("chr1", 900, 900, "empty")]
    targets = pd.DataFrame([*rows, ("chrUn", 0, 500, "lost")], columns=["chrom", "start", "end", "name"])
    loci = wherefrom.design(targets, family.genome).loci
    assert loci["locus"].tolist() == ["x_chr1_100", "x_chr2_100", "empty", "lost"]
    assert loci["reason"].tolist() == ["", "", "too short for three probes", "not in the genome"]


def test_sequences_are_found_in_the_genome(family, designed, tmp_path):
    rng, chr1 = np.random.default_rng(0), family.records["chr1"]
    locus = family.targets.set_index("name").loc["REP_12"]
    sequences = {
        "REP_12": reverse_complement(chr1[locus["start"] : locus["end"]]),
        "spliced": chr1[1000:1150] + mutated(rng, chr1[3000:3200], [100]),
        "foreign": random_bases(rng, 200),
    }
    result = wherefrom.design(write_fasta(tmp_path / "targets.fa", sequences), family.genome)
    loci = result.loci.set_index("locus")
    assert loci.loc["REP_12", ["start", "end", "strand"]].tolist() == [locus["start"], locus["end"], "-"]
    assert loci.loc["spliced", ["chrom", "start", "end", "strand"]].tolist() == ["chr1", 1000, 3200, "+"]
    assert loci.loc["foreign", "reason"] == "not in the genome"
    sense = result.probes[result.probes["orientation"] == "sense"]
    assert set(sense["locus"]) == {"REP_12", "spliced"}
    assert all(probe.sequence in sequences[probe.locus] for probe in sense.itertuples())
    with pytest.raises(InputError, match="--outside"):
        wherefrom.design(write_fasta(tmp_path / "virus.fa", {"virus": sequences["foreign"]}), family.genome)


def test_an_outside_sequence_is_a_target_and_an_off_target(family, tmp_path):
    locus = family.targets.set_index("name").loc["REP_13"]
    captured = family.records[locus["chrom"]][locus["start"] : locus["end"]]
    virus = write_fasta(tmp_path / "virus.fa", {"virus": captured + random_bases(np.random.default_rng(1), 300)})
    loci = wherefrom.design(family.bed, family.genome, outside=virus).loci.set_index("locus")
    assert loci.loc["virus", ["repertoire", "probesets"]].tolist() == ["outside", 2]
    assert loci.loc["REP_13", "probesets"] == 0
    assert loci.loc["REP_13", "blocked_by"].startswith("virus")


def test_the_output_of_loci_is_taken_as_it_stands(tmp_path):
    simulated = simulate_repeats(seed=0)
    paths, chrom = simulated.write(tmp_path), next(iter(simulated.genome))
    virus = write_fasta(tmp_path / "virus.fa", {"virus": random_bases(np.random.default_rng(2), 500)})
    first = simulated.annotation.query("chrom == @chrom").iloc[0]
    (tmp_path / "genes.bed").write_text(f"{chrom}\t0\t400\tGENE\t0\t-\t0\t400\t0\t2\t100,100\t0,300\n")
    (tmp_path / "lnc.bed").write_text(f"{chrom}\t{first['start'] - 150}\t{first['end']}\tLNC\t0\t+\n")
    repertoires = {"genes": tmp_path / "genes.bed", "lncrnas": tmp_path / "lnc.bed", "outside": virus}
    database = wherefrom.loci(paths["genome.fa.out"], families=paths["families.tsv"], **repertoires)
    folder = database.write(tmp_path / "loci", report=False)

    result = wherefrom.design(folder, paths["genome.fa"], step=4)
    for source in (database, folder / "loci.bed"):
        other = wherefrom.design(source, paths["genome.fa"], step=4)
        pd.testing.assert_frame_equal(other.probes, result.probes)
        pd.testing.assert_frame_equal(other.loci, result.loci)
    assert result.loci["locus"].tolist() == database.loci["locus"].tolist()
    assert set(result.loci.query("probesets > 0")["repertoire"]) == {"LTR", "gene", "lncRNA", "outside"}
    assert {"5LTR", "internal", "3LTR"} <= set(result.probesets["region"])
    exons = database.exons.assign(locus=database.loci["locus"].to_numpy()[database.exons["locus"]])
    pairs = result.probes.merge(exons.astype({"region": str}), on=["locus", "region"], suffixes=("", "_exon"))
    inside = pairs[(pairs["start"] >= pairs["start_exon"]) & (pairs["end"] <= pairs["end_exon"])]
    assert len(inside) == len(result.probes)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("formats.genomic.regions.MOST_LINES", "may have 0 lines"),
        ("inputs.genomes.MOST_BASES", "A genome may have"),
        ("inputs.genomes._MOST_BYTES", "A genome may have"),
        ("inputs.genomes.LARGEST_OUTSIDE_MB", "outside sequences may hold"),
        ("inputs.targets.LARGEST_FASTA_MB", "targets come first"),
        ("formats.genomic.oligos.LARGEST_LIST_MB", "probes come first"),
        ("formats.genomic.oligos.MOST_LISTED", "too many probes"),
    ],
)
def test_input_past_a_limit_is_refused(family, tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(f"wherefrom.{limit}", 0)
    fasta = write_fasta(tmp_path / "few.fa", {"few": "ACGT" * 6})
    command = wherefrom.offtargets if "oligos" in limit else wherefrom.design
    with pytest.raises(InputError, match=message):
        command(family.bed if "regions" in limit else fasta, family.genome, outside=fasta)


def test_another_commands_result_is_no_targets(family, designed):
    with pytest.raises(InputError, match="result of `loci`, not of `design`"):
        wherefrom.design(designed, family.genome)


def test_haplotypes_and_identical_copies_are_pointed_out(tmp_path):
    sequence = random_bases(np.random.default_rng(3), 200)
    genome = write_fasta(tmp_path / "genome.fa", {"chr1": f"TT{sequence}TT", "chr1_alt": sequence})
    result = wherefrom.design(write_fasta(tmp_path / "targets.fa", {"twice": sequence}), genome)
    assert "1 alternate haplotype (chr1_alt)" in result.notes[0]
    assert "identical copies of twice" in result.notes[1]
    assert result.loci.loc[0, ["chrom", "start", "blocked_by"]].tolist() == ["chr1", 2, "chr1_alt:0-200"]
