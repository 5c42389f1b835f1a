"""The demo's whole blood: did the cells change, or their genes."""

from wherefrom.api.compare import compare
from wherefrom.api.demo.study import DemoStudy, Recovery
from wherefrom.api.enrich import enrich
from wherefrom.simulate.annotation import simulate_annotation
from wherefrom.simulate.blood import simulate_blood


def blood(study: DemoStudy) -> None:
    study.title = "The cells or their genes: whole blood of patients and controls"
    truth = simulate_blood(samples=120, seed=study.seed)
    counts, samples, cells = truth.write(study.inputs)
    folds = truth.log2_fold
    induced = {name: folds.index[folds[name] > 0] for name in folds.columns[:2]}
    annotation = simulate_annotation(folds.index, induced, seed=study.seed)
    files = annotation.write(study.inputs)

    contrast = ("group", "patient", "control")
    compared, folder = study.run(
        compare, counts, samples, design="~ batch + group", contrast=contrast, composition=cells
    )
    enriched, _ = study.run(enrich, folder, **{name: files[name] for name in ("ontology", "annotations", "gene_table")})

    calls, planted = compared.within.query("called and population != 'unclear'"), folds.index[folds.any(axis=1)]
    true = folds.stack().loc[list(zip(calls.index, calls["population"], strict=True))].to_numpy()
    right = (calls["log2_fold"] * true > 0).groupby("gene").all()
    regulated = compared.differential.index[compared.differential["cause"].isin(["regulation", "both"])]
    study.recoveries += [
        Recovery.of("Regulated genes, apart from composition", planted, regulated),
        Recovery("Regulated genes, in the right populations", len(planted), int(right.sum()), int((~right).sum())),
        Recovery.in_lists("Gene sets", annotation.truth, enriched.enrichment, "term"),
    ]
