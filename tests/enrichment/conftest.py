import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from wherefrom.core.tsv import write_tsv
from wherefrom.simulate.annotation import simulate_annotation

AGES = (8, 10, 12, 14, 16, 18)
COURSES = {"early": [0, -0.3, -1, -1.6, -2, -2.2], "middle": [0, 1, 2, 2, 1, 0], "late": [0, 0, 0.2, 1, 2.2, 3]}


def write_result(folder, command, options=None, **tables):
    """An output folder as another command leaves it."""
    folder.mkdir()
    (folder / "run.json").write_text(json.dumps({"schema_version": 1, "command": command, "options": options or {}}))
    for name, table in tables.items():
        write_tsv(pd.DataFrame(table), folder / f"{name}.tsv")
    return folder


def make_study(folder):
    """2,400 genes, of which 2,000 were tested. Three populations, a silenced X, and a factor for each list.

    The early factor follows the late genes and so opposes its own targets; the middle one is flat.
    """
    rng = np.random.default_rng(1)
    genes = [f"gene{number:04}" for number in range(2400)]
    lists = {name: genes[100 * at : 100 * at + 100] for at, name in enumerate(COURSES)}
    silenced = genes[:30] + genes[400:470]
    factors = {"early": genes[200], "middle": genes[900], "late": genes[201]}
    annotation = simulate_annotation(genes, lists, factors=factors, silenced=silenced, terms=120, promoter_length=150)
    sheet = pd.DataFrame(
        [(f"s{age}_{n}", f"{age} dpp") for age in AGES[::-1] for n in range(3)], columns=["sample", "age"]
    )
    values = pd.DataFrame(rng.uniform(5, 12, (2400, 1)) + rng.normal(0, 0.2, (2400, 18)), genes, sheet["sample"])
    for name, members in lists.items():
        values.loc[members] += np.repeat(COURSES[name][::-1], 3)
    values.loc[genes[400:470]] += np.repeat([-2, -1.5, 0, 0, 0, 0], 3)
    write_tsv(values.rename_axis("gene"), folder / "expression.tsv")
    calls = [(gene, name, "concordant") for name, members in lists.items() for gene in members]
    calls += [(gene, "late", "negative") for gene in genes[400:470]]
    assigned = write_result(
        folder / "assigned", "assign", calls=pd.DataFrame(calls, columns=["gene", "population", "direction"]),
        genes={"gene": genes[:2000]}, samples=sheet,
    )  # fmt: skip
    files = annotation.write(folder / "annotation")
    return SimpleNamespace(
        genes=genes, lists=lists, annotation=annotation, assigned=assigned, expression=folder / "expression.tsv",
        sheet=sheet, go={key: files[key] for key in ("ontology", "annotations")},
        scan={key: files[key] for key in ("promoters", "motifs")}, **files,
    )  # fmt: skip


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return make_study(tmp_path_factory.mktemp("study"))
