"""`design`: probesets that tell the copies of a repeat apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wherefrom.api.models import load_model
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import command, note
from wherefrom.core.tsv import write_tsv
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.oligos import write_probe_fasta
from wherefrom.formats.tables.table import TableSource
from wherefrom.inputs.batches import connected
from wherefrom.inputs.genomes import Paths
from wherefrom.inputs.order_sheet import antigenomic_probes, layout_files, read_controls
from wherefrom.inputs.targets import TargetSource, load_targets
from wherefrom.inputs.work_folder import digest
from wherefrom.probes.design.batch import design_batch
from wherefrom.probes.design.bench import order_sheet
from wherefrom.probes.design.rules import ProbeRules
from wherefrom.probes.design.tables import tabulate
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.targets import TargetLayout, coverage, coverage_remarks
from wherefrom.report.page import Page
from wherefrom.report.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# Each batch reads the whole genome, so a larger genome wants larger batches; memory sets the upper limit.
_GENOME_BASES_PER_TILE, _SMALLEST_BATCH, _LARGEST_BATCH = 150, 2_500_000, 16_000_000


class DesignResult(Result):
    """`regions` has a row for each sub-region and orientation, and `maps` the state of the candidates along each."""

    probes: pd.DataFrame
    probesets: pd.DataFrame
    regions: pd.DataFrame
    loci: pd.DataFrame
    families: pd.DataFrame
    order: pd.DataFrame | None = None  # with `controls`, if there are any probes
    controls: pd.DataFrame | None = None
    maps: NDArray[np.int8]
    shown: Sequence[str] = ()

    @property
    def answer(self) -> str:
        summary = self.summary
        loci, designed = summary["loci"], summary["loci_designed"]
        text = f"{designed:,} of {counted(loci, 'locus', 'loci')} ({designed / loci:.1%})"
        text += f" {'has' if designed == 1 else 'have'} a probeset"
        text += f": {counted(summary['probesets'], 'probeset')} of {summary['probes']:,} probes." if designed else "."
        return text + coverage_remarks(summary)

    def files(self) -> dict[str, Callable[[Path], object]]:
        bed = self.probes[["chrom", "start", "end", "probe"]].assign(score=0, strand=self.probes["strand"])
        fasta = partial(write_probe_fasta, self.probes)
        return {"probes.fa": fasta, "probes.bed": partial(write_tsv, bed, header=False), **layout_files(self.order)}

    def plot_locus(self, locus: str) -> Figure:
        """A map of any locus: where its usable candidates lie on each strand, and the probes that were chosen."""
        from wherefrom.plots.design import locus_map
        from wherefrom.plots.style import draw

        if not (self.regions["locus"] == locus).any():
            raise OptionError(f"The design has no locus named {locus!r} in the genome.")
        return draw(partial(locus_map, locus, self.regions, self.maps, self.probes))

    def page(self) -> Page:
        from wherefrom.report.design import design_page

        return design_page(self.tables(), self.maps, self.summary, self.shown)


@command
def design(
    targets: TargetSource,
    genome: PathLike,
    *,
    model: PathLike | HybridisationModel | None = None,
    length: int = 25,
    step: int = 1,
    strand: Literal["both", "sense", "antisense"] = "both",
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
    with connected(scheduler, work, threads) as workers:
        rules = ProbeRules(load_model(model), length, step, strand, max_ratio)
        own_controls, shown = read_controls(controls), as_list(show)
        reference, layout = load_targets(targets, genome, outside, workers.folder)
        _check_loci(layout, strand, shown)
        settings = {"length": length, "step": step, "strand": strand, "max_ratio": max_ratio}
        bases = reference.genome.size
        tiles = batch or min(max(bases // _GENOME_BASES_PER_TILE, _SMALLEST_BATCH), _LARGEST_BATCH)
        task = partial(design_batch, rules, layout.targets)
        job = digest(rules.model.fingerprint, settings, *astuple(layout.targets))
        outcomes = workers.run(task, job, layout.targets.split(tiles * step), reference, "Designing probesets")
        tables = tabulate(outcomes, layout, reference.genome, rules)
        if len(tables["probes"]):
            order = order_sheet(tables["probes"], antigenomic_probes(reference, length, seed), own_controls, seed)
            tables |= {"order": order, "controls": order[order["role"] != "design"].drop(columns="orientation")}
        probesets = tables["probesets"]
        summary = coverage(tables["loci"]) | {
            "loci_by_orientation": probesets.groupby("orientation")["locus"].nunique().to_dict(),
            "probesets": len(probesets),
            "narrow_probesets": int((probesets["margin"] == "narrow").sum()),
            "probes": len(tables["probes"]),
            "specific_probes": int(probesets["specific_probes"].sum()),
            "genome_bases": bases,
            "most_sites": rules.most_sites(bases),
            "threshold": rules.model.threshold,
            "chemistry": rules.model.chemistry,
            "model": rules.model.description,
            **settings,
            "genome": str(Path(genome).absolute()),
        }
        return DesignResult(summary=summary, maps=outcomes["maps"], shown=shown, **tables)


def _check_loci(layout: TargetLayout, strand: str, shown: list[str]) -> None:
    loci = layout.loci.iloc[np.unique(layout.targets.loci)]
    if unknown := sorted(set(shown) - set(loci["locus"])):
        raise OptionError(
            f"There is no locus named {listing(unknown)} to show. The first are {listing(loci['locus'])}."
        )
    if len(unstranded := loci.loc[loci["strand"] == ".", "locus"]):
        named = f"{counted(len(unstranded), 'target')} without a strand ({listing(unstranded, 3)})"
        if strand != "both":
            raise InputError(f"There is no {strand} strand for {named}. Give their strands, or design both.")
        note(f"For {named}, sense means the plus strand.")
