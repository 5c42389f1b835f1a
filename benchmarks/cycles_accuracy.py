"""The accuracy tables of docs/cycle.md and docs/cluster.md. Real data is used where `--data` holds it.

The docs give the figures of `--large`, which has more seeds and shuffles.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from timing import parser

from wherefrom import cluster, cycle
from wherefrom.api.cluster import ClusterResult
from wherefrom.simulate.courses import PHASES, simulate_clusters, simulate_skin, simulate_trial, with_factors

SEEDS = range(5)
SKINS = {
    "Clean": {},
    "Heavy tails (t, 3 df)": {"tails": 3},
    "One array 2.5× as noisy": {"poor_array": 2.5},
    "90% drift with age, 10% cycle": {"drifting": 0.9, "cyclic": 0.1},
    "Unrecorded batch": {"batch": 0.4},
    "Counts": {"scale": "counts"},
    "Two replicates": {"replicates": (2,) * 8},
    "Eight replicates": {"replicates": (8,) * 8},
}
# Sizes, and the share of genes that each factor moves.
FACTORS = {
    "None": ([], 1),
    "Two, each in 4% of genes": ([0.7] * 2, 0.04),
    "Four strong": ([0.2] * 4, 1),
    "Ten, ever weaker": (0.2 / np.arange(1, 11), 1),
    "Twenty weak": ([0.05] * 20, 1),
    "Six strong": ([0.15] * 6, 1),
    "Eight, each in 10% of genes": ([0.3] * 8, 0.1),
}


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def read(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0)


def labels(found: ClusterResult, genes: pd.Index) -> pd.Series:
    """Unassigned genes count as one more cluster."""
    return found.clusters["cluster"].reindex(genes, fill_value=0)


def trial(name: str, *, wandering: float = 0, kept: float = 1, twice: bool = False, donors: str = "") -> None:
    """The shares found and wrong, among the genes that change and those whose courses differ.

    With `donors`, six donors and their visits are shared by both arms; the sheet says so if that is "named".
    """
    counts = np.zeros((2, 3))
    for seed in SEEDS:
        study = simulate_trial(wandering=wandering, subject_sd=0.1 if donors else 1, seed=seed)
        values, sheet, rng = study.expression, study.samples, np.random.default_rng([seed, 1])
        if twice:
            sheet = pd.concat([sheet, sheet.rename("{}b".format)])
            values = pd.DataFrame(np.tile(values, 2) + rng.normal(0, 0.08, (3000, 120)), values.index, sheet.index)
        if donors:
            donor, step = np.arange(60) // 10, np.arange(60) % 5
            values = values + (rng.normal(size=(3000, 6, 1)) + rng.normal(0, 0.5, (3000, 6, 5)))[:, donor, step]
            sheet = sheet.assign(subject=donor) if donors == "named" else sheet
        found = cycle(values, sheet.sample(frac=kept, random_state=seed), scale="log2")
        for own, table, (_, truth) in zip(counts, (found.genes, found.differences), study.truth.items(), strict=True):
            own += truth[table.index[table["called"]]].sum(), table["called"].sum(), truth.sum()
    row(
        name,
        *(
            cell
            for right, calls, planted in counts
            for cell in (f"{right / planted:.0%}", f"{(calls - right) / max(calls, 1):.1%}")
        ),
    )


def shuffled_labels(data: Path, shuffles: int) -> None:
    """Real data whose labels mean nothing: the share of p below 0.01, of runs with any call, and the most calls."""
    names = "gse108688_liver_circadian", "mouse_flu_lung", "yeast_galactose"
    (liver, mice), (lung, flu), (yeast, _) = (
        (read(data / name, "expression"), read(data / name, "samples")) for name in names
    )
    cells, tubes = (read(data / "rangel_tcell", f"{name}_34reps") for name in ("expression", "samples"))
    liver, rng = liver[liver.mean(axis=1) > 10][::4], np.random.default_rng(7)
    counts, log2 = {"scale": "counts"}, {"scale": "log2"}

    def times(sheet: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"time": rng.permutation(sheet["time"])}, sheet.index)

    def conditions(sheet: pd.DataFrame, column: str) -> pd.DataFrame:
        return sheet[["time"]].assign(condition=sheet.groupby("time")[column].transform(rng.permutation))

    def panel(table: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
        sheet = pd.DataFrame({"time": np.repeat(range(4), 3)}, rng.choice(samples, 12, replace=False))
        return cycle(table.sample(30, random_state=rng), sheet, **log2).genes

    chow, mock = mice[mice["diet"] == "NC"], flu[flu["group"] == "M"]
    for name, test in {
        "Liver, times shuffled": lambda: cycle(liver, times(chow), **counts).genes,
        "Liver, times shuffled, rhythms": lambda: cycle(liver, times(chow), cycle_length=24, **counts).genes,
        "Liver, diets shuffled, rhythms": lambda: (
            cycle(liver, conditions(mice, "diet"), cycle_length=24, **counts).differences
        ),
        "Lung, times shuffled": lambda: cycle(lung, times(mock), **log2).genes,
        "Lung, groups shuffled": lambda: cycle(lung, conditions(flu, "group"), **log2).differences,
        "30 lung genes": lambda: panel(lung, mock.index),
        "30 T-cell genes": lambda: panel(cells, tubes.index[tubes["time"] == rng.choice(tubes["time"])]),
        "30 yeast genes": lambda: panel(yeast, yeast.columns),
    }.items():
        runs = [test() for _ in range(shuffles)]
        calls = np.array([run["called"].sum() for run in runs])
        row(name, f"{np.mean(pd.concat(runs)['p'] < 0.01):.1%}", f"{np.mean(calls > 0):.0%}", calls.max())


def lung_clusters(folder: Path) -> None:
    """Of the genes that change: the clusters, the share in one, and their mean and least correlation with it."""
    lung, flu = read(folder, "expression"), read(folder, "samples")
    for name, sheet in [*flu.groupby("group"), ("all three", flu)]:
        changing = cycle(lung, sheet, scale="log2")
        found = cluster(lung, sheet, scale="log2", genes=changing)
        share, correlation = len(found.clusters) / changing.summary["called"], found.clusters["correlation"]
        row(f"Lung, {name}", found.summary["k"], f"{share:.0%}", f"{correlation.mean():.2f} ({correlation.min():.2f})")


def simulated_skin(kind: dict, method: str) -> tuple[str, ...]:
    """The share of cycle genes found, the share of calls that are wrong, and the mean error in a phase's share."""
    right = wrong = planted = 0
    errors = []
    for seed in SEEDS:
        study = simulate_skin(seed=seed, **kind)
        result = cycle(
            study.expression, study.samples[["time", "period"]], scale=kind.get("scale", "log2"), method=method
        )
        cyclic = study.truth["cyclic"][result.genes.index[result.genes["called"]]]
        right, wrong, planted = right + cyclic.sum(), wrong + (~cyclic).sum(), planted + study.truth["cyclic"].sum()
        if result.phases is not None:
            errors.append((result.phases[list(PHASES)] - study.mixtures).abs().mean(axis=None))
    return f"{right / planted:.0%}", f"{wrong / max(right + wrong, 1):.1%}", f"{np.mean(errors):.3f}" if errors else ""


