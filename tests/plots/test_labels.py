"""Names on figures stay distinct, inside the figure, and in one colour."""

import numpy as np
import pandas as pd
import pytest

import wherefrom
from wherefrom.plots import assign
from wherefrom.plots.labels import divide, shorten
from wherefrom.plots.style import as_png, draw
from wherefrom.simulate.comparisons import simulate_blood


def test_names_that_differ_at_either_end_stay_distinct():
    names = ["T cells CD4 memory resting", "T cells CD4 memory activated", "B cells CD4 memory activated"]
    assert len({shorten(name, 16) for name in names}) == 3
    assert {len(shorten(name, 16)) for name in names} == {16}


def test_runs_are_divided_between_their_rows():
    lines = []
    middles = divide(lambda at, **_: lines.append(at), pd.Series(list("bbbaccdd")))
    assert lines == [2.5, 3.5, 5.5]
    assert middles.to_dict() == {"b": 1, "a": 3, "c": 4.5, "d": 6.5}


@pytest.mark.parametrize("populations", [22, 40])
def test_every_population_is_in_the_legend_and_in_view(populations):
    shares = pd.DataFrame(np.random.default_rng(0).dirichlet(np.ones(populations), 30)).add_prefix("population ")
    figure = draw(lambda: assign.composition_plot(shares, None, "cells"))
    as_png(figure)
    boxes = [text.get_window_extent() for text in figure.legends[0].texts]
    assert len(boxes) == populations
    assert all(figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1) for box in boxes)


def test_a_group_has_one_colour_throughout_a_report():
    blood = simulate_blood(genes=400, samples=24, seed=1)
    contrast = ("group", "patient", "control")
    result = wherefrom.compare(blood.counts, blood.samples, composition=blood.cells, contrast=contrast, threads=1)
    shares, samples = (
        {dots.get_label().split()[-1]: dots.get_facecolor()[0, :3].tolist() for dots in figure.axes[0].collections}
        for figure in map(result.plot, ("shares", "samples"))
    )
    assert shares == samples
    assert shares["patient"] != shares["control"]
