"""`summarize`: from Affymetrix CEL files to an expression table, with a verdict on each array."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wherefrom.arrays import matching
from wherefrom.arrays.background import CONTROL_PERCENTILE
from wherefrom.arrays.controls import SERIES
from wherefrom.arrays.detection import AboveBackground
from wherefrom.arrays.mas5 import CALLS, PRESENT_BELOW, TARGET, detection_calls
from wherefrom.arrays.quality import ArrayQuality, Scan, Survey
from wherefrom.arrays.summaries import METHODS, RmaSummariser, Summariser, summariser
from wherefrom.arrays.verdicts import FEWEST_ARRAYS, judge, series_on_chip, spiked_series
from wherefrom.core.chips import Layout
from wherefrom.core.errors import InputError, OptionError, counted, listing
from wherefrom.core.options import as_list
from wherefrom.core.progress import progress
from wherefrom.core.run import note, recording
from wherefrom.core.threads import thread_imap
from wherefrom.core.types import Floats
from wherefrom.formats.affymetrix.binary import naming
from wherefrom.formats.affymetrix.cel import CelHeader
from wherefrom.formats.affymetrix.cel_sources import CelSource, cel_sources, common_header
from wherefrom.formats.affymetrix.layouts import read_layout
from wherefrom.formats.files import PathLike
from wherefrom.formats.tables.table import MAX_VALUES
from wherefrom.report.page import Page
from wherefrom.report.result import Result

MAX_ARRAYS, MAX_SIGNALS = 10_000, 500_000_000


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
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

        return summarize_page(self.summary, self.run.options, self.qc, self.quality)


def summarize(
    cels: PathLike | Iterable[PathLike],
    *,
    layout: PathLike | Iterable[PathLike] | None = None,
    method: str = "rma",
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
        layout: A CDF; or a PGF, with its CLF and BGP unless they lie beside it, and an MPS for whole genes.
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
    cels, layout = as_list(cels), as_list(layout)
    with recording("summarize", locals()) as run, cel_sources(cels) as sources:
        method, controls = method.lower(), as_list(controls)
        _check_options(method, controls, percentile, target)
        if len(sources) > MAX_ARRAYS:
            raise InputError(f"There are {len(sources):,} CEL files; the limit is {MAX_ARRAYS:,} in one run.")
        header, names = common_header(sources), [source.sample for source in sources]
        chip = _matching_layout(layout, header, sources[0], trust_layout)
        _check_table_size(len(chip.probesets), len(names))
        chosen = summariser(method, chip, names, controls=controls, percentile=percentile, target=target)
        has_background = method != "mas5" and chip.antigenomic is not None and chip.gc is not None
        detector = AboveBackground(chip, len(names)) if has_background else None
        quality = _read_arrays(sources, header, chosen, detector, qc)
        result = chosen.finish()

        index = pd.Index(chosen.layout.probesets, name="probeset")

        def table(values: Floats) -> pd.DataFrame:
            return pd.DataFrame(values, index=index, columns=names, copy=False)

        summary: dict[str, Any] = {
            "method": method,
            "scale": result.scale,
            "chip_type": header.chip_type,
            "arrays": len(names),
            "probesets": len(index),
            "detection": "background probes" if detector else "mismatch probes" if method == "mas5" else None,
        }
        p_values, measures = detector.p_values if detector else result.detection_p, dict(result.measures)
        if p_values is not None:
            measures["present"] = (p_values < PRESENT_BELOW).mean(axis=0)
        verdicts = None
        if quality:
            verdicts = judge(quality).join(quality.measures).assign(**measures)
            summary |= {kind: verdicts.index[verdicts["verdict"] == kind].tolist() for kind in ("distrust", "check")}
            _note_unspiked(quality.measures)
        model = quality.model if quality else None
        return SummarizeResult(
            run=run,
            summary=summary,
            expression=table(result.expression),
            probesets=pd.DataFrame({"probes": chosen.layout.sizes}, index=index),
            detection=None if p_values is None else _calls(p_values, index, names),
            detection_p=None if p_values is None else table(p_values),
            nuse=table(model.nuse) if model else None,
            rle=table(model.rle) if model else None,
            qc=verdicts,
            quality=quality,
        )


def _check_options(method: str, controls: Sequence[str], percentile: float, target: float) -> None:
    if method not in METHODS:
        raise OptionError(f"There is no method {method!r}. The methods are {listing(METHODS)}.")
    if method != "rma-controls" and (controls or percentile != CONTROL_PERCENTILE):
        raise OptionError("Control probesets and their percentile apply only to the method rma-controls.")
    if method != "mas5" and target != TARGET:
        raise OptionError("A scaling target applies only to the method mas5.")
    if not 0 <= percentile <= 100:
        raise OptionError("The percentile must be between 0 and 100.")
    if not 0 < target < math.inf:
        raise OptionError("The scaling target must be a positive number.")


def _check_table_size(probesets: int, arrays: int) -> None:
    size = f"{probesets:,} probesets on {arrays:,} arrays make more than"
    advice = "Use fewer arrays or, on an exon chip, add the MPS file to summarise whole genes."
    if probesets * arrays > MAX_SIGNALS:
        raise InputError(f"{size} the limit of {MAX_SIGNALS:,} values. {advice}")
    if (probesets + 1) * arrays + probesets > MAX_VALUES:  # with the header and the ids
        note(f"{size} the {MAX_VALUES:,} values that wherefrom's other commands can read. {advice}")


def _matching_layout(paths: list[PathLike], header: CelHeader, first: CelSource, trusted: bool) -> Layout:
    advice = matching.where_to_find(header.chip_type)
    if not paths:
        raise InputError(f"These are scans of {header}. Give the chip's layout with --layout. {advice}")
    if missing := [path for path in paths if not os.path.lexists(path)]:
        raise InputError(f"The layout {listing(missing)} does not exist. {advice}")
    layout = read_layout(paths)
    matching.check_size(layout, header.chip_type, header.columns, header.rows, first.label)
    if not matching.names_agree(layout, header.chip_type):
        if trusted:
            note(f"{layout.file} was taken on trust as the layout of {header}.")
        else:
            matching.check_unnamed(layout, header.chip_type, first.intensities(header), first.label)
    return layout


def _read_arrays(
    sources: list[CelSource], header: CelHeader, chosen: Summariser, detector: AboveBackground | None, qc: bool
) -> ArrayQuality | None:
    """Pass each file once through the summary and, for quality, through standard RMA as well."""
    takers: list[Summariser | AboveBackground] = [chosen, detector] if detector else [chosen]
    survey = standard = None
    if qc:
        survey = Survey(chosen.layout)
        if isinstance(chosen, RmaSummariser) and chosen.is_standard:
            standard = chosen
        else:
            standard = RmaSummariser(chosen.layout, len(sources))
            takers.append(standard)

    def read(source: CelSource) -> tuple[list[Any], Scan | None]:
        cells = source.intensities(header)
        with naming(source.label):
            if np.ptp(cells.take(chosen.layout.pm)) == 0:
                raise InputError("all its probes have the same intensity")
            return [taker.prepare(cells) for taker in takers], survey.scan(cells) if survey else None

    scans = []
    with progress("Reading arrays", len(sources)) as advance:
        for array, (prepared, scan) in enumerate(thread_imap(read, sources)):
            for taker, part in zip(takers, prepared, strict=True):
                taker.add(array, part)
            scans += [scan] if scan else []
            advance(1)
    if survey is None or standard is None:
        return None
    return survey.assess([source.sample for source in sources], scans, standard.normalised)


def _calls(p_values: Floats, index: pd.Index, names: list[str]) -> pd.DataFrame:
    """Categories take a byte a call, where strings would take more than the signals do."""
    codes = detection_calls(p_values).T
    return pd.DataFrame(
        {name: pd.Categorical.from_codes(column, CALLS) for name, column in zip(names, codes, strict=True)}, index=index
    )


def _note_unspiked(measures: pd.DataFrame) -> None:
    spiked, on_chip = spiked_series(measures), series_on_chip(measures)
    if absent := [series for series in SERIES if series not in on_chip]:
        note(f"The layout names no {' or '.join(absent)} controls, so none were checked.")
    for series, genes in on_chip.items():
        if series not in spiked:
            note(
                f"The {series} controls ({', '.join(genes)}) do not rise on most arrays: they were not spiked, or "
                "failed throughout. No array was judged by them."
            )
