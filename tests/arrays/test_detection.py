import numpy as np
import pandas as pd
import pytest

from wherefrom.arrays.controls import AboveBackground
from wherefrom.arrays.mas5 import PRESENT_BELOW
from wherefrom.core.chips import NO_CELL, Layout


def p_values(probes, controls):
    """Both have gc and intensity; `probes` has its probesets in order."""
    names, starts = np.unique(probes["probeset"], return_index=True)
    cells = np.arange(len(probes) + len(controls))
    own, others = np.split(cells, [len(probes)])
    parts = list(names), list(names), np.append(starts, len(own)), own, np.full(len(own), NO_CELL)
    layout = Layout((), len(cells), 1, *parts, probes["gc"].to_numpy(), others, controls["gc"].to_numpy())
    detector = AboveBackground(layout, 1)
    detector.add(0, np.append(probes["intensity"], controls["intensity"]).astype(float))
    return detector.p_values[:, 0]


@pytest.mark.parametrize(("size", "per_gc"), [(3, 12), (6, 100)])
def test_absent_probesets_are_seldom_called_whatever_their_gc_and_expressed_ones_are(size, per_gc):
    rng = np.random.default_rng(size)

    def unbound(gc):
        return pd.DataFrame({"gc": gc, "intensity": (50 + rng.lognormal(0.25 * gc, 0.4)).round()})

    probesets = np.repeat(np.arange(4000), size)
    gc = rng.integers(7, 19, 4000)[probesets] + rng.integers(-2, 3, len(probesets))
    probes, controls = unbound(gc).assign(probeset=probesets), unbound(np.repeat(np.arange(3, 26), per_gc))
    called = p_values(probes, controls) < PRESENT_BELOW
    assert called.mean() < PRESENT_BELOW
    assert called[gc[::size] > 15].mean() < 2 * PRESENT_BELOW
    assert (p_values(probes.assign(intensity=probes["intensity"] + 500), controls) < PRESENT_BELOW).mean() > 0.99


@pytest.mark.parametrize("per_gc", [12, 100])
def test_real_probesets_of_absent_genes_are_seldom_called(shared_data, per_gc):
    absent = pd.read_csv(shared_data / "design/hyb/u95a_absent.tsv.gz", sep="\t")
    absent["gc"] = absent["probe"].str.count("[GC]")
    controls = absent.sample(frac=1, random_state=per_gc).groupby("gc").head(per_gc)
    probes = absent.drop(controls.index).groupby("probeset").head(6).sort_values("probeset")
    assert 0.01 < (p_values(probes, controls) < PRESENT_BELOW).mean() < 0.03
