"""Tables of factors' known targets, as DoRothEA, CollecTRI and OmniPath publish them."""

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted
from wherefrom.core.gene_sets import merge_cases
from wherefrom.core.run import note
from wherefrom.formats.tables.numbers import looks_numeric, parse_numbers
from wherefrom.formats.tables.table import MISSING, TableSource, find_column, read_table, require_column, source_of


def read_known_targets(source: TableSource, confidence: str) -> pd.DataFrame:
    """Rows of factor, gene and known_sign: 1, −1, or missing where the table gives no mode or both."""
    table = read_table(source, name="the table of targets")
    factor = require_column(table, "tf", "factor", "source_genesymbol", "source", "regulator")
    target = require_column(table, "target_genesymbol" if factor == "source_genesymbol" else "target", "gene")
    name = source_of(table)
    if (blank := table[factor].isin(MISSING) | table[target].isin(MISSING)).any():
        note(f"Left out {counted(int(blank.sum()), 'row')} of {name} with no factor or no target.")
    table = table[~blank]
    grade = find_column(table, "confidence")
    if grade and table[grade].str.fullmatch("[A-Ea-e]").mean() > 0.5:
        trusted = table[grade].str.upper().isin(list(confidence.upper()))
        if not trusted.all():
            note(f"Left out {counted(int((~trusted).sum()), 'link')} of {name} with a confidence outside {confidence}.")
        table = table[trusted]
    if table.empty:
        raise InputError(f"{name} holds no factor-to-target links that can be used.")
    names = merge_cases([*table[factor], *table[target]], name)
    links = pd.DataFrame({"factor": names[: len(table)], "gene": names[len(table) :], "known_sign": _modes(table)})
    links = np.sign(links.groupby(["factor", "gene"], sort=False).mean()).replace(0, np.nan).reset_index()
    links.attrs["source"] = name
    return links


def _modes(table: pd.DataFrame) -> np.ndarray:
    column = find_column(table, "mor", "mode", "mode_of_regulation", "sign", "effect", "weight")
    up, down = find_column(table, "is_stimulation"), find_column(table, "is_inhibition")
    if column and looks_numeric(table[column]):
        values = parse_numbers(table[[column]])[:, 0]
        # Networks inferred from expression call a link's strength its weight, whichever way it acts.
        is_strength = column.lower() == "weight" and not (values < 0).any() and (values != 1).any()
        if is_strength:
            note(f"No weight of {source_of(table)} is negative, so they were taken as strengths and not as modes.")
        return np.full(len(table), np.nan) if is_strength else np.sign(values)
    if column:
        words = table[column].str.lower()
        return np.select(
            [words.str.match(r"activ|stimul|up|\+"), words.str.match(r"repress|inhib|down|-$")], [1, -1], np.nan
        )
    if up and down:
        stimulates, inhibits = (table[name].str.upper().isin(["1", "TRUE"]).to_numpy(float) for name in (up, down))
        return np.asarray(stimulates - inhibits)
    return np.full(len(table), np.nan)