def real_liver(folder: Path) -> None:
    counts, mice, truth = (read(folder, name) for name in ("expression", "samples", "truth"))
    for method in ("phases", "f-test"):
        mixed, control = (cycle(counts, sheet, method=method) for sheet in (mice.assign(time=mice["group"]), mice))
        share = mixed.genes["called"].reindex(truth.index, fill_value=False).groupby(truth["label"]).mean()
        row("Liver", method, f"{share['rhythmic']:.0%}", f"{share['flat']:.1%}", control.summary["called"])


def hidden_factors(name: str, sizes: list[float], share: float, studies: int) -> None:
    """The share of cycle genes found, of a study's calls that are wrong, and of all calls that are.

    Errors come in bunches here, so this takes many seeds. The test was not tuned on these.
    """
    counts = []
    for seed in range(200, 200 + studies):
        study = simulate_skin(genes=3000, cyclic=0.05, seed=seed)
        genes = cycle(with_factors(study, sizes, share=share, seed=seed), study.samples, scale="log2").genes
        cyclic = study.truth["cyclic"][genes.index[genes["called"]]]
        counts.append((cyclic.sum(), (~cyclic).sum(), study.truth["cyclic"].sum()))
    right, wrong, planted = np.transpose(counts)
    shares = np.mean(wrong / np.maximum(right + wrong, 1)), wrong.sum() / max(right.sum() + wrong.sum(), 1)
    row(name, f"{right.sum() / planted.sum():.0%}", *(f"{value:.1%}" for value in shares))


