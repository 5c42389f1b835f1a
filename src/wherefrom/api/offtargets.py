"""`offtargets`: every place in a genome where given probes could bind."""

import pandas as pd

from wherefrom.api.models import load_model
from wherefrom.core.errors import OptionError, counted, listing
from wherefrom.core.findings import find_outputs
from wherefrom.core.run import command, note
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.oligos import ProbeSource, read_probe_list
from wherefrom.inputs.genomes import Paths, load_reference, read_outside
from wherefrom.probes.design.audit import CATEGORIES, audit, searchable
from wherefrom.probes.design.rules import ProbeRules
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.targets import distinct
from wherefrom.report.page import Page
from wherefrom.report.result import Result

_MOST_SITES = 2_000_000_000


class OfftargetsResult(Result):
    """`sites` lists each probe's sites within two edits from the strongest down, and `distant_sites` those beyond.

    `probes` has a verdict for each probe, from both. `probesets` counts the verdicts in each probeset, if the probes
    came in a table that names them.
    """

    sites: pd.DataFrame
    distant_sites: pd.DataFrame
    probes: pd.DataFrame
    probesets: pd.DataFrame | None = None

    @property
    def answer(self) -> str:
        summary = self.summary
        counts = [f"{count:,} {name}" for name, count in summary["categories"].items() if count]
        verdicts = listing(counts, limit=6).replace("no perfect", "with no perfect")
        found = ("at least " if summary["incomplete_probes"] else "") + counted(summary["sites"], "site")
        probes = counted(summary["probes"], "probe")
        return f"Found {found} within two edits of {probes}, and {summary['distant_sites']:,} more distant: {verdicts}."

    def page(self) -> Page:
        from wherefrom.report.offtargets import offtargets_page

        return offtargets_page(self.tables(), self.summary)


@command
def offtargets(
    probes: ProbeSource | Result,
    genome: PathLike,
    *,
    model: PathLike | HybridisationModel | None = None,
    max_ratio: float = 0.5,
    max_sites: int | None = None,
    outside: Paths = (),
    work: PathLike | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> OfftargetsResult:
    """Find and score every site of each probe, on both strands of a genome, as `design` does.

    A site has up to four mismatches, a one-base gap with up to one mismatch, or 20 matching bases in a row.

    Args:
        probes: A FASTA file, a table with a sequence column, the result or folder of `design`, or a list or dict of
            sequences.
        genome: A FASTA file.
        model: A model, its file, or the result or folder of `train`. By default, the shipped one.
        max_ratio: As for `design`.
        max_sites: The most sites within two edits to list for a probe, its perfect ones first, and the most beyond.
            By default, repetitive probes share three million rows.
        outside: FASTA files of more sequences to search.
        work: A folder that keeps the packed genome between runs.
        seed: No effect: nothing here is random.
        threads: By default, all cores.

    Returns:
        A verdict on each probe, and its sites.

    Example:
        >>> import tempfile, wherefrom
        >>> from pathlib import Path
        >>> from wherefrom.simulate.repeats import simulate_repeats
        >>> folder = tempfile.TemporaryDirectory()
        >>> repeats = simulate_repeats(families=1, copies=4)
        >>> genome = repeats.write(Path(folder.name))["genome.fa"]
        >>> result = wherefrom.offtargets({"ltr": repeats.prototypes["SimERV1"][:25]}, genome)
        >>> bool(result.probes["perfect_sites"][0] >= 2)  # both LTRs of the intact copy
        True
        >>> folder.cleanup()
    """
    rules = ProbeRules(load_model(model), max_ratio=max_ratio)
    if max_sites is not None and max_sites > _MOST_SITES:
        raise OptionError(f"The most sites to list for a probe must be 1 to {_MOST_SITES:,}.")
    table = read_probe_list(made.table("probes") if (made := find_outputs(probes)) else probes)
    if (again := table["probe"].duplicated()).any():
        note(f"Probes that share a name were numbered: {listing(table['probe'][again].unique())}.")
        table = table.assign(probe=distinct(table["probe"]))
    sequences = searchable(table)
    reference = load_reference(genome, read_outside(outside), work)
    reference.store()
    tables = audit(reference.genome, table, sequences, rules, max_sites)
    table = tables["probes"]
    if len(cut := table["probe"][~table["complete"].fillna(True)]):
        note(f"Not all sites of {counted(len(cut), 'probe')} are listed: {listing(cut)}. See --max-sites.")
    summary = {
        **{name: len(tables[name]) for name in ("probes", "sites", "distant_sites")},
        "categories": {name: int((table["category"] == name).sum()) for name in CATEGORIES},
        "incomplete_probes": len(cut),
        "genome_bases": reference.genome.size,
        "threshold": rules.model.threshold,
        "max_ratio": max_ratio,
        "model": rules.model.description,
    }
    return OfftargetsResult(summary=summary, **tables)
