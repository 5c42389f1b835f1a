"""The report of `summarize`."""

import pandas as pd

from wherefrom.arrays.controls import CORRELATION
from wherefrom.arrays.quality import (
    BLEMISH_LIMITS,
    NUSE_LIMITS,
    PCA_PROBESETS,
    RLE_SPREAD_RATIO,
    ArrayQuality,
    series_on_chip,
    spiked_series,
    worst_first,
)
from wherefrom.arrays.rma import FLOOR
from wherefrom.core.errors import counted
from wherefrom.core.options import as_list
from wherefrom.core.version import VERSION
from wherefrom.report.page import Facts, Page, Table

MOST_CAUTIONS, MOST_IMAGES = 6, 24
_POLISH = "quantile normalisation and median polish of log2 perfect-match intensities"
_FLOOR = f"with a smooth floor of {FLOOR:g} times the background, before {_POLISH} (Becker et al. 2017)"
_KEY = {
    "nuse_median": f"Disagreement between probes. Near 1 is good; over {NUSE_LIMITS[0]:g} calls for a check.",
    "rle_iqr": f"Spread about the other arrays, in log2. Good is under {RLE_SPREAD_RATIO:g} times the usual one here.",
    "blemished": f"The share of probes under a bubble or a scratch. Under {BLEMISH_LIMITS[0]:g} is good.",
    "median": "Of raw log2 intensity. It depends on the scanner; good is close to the other arrays.",
    "mad": "The spread of raw log2 intensity. One far under the others' marks a failed array.",
    "present": "Probesets that are detected. It depends on the tissue; replicates should agree.",
}
_CAPTIONS = {
    "nuse": "Normalised unscaled standard error: how uncertain each probeset is on this array, relative to the "
    "others. The median should stay under the dashed line. Whiskers span 5% to 95% of probesets.",
    "rle": "Relative log expression: each probeset's distance from its median across arrays. Boxes should be "
    "centred on zero and of similar height.",
    "pca": f"Principal components of the most variable probesets (up to {PCA_PROBESETS:,}). Replicates should lie "
    "together; one among another group may be mislabelled.",
    "intensities": "A curve for each array, before any correction. Normalisation removes a shift, but not a different "
    "shape.",
    "mad-median": "Brightness against spread. A failed labelling lies at the lower left, a high background at the "
    "lower right.",
    "controls": "A line for each array, which should rise. Hybridisation controls test hybridisation, washing and "
    "staining; amplification (poly-A) controls test the preparation of the sample.",
    "residuals": "What the probe-level model does not explain. A sound chip is evenly pale; bubbles, scratches "
    "and uneven washing show as red or blue patches.",
    "images": "Raw intensity, averaged in small tiles. Patterns that every chip shares come from the layout.",
}
_METHODS = {
    "rma": f"RMA (Irizarry et al. 2003): convolution background correction, {_POLISH}",
    "rma-controls": "RMA with a control-probe background: percentile {percentile:g} of each array's {controls} "
    f"probes was subtracted, {_FLOOR}",
    "rma-gc": "RMA with a GC-matched background: the median of the antigenomic probes with the same GC count was "
    f"subtracted from each probe, {_FLOOR}",
    "li-wong": "the model-based expression index of Li and Wong (2001), from perfect-match intensities after "
    "invariant-set normalisation, with outlying values, arrays and probes excluded from each fit",
    "mas5": "the MAS5 algorithm (Hubbell et al. 2002), scaled to a 2%-trimmed mean of {target:g}. Detection was called "
    "by a signed-rank test (τ = 0.015; present at p < 0.04, marginal at p < 0.06)",
}
_DETECTION = (
    "For detection, each probe was ranked among the antigenomic probes of its GC count, and a probeset's normal "
    f"scores were joined by Stouffer's method with a correlation of {CORRELATION:g} (present at p < 0.04, "
    "marginal at p < 0.06)."
)


