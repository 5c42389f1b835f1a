"""`summarize`: from Affymetrix CEL files to an expression table, with a verdict on each array."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from wherefrom.arrays.controls import CONTROL_PERCENTILE, AboveBackground, control_background, gc_background
from wherefrom.arrays.li_wong import LiWong
from wherefrom.arrays.mas5 import PRESENT_BELOW, TARGET, Mas5, detection_calls
from wherefrom.arrays.matching import check_layout, where_to_find
from wherefrom.arrays.quality import FEWEST_ARRAYS, ArrayQuality, Survey
from wherefrom.arrays.rma import Rma
from wherefrom.core.chips import CelHeader, Layout
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.run import command, note
from wherefrom.core.threads import thread_map
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix.binary import naming
from wherefrom.formats.affymetrix.cel_sources import CelSource, cel_sources, common_header
from wherefrom.formats.affymetrix.layouts import read_layout
from wherefrom.formats.files import PathLike
from wherefrom.formats.tables.table import MAX_VALUES
from wherefrom.report.page import Page
from wherefrom.report.result import Result

MAX_ARRAYS, MAX_SIGNALS = 10_000, 500_000_000
METHODS = {
    "rma": "RMA",
    "rma-controls": "RMA on a control-probe background",
    "rma-gc": "RMA on a GC-matched background",
    "li-wong": "Li-Wong",
    "mas5": "MAS5",
}


class SummarizeResult(Result):
    """Tables of probesets × arrays, and `qc` with a row for each array. What was not computed is None."""

    expression: pd.DataFrame
    probesets: pd.DataFrame
    detection: pd.DataFrame | None
    detection_p: pd.DataFrame | None
    nuse: pd.DataFrame | None
    rle: pd.DataFrame | None
    qc: pd.DataFrame | None
    quality: ArrayQuality | None

    @property
    def answer(self) -> str:
        facts = self.summary
        chip = f"{facts['chip_type']} array".strip()
        done = (
            f"Summarised {counted(facts['arrays'], chip)} into {counted(facts['probesets'], 'probeset')} with "
            f"{METHODS[facts['method']]}, on the {facts['scale']} scale."
        )
        if self.qc is None:
            return f"{done} Quality was not assessed."
        findings = [
            f"{lead} {listing(facts[verdict])}."
            for verdict, lead in (("distrust", "Distrust"), ("check", "Take a closer look at"))
            if facts[verdict]
        ]
        if (self.qc["verdict"] == "unjudged").any():
            findings.append(f"It takes {FEWEST_ARRAYS} different arrays to tell a poor one from the rest.")
        return " ".join([done, *(findings or ["No array stands out as poor."])])

    def page(self) -> Page:
        from wherefrom.report.summarize import summarize_page

        return summarize_page(self.summary, self.run.options, self.quality)


@command
def summarize(
    cels: PathLike | Iterable[PathLike],
    *,
    layout: PathLike | Iterable[PathLike] | None = None,
    method: Literal["rma", "rma-controls", "rma-gc", "li-wong", "mas5"] = "rma",
    controls: str | Sequence[str] = (),
    percentile: float = CONTROL_PERCENTILE,
    target: float = TARGET,
    qc: bool = True,
    trust_layout: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> SummarizeResult:
    """Turn Affymetrix CEL files into one expression value for each probeset and array.

    Args:
        cels: CEL files, folders of them, or tar or zip archives.
        layout: A CDF or a cdf package; or a PGF, its CLF and BGP unless they lie beside it, and an MPS for whole genes.
        method: `rma`, `rma-controls` or `rma-gc` (log2), `li-wong` or `mas5` (linear).
        controls: For `rma-controls`, the probesets that give the background, by name or wildcard.
            By default, the tryptophan controls.
        percentile: For `rma-controls`, the percentile of those probes to subtract.
        target: For `mas5`, the trimmed mean that each array is scaled to.
        qc: Whether to assess the arrays' quality.
        trust_layout: Accept a layout of the right size whatever chip it names.
        seed: No effect: nothing here is random.
        threads: By default, all cores.

    Returns:
        The expression table and a verdict on each array. With `mas5`, or on a chip with antigenomic probes such as
        `design` makes, also whether each probeset is detected.

    Example:
        >>> import tempfile, wherefrom
        >>> from pathlib import Path
        >>> from wherefrom.simulate.arrays import simulate_arrays, simulate_expression
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     scans, layout = simulate_arrays(simulate_expression(200, 4)).write(Path(folder))
        ...     result = wherefrom.summarize(scans, layout=layout)
        >>> result.qc["verdict"].size
        4
    """
    if method != "rma-controls" and (as_list(controls) or percentile != CONTROL_PERCENTILE):
        raise OptionError("Control probesets and their percentile apply only to the method rma-controls.")
    if method != "mas5" and target != TARGET:
        raise OptionError("A scaling target applies only to the method mas5.")
    with cel_sources(as_list(cels)) as sources:
        if len(sources) > MAX_ARRAYS:
            raise InputError(f"There are {len(sources):,} CEL files; the limit is {MAX_ARRAYS:,} in one run.")
        header, names = common_header(sources), [source.sample for source in sources]
        chip = _matching_layout(as_list(layout), header, sources[0], trust_layout)
        _check_table_size(len(chip.probesets), len(names))
        chosen = _summariser(method, chip, names, as_list(controls), percentile, target)
        chip = chosen.layout
        detector: Mas5 | AboveBackground | None = chosen if isinstance(chosen, Mas5) else None
        if not detector and chip.antigenomic is not None and chip.gc is not None:
            detector = AboveBackground(chip, len(names))
        standard = survey = None
        if qc:
            standard = chosen if method == "rma" and isinstance(chosen, Rma) else Rma(chip, len(names))
            survey = Survey(standard, names)

        def read(array: int) -> None:
            cells = sources[array].intensities(header)
            with naming(sources[array].label):
                if np.ptp(cells.take(chip.pm)) == 0:
                    raise InputError("all its probes have the same intensity")
                for taker in dict.fromkeys([chosen, detector, standard, survey]):
                    if taker:
                        taker.add(array, cells)

        def table(values: Floats) -> pd.DataFrame:
            return pd.DataFrame(values, index=probesets.index, columns=names, copy=False)

        thread_map(read, range(len(names)), label="Reading arrays")
        probesets = pd.DataFrame({"probes": chip.sizes}, index=pd.Index(chip.probesets, name="probeset"))
        expression, quality = chosen.expression(), survey.assess() if survey else None
        summary: dict[str, Any] = {
            "method": method,
            "scale": "log2" if isinstance(chosen, Rma) else "linear",
            "chip_type": header.chip_type,
            "arrays": len(names),
            "probesets": len(probesets),
            "detection": "mismatch probes" if method == "mas5" else "background probes" if detector else None,
        }
        if quality:
            if isinstance(chosen, Mas5):
                quality.qc["scale_factor"] = chosen.scale_factors
            if detector:
                quality.qc["present"] = (detector.p_values < PRESENT_BELOW).mean(axis=0)
            summary |= {kind: list(quality.qc.index[quality.qc["verdict"] == kind]) for kind in ("distrust", "check")}
        return SummarizeResult(
            summary=summary,
            expression=table(expression),
            probesets=probesets,
            detection=detection_calls(table(detector.p_values)) if detector else None,
            detection_p=table(detector.p_values) if detector else None,
            nuse=table(quality.fit.nuse) if quality and quality.fit else None,
            rle=table(quality.fit.rle) if quality and quality.fit else None,
            qc=quality.qc if quality else None,
            quality=quality,
        )


def _summariser(
    method: str, layout: Layout, names: list[str], controls: Sequence[str], percentile: float, target: float
) -> Rma | LiWong | Mas5:
    """Each is given the arrays with `add`, from any thread, and then asked for their `expression`."""
    if method == "mas5":
        return Mas5(layout, len(names), target)
    if method == "li-wong":
        return LiWong(layout, names)
    if method == "rma-controls":
        return Rma(layout, len(names), control_background(layout, controls, percentile))
    return Rma(layout, len(names), gc_background(layout) if method == "rma-gc" else None)


def _check_table_size(probesets: int, arrays: int) -> None:
    size = f"{probesets:,} probesets on {arrays:,} arrays make more than"
    advice = "Use fewer arrays or, on an exon chip, add the MPS file to summarise whole genes."
    if probesets * arrays > MAX_SIGNALS:
        raise InputError(f"{size} the limit of {MAX_SIGNALS:,} values. {advice}")
    if (probesets + 1) * arrays + probesets > MAX_VALUES:  # with the header and the ids
        note(f"{size} the {MAX_VALUES:,} values that wherefrom's other commands can read. {advice}")


def _matching_layout(paths: list[PathLike], header: CelHeader, first: CelSource, trusted: bool) -> Layout:
    advice = where_to_find(header.chip_type)
    if not paths:
        raise InputError(f"These are scans of {header}. Give the chip's layout with --layout. {advice}")
    if missing := [path for path in paths if not os.path.lexists(path)]:
        raise InputError(f"The layout {listing(missing)} does not exist. {advice}")
    layout = read_layout(paths)
    check_layout(layout, header, first.label, lambda: first.intensities(header), trusted)
    return layout
