"""`primers`: qPCR primer pairs that amplify one locus alone, and the audit of given pairs."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from wherefrom.core.errors import OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import command, note
from wherefrom.core.threads import blocks
from wherefrom.formats.fasta import fasta_text
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.primer_pairs import read_pairs
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.batches import Workers, connected
from wherefrom.inputs.genomes import Paths, ReferenceGenome, load_reference, read_outside
from wherefrom.inputs.targets import TargetSource, load_targets
from wherefrom.inputs.work_folder import digest
from wherefrom.probes.primers.audit import PAIRS_AT_ONCE, VERDICTS, audit_pairs, audit_tables
from wherefrom.probes.primers.choice import BATCH_BASES, design_pairs
from wherefrom.probes.primers.rules import LONGEST, PrimerRules
from wherefrom.probes.primers.tables import design_tables
from wherefrom.probes.primers.thermodynamics import Reaction
from wherefrom.probes.targets import TargetLayout, coverage, coverage_remarks, distinct
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class PrimersResult(Result):
    """A design has `primers`, `loci` and `order`; an audit has `audit` and `products`. The others are None."""

    primers: pd.DataFrame | None = None
    loci: pd.DataFrame | None = None
    order: pd.DataFrame | None = None
    audit: pd.DataFrame | None = None
    products: pd.DataFrame | None = None

    @property
    def answer(self) -> str:
        summary = self.summary
        if self.audit is not None:
            (_, specific), *others = summary["verdicts"].items()
            text = f"{specific:,} of {counted(summary['pairs'], 'pair')} {'is' if specific == 1 else 'are'} specific."
            return text + "".join(f" {name.capitalize()}: {count:,}." for name, count in others if count)
        designed, loci = summary["loci_designed"], counted(summary["loci"], "locus", "loci")
        text = f"{designed:,} of {loci} {'has' if designed == 1 else 'have'} a specific primer pair"
        text += f": {counted(summary['pairs'], 'pair')} in all." if designed else "."
        return text + coverage_remarks(summary)

    def alignment(self, pair: str) -> str:
        """A pair's nearest miss, drawn as text."""
        from wherefrom.report.primers import miss_alignment

        for table in (self.primers, self.audit):
            if table is not None and (rows := table[table["pair"] == pair].to_dict("records")):
                return miss_alignment(rows[0])
        raise OptionError(f"There is no pair named {pair!r}.")

    def files(self) -> dict[str, Callable[[Path], object]]:
        if self.primers is None:
            return {}
        text = fasta_text(zip(self.primers["pair"], self.primers["amplicon"], strict=True))
        return {"amplicons.fa": lambda path: path.write_text(text, encoding="utf-8")}

    def page(self) -> Page:
        from wherefrom.report.primers import audit_page, primers_page

        if self.audit is not None:
            return audit_page(self.audit, self.products, self.summary)
        return primers_page(self.primers, self.loci, self.summary)