def summarize_page(summary: Facts, options: Facts, quality: ArrayQuality | None) -> Page:
    controls = ", ".join(as_list(options["controls"])) or "tryptophan"
    how = _METHODS[summary["method"]].format(**{**options, "controls": controls})
    arrays = counted(summary["arrays"], f"{summary['chip_type']} array".strip())
    page = Page("Array summary and quality")
    page.describe(f"Expression was summarised from {arrays} with wherefrom {VERSION}, using {how}.")
    page.describe(_DETECTION, when=summary["detection"] == "background probes")
    if quality is None:
        text = "The values are in expression.tsv. Run again without --no-qc to learn whether any array is poor."
        page.section("Expression", text)
    else:
        _verdicts(page, quality.qc)
        _figures(page, quality)
    return page


def _verdicts(page: Page, qc: pd.DataFrame) -> None:
    worst = qc.iloc[worst_first(qc)]
    for name, array in worst[worst["reasons"] != ""].iterrows():
        page.cautions.append(f"{array['verdict'].capitalize()} {name}: {array['reasons']}.")
    if (more := len(page.cautions) - MOST_CAUTIONS + 1) > 1:
        page.cautions[-more:] = [f"The table gives the reasons for {more:,} more."]
    shown = worst.filter(["verdict", "nuse_median", "rle_iqr", "blemished", "median", "mad", "present", "reasons"])
    page.section(
        "Verdicts",
        "Each array is judged against the others, so a fault that all share does not show. None was left out of "
        "expression.tsv. Leave out those marked distrust and summarise again, because a poor array also disturbs the "
        "normalisation of the rest. One marked check may only be a different kind of sample, and so may one that is "
        "distrusted for its NUSE if it has no replicate here.",
        Table(shown, "qc.tsv", key=_KEY),
    )
    if (qc["verdict"] == "unjudged").any():
        page.describe("The arrays were too few to be judged against each other.")
        return
    spiked = spiked_series(qc)
    controls = f", as well as by the spiked {' and '.join(spiked)} controls" if spiked else ""
    page.describe(
        "Quality was assessed by NUSE and RLE from a robust probe-level model, by its residuals across each chip, "
        f"and by the median and MAD of raw intensities{controls}."
    )


def _figures(page: Page, quality: ArrayQuality) -> None:
    from wherefrom.plots import summarize as plots  # a report with no figure need not load matplotlib

    qc, fit, chosen = quality.qc, quality.fit, worst_first(quality.qc)[:MOST_IMAGES]
    if fit is not None:
        page.section("Agreement between arrays")
        page.plot("nuse", _CAPTIONS["nuse"], plots.boxes, qc, fit.nuse_boxes, "NUSE", 1, NUSE_LIMITS[0])
        page.plot("rle", _CAPTIONS["rle"], plots.boxes, qc, fit.rle_boxes, "RLE (log2)", 0)
        labels = {"pc1": f"PC1 ({fit.explained[0]:.0%})", "pc2": f"PC2 ({fit.explained[1]:.0%})"}
        page.plot("pca", _CAPTIONS["pca"], plots.scatter, qc, labels)
    page.section("Raw intensities")
    page.plot("intensities", _CAPTIONS["intensities"], plots.densities, qc, quality.densities)
    labels = {"median": "Median raw intensity (log2)", "mad": "MAD of raw intensity (log2)"}
    page.plot("mad-median", _CAPTIONS["mad-median"], plots.scatter, qc, labels)
    if series := series_on_chip(qc):
        page.plot("controls", _CAPTIONS["controls"], plots.controls, qc, series)
    page.section("Chip images")
    which, worst = f"The worst {len(chosen)} of {len(qc):,} arrays. " if len(chosen) < len(qc) else "", qc.iloc[chosen]
    if fit is not None:
        page.plot("residual-images", which + _CAPTIONS["residuals"], plots.chip_images, worst, fit.images[chosen], True)
    page.plot("images", which + _CAPTIONS["images"], plots.chip_images, worst, quality.images[chosen])
