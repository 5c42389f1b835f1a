"""One row for each repeat model: its class, its family, and the part of an element that it stands for."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, listing
from wherefrom.core.run import note
from wherefrom.core.types import Flags
from wherefrom.loci import nomenclature

# A model is an LTR, of the LTR class and unknown part, a whole element, or the internal region between two LTRs.
# An element is named after its part that comes last here.
LTR, UNRESOLVED, BODY, INTERNAL = range(4)
LONGEST_LTR = 1_800  # among human models: MER52A has 1,755 bases
_CLASS_ALIASES = {"line1": "l1", "line-1": "l1", "malr": "ervl-malr"}

Member = tuple[str, str, str]  # of a family table: the family, a model, and whether that is "LTR" or "internal"


def describe_models(fragments: pd.DataFrame, members: list[Member], library: pd.DataFrame | None) -> pd.DataFrame:
    """The models, in the order of the categories of `fragments["name"]`.

    `library` has classifications and lengths by name, for the models whose fragments do not state them.
    """
    by_name = fragments.groupby("name", observed=False)
    labels, lengths = by_name["classification"].first().astype(str), by_name["model_length"].median()
    if library is not None:
        known = library.reindex(labels.index)
        labels = labels.where(labels != "", known["classification"].fillna(""))
        lengths = lengths.where(lengths > 0, known["length"])
    models = pd.DataFrame({"length": lengths.where(lengths > 0, by_name["model_end"].max()).astype(np.int64)})
    models = models.assign(length_known=lengths > 0).set_axis(models.index.astype(str))
    listed = _listed(members, models["length"])
    models = models.join(pd.DataFrame(map(_describe, listed, labels, models["length"], listed.values()), models.index))
    if len(moved := models.index[models["overruled"]]):
        note(f"The family table makes LTR elements of {listing(moved)}, which the annotation puts in another class.")
    return models


def _listed(members: list[Member], lengths: pd.Series) -> dict[str, dict[str, str]]:
    """Each model's families, with its part in them. Dfam drops "-int" and writes "_v" for a final "_"."""
    spelling = {name.lower(): name for name in lengths.index}
    for name, length in lengths.items():
        if name.endswith("_v"):
            spelling.setdefault(name[:-1].lower(), name)
        elif nomenclature.names_internal_region(name) or length > LONGEST_LTR:
            spelling.setdefault(f"{name.lower()}-int", name)
            spelling.setdefault(name.lower().removesuffix("-int"), name)
    listed: dict[str, dict[str, str]] = {name: {} for name in lengths.index}
    for family, model, part in members:
        name = spelling.get(model.lower())
        if name and not (part == "LTR" and nomenclature.names_internal_region(name)):
            listed[name][family] = part
    return listed


def _describe(name: str, classification: str, length: int, listed: dict[str, str]) -> dict[str, object]:
    """An LTR that several families share keeps its own name. Models of one `kin` may continue each other."""
    stated, _, superfamily = re.sub(r"[?\s]", "", classification).partition("/")
    families, stem = list(listed), nomenclature.stem_of(name)
    repeat_class = "LTR" if listed or stated.upper() == "LTR" else stated or nomenclature.class_of(name)
    if listed:
        role = LTR if listed[families[-1]] == "LTR" else INTERNAL
    else:
        role = _role_by_name(name, length) if repeat_class == "LTR" else BODY
    family = families[0] if len(families) == 1 else nomenclature.element_of(name)
    superfamily = superfamily or stem
    either = (superfamily, f"{repeat_class}/{superfamily}")
    return {
        "repeat_class": repeat_class,
        "class_stated": bool(stated or listed),
        "overruled": bool(listed) and stated.upper() not in ("", "LTR", "UNKNOWN"),
        "role": role,
        "family": family,
        "families": families,
        "kin": f"family {families[0]}" if listed and role == INTERNAL else f"{repeat_class} {stem}",
        "class_words": {word.lower() for word in (repeat_class, *either)},
        "family_words": {word.lower() for word in (name, stem, family, *families, *either)},
    }


def _role_by_name(name: str, length: int) -> int:
    if nomenclature.names_internal_region(name):
        return INTERNAL
    if "LTR" in name:
        return LTR
    if nomenclature.DE_NOVO.match(name):
        return UNRESOLVED
    return LTR if length <= LONGEST_LTR else BODY


def choose_models(models: pd.DataFrame, classes: Sequence[str], families: Sequence[str]) -> Flags:
    """Which models belong to one of the classes and one of the families; an empty list asks for any."""
    chosen = np.ones(len(models), dtype=bool)
    if classes and "all" not in map(str.lower, classes):
        chosen &= _matching(models, "class", classes, sorted(set(models["repeat_class"])))
    if families:
        choices = models[chosen].sort_values("length", ascending=False, kind="stable")["family"].unique()
        advice = "" if any(models["families"]) else " Names such as HML2 come from a table given with --families."
        chosen &= _matching(models, "family", families, choices, advice)
    if not chosen.any():
        raise InputError(f"No repeat of family {listing(families)} is in class {listing(classes)}.")
    return chosen


def _matching(models: pd.DataFrame, kind: str, wanted: Sequence[str], choices: list[str], advice: str = "") -> Flags:
    found = np.zeros(len(models), dtype=bool)
    for word in wanted:
        spellings = {word.lower(), _CLASS_ALIASES.get(word.lower())}
        matches = np.array([bool(spellings & words) for words in models[f"{kind}_words"]])
        if not matches.any():
            raise InputError(f"No repeat is of {kind} {word}. Use --{kind} with one of {listing(choices, 12)}.{advice}")
        found |= matches
    return found


def with_partners(models: pd.DataFrame) -> pd.Series:
    """The chosen models and those that could complete their elements: any, where no family is known."""
    needed, of_class = models["chosen"], models["repeat_class"] == "LTR"
    for own in (models["role"] == LTR, models["role"] != LTR):
        families = models["families"][models["chosen"] & of_class & own].tolist()
        shared = set().union(*families)
        partners = np.array([not all(families) or not shared.isdisjoint(names) for names in models["families"]])
        needed = needed | (partners & of_class & ~own)
    return needed
