"""`design`: probesets that tell the copies of a repeat apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import astuple, dataclass
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.api.models import load_model
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.progress import Advance
from wherefrom.core.run import note, recording
from wherefrom.core.sequences import pack
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.probe_files import write_probe_bed, write_probe_fasta
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.batches import Workers, connected, run_batches
from wherefrom.inputs.genomes import Paths, ReferenceGenome, load_reference, read_outside
from wherefrom.inputs.order_sheet import Bench, bench_files, read_controls
from wherefrom.inputs.targets import TargetSource, place_targets, read_targets
from wherefrom.inputs.work_folder import Arrays, digest, kept
from wherefrom.probes.design.batch import Batch, design_batch
from wherefrom.probes.design.bench import control_candidates, order_sheet
from wherefrom.probes.design.layout import TargetLayout
from wherefrom.probes.design.outcomes import Outcomes, joined
from wherefrom.probes.design.rules import ProbeRules
from wherefrom.probes.design.tables import MARGINS, DesignTables, tabulate
from wherefrom.probes.design.targets import LocusIndex
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.search.genome import Genome
from wherefrom.probes.search.hits import find_hits
from wherefrom.report.page import Page
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# Each batch reads the whole genome, so a larger genome wants larger batches; memory sets the upper limit.
_GENOME_BASES_PER_TILE, _SMALLEST_BATCH, _LARGEST_BATCH = 150, 2_500_000, 16_000_000
# The last release to change which probes a batch gives. Batches saved since then are still good.
_PROBES_AS_OF = "0.3.0"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class DesignResult(Result):
    """`regions` has a row for each sub-region and orientation, and `maps` the state of the candidates along each."""

    probes: pd.DataFrame
    probesets: pd.DataFrame
    regions: pd.DataFrame
    loci: pd.DataFrame
    families: pd.DataFrame
    maps: NDArray[np.int8]
    bench: Bench
    shown: Sequence[str] = ()

    @property
    def answer(self) -> str:
        summary = self.summary
        loci, designed, narrow = summary["loci"], summary["loci_designed"], summary["loci_by_margin"]["narrow"]
        text = f"{designed:,} of {counted(loci, 'locus', 'loci')} ({designed / loci:.1%})"
        text += f" {'has' if designed == 1 else 'have'} a probeset"
        text += f": {counted(summary['probesets'], 'probeset')} of {summary['probes']:,} probes." if designed else "."
        if narrow:
            text += f" For {counted(narrow, 'locus', 'loci')} the margin over paralogs is narrow."
        if summary["reasons"]:
            text += f" Where there is none, the commonest reason is: {next(iter(summary['reasons']))}."
        return text

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | self.bench.tables

    def files(self) -> dict[str, Callable[[Path], object]]:
        return {
            "probes.fa": partial(write_probe_fasta, self.probes),
            "probes.bed": partial(write_probe_bed, self.probes),
            **self.bench.files,
        }

    def plot_locus(self, locus: str) -> Figure:
        """A map of any locus: where its usable candidates lie on each strand, and the probes that were chosen."""
        from wherefrom.report.design import locus_plot

        if not (self.regions["locus"] == locus).any():
            raise OptionError(f"The design has no locus named {locus!r} in the genome.")
        return locus_plot(self._design(), locus).figure()

    def page(self) -> Page:
        from wherefrom.report.design import design_page

        return design_page(self._design(), self.summary, self.shown)

    def _design(self) -> DesignTables:
        return DesignTables(self.probes, self.probesets, self.regions, self.loci, self.families, self.maps)


def design(
    targets: TargetSource,
    genome: PathLike,
    *,
    model: PathLike | HybridisationModel | None = None,
    length: int = 25,
    step: int = 1,
    strand: str = "both",
    max_ratio: float = 0.5,
    outside: Paths = (),
    controls: TableSource | None = None,
    show: str | Sequence[str] = (),
    batch: int | None = None,
    work: PathLike | None = None,
    scheduler: Any = None,
    seed: int = 0,
    threads: int | None = None,
) -> DesignResult:
    """Design a probeset for each sub-region and strand of each target locus.

    Args:
        targets: The result or folder of `loci`; a BED, GTF or GFF3 file; a table with chrom, start and end; or a FASTA
            file of sequences to find in `genome`.
        genome: A FASTA file.
        model: A model, its file, or the result or folder of `train`. By default, the shipped one.
        length: Bases in a probe, from 18 to 32.
        step: Bases between candidates.
        strand: "sense" probes read as the locus does, and bind antisense targets. Or "antisense", or "both".
        max_ratio: An off-target cross-reacts if the model calls it stable, if it has 20 matching bases in a row, or if
            its affinity is above this share of the probe's own. With 1, only stability counts.
        outside: FASTA files of sequences, such as viruses, to add as both targets and off-targets.
        controls: Control probes to add to the array.
        show: Loci for the report to draw.
        batch: Candidate positions in a batch. By default it follows the genome's size.
        work: A folder that keeps the packed genome and each finished batch. A run that was stopped resumes there.
        scheduler: A Dask `Client`, or its address.
        seed: Fixes the antigenomic controls and the layout. It has no effect on the designed probes.
        threads: By default, all cores.

    Returns:
        The probes and probesets, what came of each locus, and the order sheet.

    Example:
        >>> import tempfile, wherefrom
        >>> from pathlib import Path
        >>> from wherefrom.simulate.repeats import simulate_repeats
        >>> folder = tempfile.TemporaryDirectory()
        >>> repeats = simulate_repeats(families=1, copies=4)
        >>> genome = repeats.write(Path(folder.name))["genome.fa"]
        >>> result = wherefrom.design(repeats.truth[["chrom", "start", "end", "strand"]], genome)
        >>> bool(result.probesets["probes"].between(3, 6).all())
        True
        >>> folder.cleanup()
    """
    options = {name: value for name, value in locals().items() if name not in ("work", "scheduler")}
    with recording("design", options) as run, ExitStack() as stack:
        rules = ProbeRules(load_model(model), length, step, strand, max_ratio)
        if batch is not None and batch < 1:
            raise OptionError("A batch must hold at least one tile.")
        given, added, own_controls = read_targets(targets), read_outside(outside), read_controls(controls)
        workers = stack.enter_context(connected(scheduler, work, threads))
        reference = load_reference(genome, list(dict.fromkeys([*given.outside, *added])), workers.folder)
        layout = place_targets(given, reference, added)
        shown = as_list(show)
        _check_loci(layout, strand, shown)
        reference.store()
        outcomes = _run(_batches(layout, reference, step, batch), rules, layout.index, reference, workers)
        tables, order = tabulate(outcomes, layout, reference.genome, length), None
        if len(tables.probes):
            order = order_sheet(tables.probes, _antigenomic(reference, length, seed), own_controls, seed)
        summary = _summary(tables, rules, reference) | {"genome": str(Path(genome).absolute())}
        return DesignResult(run=run, summary=summary, bench=bench_files(order), shown=shown, **vars(tables))


def _check_loci(layout: TargetLayout, strand: str, shown: list[str]) -> None:
    loci = layout.loci.iloc[layout.regions["locus"].unique()]
    if unknown := sorted(set(shown) - set(loci["locus"] if shown else ())):
        raise OptionError(
            f"There is no locus named {listing(unknown)} to show. The first are {listing(loci['locus'])}."
        )
    if len(unstranded := loci.loc[loci["strand"] == ".", "locus"]):
        named = f"{counted(len(unstranded), 'target')} without a strand ({listing(unstranded, 3)})"
        if strand != "both":
            raise InputError(f"There is no {strand} strand for {named}. Give their strands, or design both.")
        note(f"For {named}, sense means the plus strand.")


def _batches(layout: TargetLayout, reference: ReferenceGenome, step: int, tiles: int | None) -> list[Batch]:
    tiles = tiles or min(max(reference.genome.size // _GENOME_BASES_PER_TILE, _SMALLEST_BATCH), _LARGEST_BATCH)
    parts = layout.targets.split(tiles * step)
    return [Batch(layout.targets[part], part.start) for part in parts]


def _run(
    batches: list[Batch], rules: ProbeRules, loci: LocusIndex, reference: ReferenceGenome, workers: Workers
) -> Outcomes:
    settings = list(vars(rules).values())[1:]
    common = digest(_PROBES_AS_OF, reference.key, rules.model.fingerprint, *settings, *astuple(loci))
    keyed = {digest(common, *astuple(batch.targets), batch.first_region): batch for batch in batches}
    done = run_batches(partial(_run_batch, rules, loci), keyed, reference, workers, "Designing probesets")
    return joined([Outcomes(*(arrays[field] for field in Outcomes._fields)) for arrays in done])


def _run_batch(rules: ProbeRules, loci: LocusIndex, genome: Genome, batch: Batch, advance: Advance) -> Arrays:
    return design_batch(genome, batch, rules, loci, advance)._asdict()


def _antigenomic(reference: ReferenceGenome, length: int, seed: int) -> list[str]:
    """The random probes with no site within two edits. They serve every design on this genome."""
    words = pack(candidates := control_candidates(length, seed), length)
    name = f"controls-{digest(reference.key, length, words)}"
    sites = kept(reference.folder, name, lambda: find_hits(reference.genome, words, length, limit=1).counts())
    return list(compress(candidates, sites == 0))


def _summary(tables: DesignTables, rules: ProbeRules, reference: ReferenceGenome) -> dict[str, Any]:
    loci = tables.loci
    return {
        "loci": len(loci),
        "loci_designed": int((loci["probesets"] > 0).sum()),
        "loci_by_margin": {margin: int((loci["margin"] == margin).sum()) for margin in MARGINS},
        "loci_by_orientation": {
            orientation: int(own.nunique()) for orientation, own in tables.probesets.groupby("orientation")["locus"]
        },
        "reasons": loci.loc[loci["probesets"] == 0, "reason"].value_counts().to_dict(),
        "probesets": len(tables.probesets),
        "narrow_probesets": int((tables.probesets["margin"] == "narrow").sum()),
        "probes": len(tables.probes),
        "specific_probes": int(tables.probesets["specific_probes"].sum()),
        "genome_bases": reference.genome.size,
        "most_sites": rules.most_sites(reference.genome.size),
        "threshold": rules.model.threshold,
        "chemistry": rules.model.chemistry,
        "model": rules.model.description,
        **{name: getattr(rules, name) for name in ("length", "step", "strand", "max_ratio")},
    }