def t_cells(folder: Path) -> None:
    """How well clusters recur, between two experiments and between the odd and even replicates of the larger."""
    small, large = ((read(folder, f"expression_{n}reps"), read(folder, f"samples_{n}reps")) for n in (10, 34))
    halves = [(large[0], sheet) for _, sheet in large[1].groupby(large[1]["replicate"] % 2)]
    for name, pair in (("T cells, two experiments", (small, large)), ("T cells, two halves", halves)):
        means = [expression[sheet.index].T.groupby(sheet["time"]).mean() for expression, sheet in pair]
        ward = [AgglomerativeClustering(3).fit_predict(((part - part.mean()) / part.std()).T) for part in means]
        fits = [[cluster(*part, scale="log2", seed=seed) for part in pair] for seed in SEEDS]
        ours = np.mean([adjusted_rand_score(*(labels(fit, small[0].index) for fit in both)) for both in fits])
        row(name, f"{means[0].corrwith(means[1]).median():.2f}", f"{ours:.2f}", f"{adjusted_rand_score(*ward):.2f}")


def clustering(name: str, cases: list[tuple[pd.DataFrame, pd.DataFrame, pd.Series]], standardize: bool) -> None:
    """K and the adjusted Rand index over seeds: chosen by default, given, and chosen by the published method."""
    cells = []
    for options in ({}, {"k": cases[0][2].nunique()}, {"method": "gaussian"}):
        sizes, scores = [], []
        for seed, (expression, samples, truth) in enumerate(cases):
            found = cluster(expression, samples, scale="log2", standardize=standardize, seed=seed, **options)
            sizes.append(found.summary["k"])
            scores.append(adjusted_rand_score(truth, labels(found, truth.index)))
        cells.append(f"K {min(sizes)}–{max(sizes)}, {np.mean(scores):.3f} ({min(scores):.3f})")
    row(name, *cells)


def main() -> None:
    options = parser(__doc__).parse_args()
    data = options.data / "expression"
    for name, kind in SKINS.items():
        row(name, *simulated_skin(kind, "phases"), *simulated_skin(kind, "f-test")[:2])
    for name, factors in FACTORS.items():
        hidden_factors(name, *factors, 100 if options.large else 10)
    if (liver := data / "gse108688_liver_circadian").is_dir():
        real_liver(liver)
        shuffled_labels(data, 100 if options.large else 10)
        lung_clusters(data / "mouse_flu_lung")
    trial("Complete")
    trial("A fifth of the samples missing", kept=0.8)
    trial("Subjects wander", wandering=0.3)
    trial("Every sample measured twice", twice=True)
    trial("Six donors in both arms", donors="named")
    trial("The same, taken for twelve", donors="unnamed")
    for name, kind, standardize in (
        ("Published model, 30 clusters", {}, False),
        ("Rough, 8 clusters", {"genes": 1000, "clusters": 8, "rough": True}, True),
    ):
        studies = [simulate_clusters(seed=seed, **kind) for seed in SEEDS]
        clustering(name, [(study.expression, study.samples, study.truth["cluster"]) for study in studies], standardize)
    if (yeast := data / "yeast_galactose").is_dir():
        case = read(yeast, "expression"), read(yeast, "samples"), read(yeast, "truth")["class"]
        clustering("Galactose, as given", [case] * len(SEEDS), False)
        clustering("Galactose, standardised", [case] * len(SEEDS), True)
    if (rangel := data / "rangel_tcell").is_dir():
        t_cells(rangel)


if __name__ == "__main__":
    main()
