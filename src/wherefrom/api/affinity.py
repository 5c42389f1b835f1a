"""`wherefrom.affinity`: how strongly each probe binds a given target."""

import pandas as pd

from wherefrom.api.models import load_model
from wherefrom.core.errors import counted, listing
from wherefrom.core.run import caution, command, note
from wherefrom.formats.files import PathLike
from wherefrom.formats.genomic.oligos import tidy_sequences
from wherefrom.formats.tables.hybridisations import read_pairs
from wherefrom.formats.tables.table import TableSource
from wherefrom.probes.model.duplexes import Duplexes, parse_duplexes
from wherefrom.probes.model.hybridisation import HybridisationModel
from wherefrom.probes.model.weights import FRAME
from wherefrom.report.page import Page
from wherefrom.report.result import Result


class AffinityResult(Result):
    """`affinity` has a row for each pair, in the order given."""

    affinity: pd.DataFrame
    model: HybridisationModel

    @property
    def answer(self) -> str:
        stable, pairs = self.summary["stable"], counted(self.summary["pairs"], "pair")
        verb = "is" if 1 in (stable, self.summary["pairs"]) else "are"
        return f"{stable:,} of {pairs} {verb} stable, with an affinity of at least {self.model.threshold:.4g}."

    def page(self) -> Page:
        from wherefrom.report.affinity import affinity_page

        return affinity_page(self.affinity, self.model)


@command
def affinity(
    pairs: TableSource,
    *,
    model: PathLike | HybridisationModel | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> AffinityResult:
    """Score a table of `probe` and `target` sequences with a hybridisation model, by default the shipped one.

    Args:
        pairs: A target is written as its perfect probe would be, so equal strings are a perfect match. '-' marks a gap.
        model: A model, its file, or the result or output folder of `train`.
        seed: No effect: nothing here is random.
        threads: By default, all cores.

    Returns:
        Each pair's affinity, whether it is stable, and its ratio to the probe's affinity for a perfect target.

    Example:
        >>> import wherefrom
        >>> from wherefrom.simulate.training import simulate_training
        >>> pairs = simulate_training(probesets=1, probes=1).table[["probe", "target"]]
        >>> scores = wherefrom.affinity(pairs).affinity
        >>> bool((scores["ratio"][scores["mismatches"] > 0] < 1).all())
        True
    """
    scorer, given = load_model(model), read_pairs(pairs)
    duplexes = parse_duplexes(tidy_sequences(given["probe"]), tidy_sequences(given["target"]), given.index)
    affinities, perfect = scorer.affinity_and_perfect(duplexes)
    scores = {
        "affinity": affinities,
        "stable": affinities >= scorer.threshold,
        "ratio": affinities / perfect,
        "mismatches": duplexes.mismatches,
        "gaps": duplexes.gapped.astype(int),
    }
    _caution(duplexes, is_default=model is None)
    if replaced := [name for name in given.columns if name in scores]:
        note(f"Replaced the table's own {listing(replaced)}.")
    others = given.drop(columns=["probe", "target", *replaced])
    table = pd.concat([given[["probe", "target"]].assign(**scores), others], axis=1).reset_index(drop=True)
    summary = {"pairs": len(table), "stable": table["stable"].sum(), "threshold": scorer.threshold}
    return AffinityResult(summary=summary, affinity=table, model=scorer)


def _caution(duplexes: Duplexes, *, is_default: bool) -> None:
    """Say which pairs lie outside what the model was measured on."""
    distant = duplexes[duplexes.mismatches + duplexes.gapped > 2]
    counts = {
        "The model is built for two edits, and was extrapolated for {} with more.": len(distant),
        "Pairs are scored as written, but {} would match far better with the target shifted.": distant.misaligned.sum(),
    }
    if is_default:
        gapped, other_lengths = duplexes.gapped.sum(), (duplexes.lengths != FRAME).sum()
        counts["The default model saw no gaps, and scores them by nearest neighbours ({})."] = gapped
        counts["The default model was trained on 25-mers; the effect of length is assumed ({})."] = other_lengths
    caution(*(text.format(counted(count, "pair")) for text, count in counts.items() if count))