@command
def primers(
    targets: TargetSource | None,
    genome: PathLike,
    *,
    locus: str | Sequence[str] = (),
    pairs: int = 5,
    audit: TableSource | None = None,
    amplicon: tuple[int, int] = (70, 250),
    tm: float = 60,
    monovalent: float = 50,
    magnesium: float = 1.5,
    dntp: float = 0.6,
    primer_nm: float = 50,
    outside: Paths = (),
    batch: int | None = None,
    work: PathLike | None = None,
    scheduler: Any = None,
    seed: int = 0,
    threads: int | None = None,
) -> PrimersResult:
    """Design qPCR primer pairs that amplify one target locus and nothing else in the genome, or audit given pairs.

    Args:
        targets: As for `design`: the result or folder of `loci`; a BED, GTF or GFF3 file; a table with chrom, start
            and end; or a FASTA file of sequences to find. In an audit they only name the products, and may be None.
        genome: A FASTA file.
        locus: Design only for the targets with these names.
        pairs: How many to give each locus.
        audit: Judge these pairs instead of designing: a table with the columns forward and reverse, or a table or
            FASTA file of oligos whose names end in F and R.
        amplicon: Its least and greatest length.
        tm: The primers' melting temperature, in °C.
        monovalent: Sodium and potassium in the reaction, in mM.
        magnesium: In mM.
        dntp: All four together, in mM.
        primer_nm: Each primer, in nM.
        outside: FASTA files of sequences to add as targets and off-targets, such as viruses.
        batch: Bases of targets in a batch.
        work: A folder that keeps the packed genome and each finished batch. A run that was stopped resumes there.
        scheduler: A Dask `Client`, or its address.
        seed: Has no effect, since nothing here is random.
        threads: All cores by default. It changes only the time taken.

    Returns:
        The tables `primers` (each locus's best pair first), `loci` (with the reason where there is none) and `order`;
        or for an audit, `audit` and `products`.

    Example:
        >>> import pathlib, tempfile, wherefrom
        >>> from wherefrom.simulate.repeats import simulate_repeats
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     files = simulate_repeats(families=1, copies=4).write(pathlib.Path(folder))
        ...     found = wherefrom.primers(wherefrom.loci(files["genome.fa.out"]), files["genome.fa"], pairs=2)
        >>> found.loci["pairs"].tolist()
        [2, 2, 2, 2]
    """
    with connected(scheduler, work, threads) as workers:
        reaction = Reaction(*map(float, (monovalent, magnesium, dntp, primer_nm)))
        rules = PrimerRules(reaction, float(tm), tuple(as_list(amplicon)), pairs)
        if audit is None and targets is None:
            raise OptionError("Give the targets and then the genome, or the genome and pairs to --audit.")
        if audit is not None and as_list(locus):
            raise OptionError("--locus picks targets to design for. In an audit, give the pairs a column named locus.")
        given, layout = None if audit is None else read_pairs(audit), None
        if targets is None:
            reference = load_reference(genome, read_outside(outside), workers.folder)
        else:
            reference, layout = load_targets(targets, genome, outside, workers.folder)
        if given is None and layout:
            tables, summary = _design(layout, as_list(locus), rules, batch or BATCH_BASES, reference, workers)
        else:
            tables, summary = _audit(given, layout, rules, reference, workers)
        summary |= {"genome_bases": reference.genome.size, "tm": tm, "amplicon": list(amplicon), **asdict(reaction)}
        return PrimersResult(summary=summary, **tables)


def _design(
    layout: TargetLayout, names: list[str], rules: PrimerRules, batch: int, reference: ReferenceGenome, workers: Workers
) -> tuple[dict[str, Any], dict[str, Any]]:
    known = layout.loci["locus"]
    if unknown := sorted(set(names) - set(known[layout.targets.loci])):
        raise OptionError(f"No target in the genome is named {listing(unknown)}. The first are {listing(known)}.")
    wanted = known.isin(names).to_numpy() | (not names)
    loci = layout.whole_loci(wanted)
    task, job = partial(design_pairs, rules, loci), digest(rules, *astuple(loci))
    outcome = workers.run(task, job, loci.split(batch), reference, "Designing primers")
    tables = design_tables(reference.genome, layout, loci.loci, outcome, rules.reaction)
    tables["loci"] = tables["loci"][wanted].reset_index(drop=True)
    return tables, coverage(tables["loci"]) | {"pairs": len(tables["primers"])}


def _audit(
    pairs: pd.DataFrame, layout: TargetLayout | None, rules: PrimerRules, reference: ReferenceGenome, workers: Workers
) -> tuple[dict[str, Any], dict[str, Any]]:
    pairs, texts = pairs.assign(pair=distinct(pairs["pair"])), pairs[["forward", "reverse"]].to_numpy().tolist()
    if long := [name for name, both in zip(pairs["pair"], texts, strict=True) if max(map(len, both)) > LONGEST]:
        note(f"Only the last {LONGEST} bases of the longer primers of {listing(long)} were searched for.")
    task, batches = partial(audit_pairs, texts), blocks(len(texts), PAIRS_AT_ONCE)
    found = workers.run(task, digest(texts), batches, reference, "Auditing primers")
    tables = audit_tables(reference.genome, layout, pairs, found, rules)
    verdicts = {verdict: int((tables["audit"]["verdict"] == verdict).sum()) for verdict in VERDICTS}
    return tables, {"pairs": len(pairs), "verdicts": verdicts}
