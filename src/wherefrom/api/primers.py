"""`primers`: qPCR primer pairs that amplify one locus alone, and the audit of given pairs."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.core.errors import OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import note, recording
from wherefrom.core.types import Flags
from wherefrom.formats.fasta import fasta_text
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.primer_pairs import read_pairs
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.batches import Workers, connected
from wherefrom.inputs.genomes import Paths, ReferenceGenome, load_reference, read_outside
from wherefrom.inputs.primer_batches import audit_in_batches, design_in_batches
from wherefrom.inputs.targets import TargetSource, place_targets, read_targets
from wherefrom.probes.design.layout import TargetLayout, distinct
from wherefrom.probes.primers.audit import VERDICTS, audit_tables
from wherefrom.probes.primers.batch import whole_loci
from wherefrom.probes.primers.rules import LONGEST, MARGINS, PrimerRules
from wherefrom.probes.primers.tables import locus_table, order_sheet, pair_table
from wherefrom.probes.primers.thermodynamics import Reaction
from wherefrom.report.page import Page
from wherefrom.report.result import Result


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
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
        designed, narrow = summary["loci_designed"], summary["loci_by_margin"]["narrow"]
        text = f"{designed:,} of {counted(summary['loci'], 'locus', 'loci')} {'has' if designed == 1 else 'have'} a "
        text += (
            f"specific primer pair: {counted(summary['pairs'], 'pair')} in all."
            if designed
            else "specific primer pair."
        )
        if narrow:
            text += f" For {counted(narrow, 'locus', 'loci')} the margin over paralogs is narrow."
        if summary["reasons"]:
            text += f" Where there is none, the commonest reason is: {next(iter(summary['reasons']))}."
        return text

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
    options = {name: value for name, value in locals().items() if name not in ("work", "scheduler")}
    with recording("primers", options) as run, connected(scheduler, work, threads) as workers:
        reaction = Reaction(*map(float, (monovalent, magnesium, dntp, primer_nm)))
        rules = PrimerRules(reaction, float(tm), tuple(as_list(amplicon)), pairs)
        if batch is not None and batch < 1:
            raise OptionError("A batch must hold at least one base.")
        if audit is None and targets is None:
            raise OptionError("Give the targets and then the genome, or the genome and pairs to --audit.")
        if audit is not None and as_list(locus):
            raise OptionError("--locus picks targets to design for. In an audit, give the pairs a column named locus.")
        own = None if audit is None else read_pairs(audit)
        given, added = None if targets is None else read_targets(targets), read_outside(outside)
        reference = load_reference(
            genome, list(dict.fromkeys([*(given.outside if given else ()), *added])), workers.folder
        )
        layout = place_targets(given, reference, added) if given else None
        wanted = _wanted(layout, as_list(locus)) if layout else None
        reference.store()
        if own is None and layout and wanted is not None:
            tables, summary = _design(layout, wanted, rules, batch, reference, workers)
        else:
            tables, summary = _audit(own, layout, rules, reference, workers)
        summary |= {"genome_bases": reference.genome.size, "tm": tm, "amplicon": list(amplicon), **asdict(reaction)}
        return PrimersResult(run=run, summary=summary, **tables)


def _wanted(layout: TargetLayout, names: list[str]) -> Flags:
    known = layout.loci["locus"]
    if unknown := sorted(set(names) - set(known.iloc[layout.regions["locus"]])):
        raise OptionError(f"No target in the genome is named {listing(unknown)}. The first are {listing(known)}.")
    return np.asarray(known.isin(names) | (not names))


def _design(
    layout: TargetLayout,
    wanted: Flags,
    rules: PrimerRules,
    batch: int | None,
    reference: ReferenceGenome,
    workers: Workers,
) -> tuple[dict[str, Any], dict[str, Any]]:
    targets, numbers = whole_loci(layout, wanted)
    outcome = design_in_batches(targets, rules, batch, reference, workers)
    outcome["pairs"]["locus"] = numbers[outcome["pairs"]["locus"]]
    pairs = pair_table(reference.genome, layout, outcome["pairs"], rules.reaction)
    loci = locus_table(reference.genome, layout, numbers, outcome, pairs)[wanted].reset_index(drop=True)
    return {"primers": pairs, "loci": loci, "order": order_sheet(pairs)}, {
        "loci": len(loci),
        "loci_designed": int((loci["pairs"] > 0).sum()),
        "loci_by_margin": {margin: int((loci["margin"] == margin).sum()) for margin in MARGINS},
        "reasons": loci.loc[loci["pairs"] == 0, "reason"].value_counts().to_dict(),
        "pairs": len(pairs),
    }


def _audit(
    pairs: pd.DataFrame, layout: TargetLayout | None, rules: PrimerRules, reference: ReferenceGenome, workers: Workers
) -> tuple[dict[str, Any], dict[str, Any]]:
    pairs = pairs.assign(pair=distinct(pairs["pair"]))
    if (long := pairs[["forward", "reverse"]].map(len).max(axis=1) > LONGEST).any():
        note(
            f"Only the last {LONGEST} bases of the longer primers of {listing(pairs['pair'][long])} were searched for."
        )
    audit, products = audit_tables(reference.genome, layout, pairs, audit_in_batches(pairs, reference, workers), rules)
    verdicts = {verdict: int((audit["verdict"] == verdict).sum()) for verdict in VERDICTS}
    return {"audit": audit, "products": products}, {"pairs": len(audit), "verdicts": verdicts}
