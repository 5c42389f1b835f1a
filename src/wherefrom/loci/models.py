"""One row for each repeat model: its class, its family, and the part of an element that it stands for."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.run import note
from wherefrom.core.types import Flags
from wherefrom.loci import nomenclature

# A model is an LTR, the internal region between two LTRs, a whole element, or of the LTR class and unknown part.
LTR, INTERNAL, BODY, UNRESOLVED = range(4)
LONGEST_LTR = 1_800  # among human models: MER52A has 1,755 bases
NO_FAMILIES = pd.DataFrame({"family": [], "model": [], "part": []}, dtype=object)
_CLASS_ALIASES = {"line1": "l1", "line-1": "l1", "malr": "ervl-malr"}


def describe_models(
    fragments: pd.DataFrame, families: pd.DataFrame, library: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The models, in the order of the categories of `fragments["name"]`.

    `families` has a row (family, model, part) for each model of each family; `library` has the classification and
    length of models by name.
    """
    by_name = fragments.groupby("name", observed=False)
    models = pd.DataFrame({"classification": by_name["classification"].first().astype(object).fillna("")})
    models.index = models.index.astype(str)
    stated = by_name["model_length"].median().fillna(0).to_numpy()
    if library is not None:
        known = library.reindex(models.index)
        unstated = models["classification"] == ""
        models.loc[unstated, "classification"] = known["classification"].fillna("")[unstated]
        stated = np.where(stated > 0, stated, known["length"].fillna(0))
    models["length_known"] = stated > 0
    models["length"] = np.where(stated > 0, stated, by_name["model_end"].max().fillna(0)).astype(np.int64)
    members = members_present(families, models)
    _classify(models, listed=models.index.isin(members["model"]))
    parts = dict(zip(members["model"], members["part"], strict=True))
    models["role"] = [
        _role(name, repeat_class, length, parts.get(name))
        for name, repeat_class, length in zip(models.index, models["repeat_class"], models["length"], strict=True)
    ]
    _assign_families(models, members)
    return models


def members_present(families: pd.DataFrame, models: pd.DataFrame) -> pd.DataFrame:
    """The family table in the annotation's own spelling: Dfam drops "-int" and writes "_v" for a final "_"."""
    spelling = {name.lower(): name for name in models.index}
    for name, length in models["length"].items():
        if name.endswith("_v"):
            spelling.setdefault(name[:-1].lower(), name)
        elif nomenclature.names_internal_region(name) or length > LONGEST_LTR:
            spelling.setdefault(f"{name.lower()}-int", name)
            spelling.setdefault(name.lower().removesuffix("-int"), name)
    members = families.assign(model=families["model"].map(lambda name: spelling.get(name.lower()))).dropna()
    misread = (members["part"] == "LTR") & members["model"].map(nomenclature.names_internal_region).astype(bool)
    return members[~misread]


def _classify(models: pd.DataFrame, listed: Flags) -> None:
    stated = [re.sub(r"[?\s]", "", text).partition("/") for text in models["classification"]]
    models["class_stated"] = [bool(repeat_class) for repeat_class, _, _ in stated] | listed
    models["superfamily"] = [superfamily for _, _, superfamily in stated]
    other_class = np.array([repeat_class.upper() not in ("", "LTR", "UNKNOWN") for repeat_class, _, _ in stated])
    if len(moved := models.index[listed & other_class]):
        note(f"The family table makes LTR elements of {listing(moved)}, which the annotation puts in another class.")
    models["repeat_class"] = [
        "LTR" if in_table or repeat_class.upper() == "LTR" else repeat_class or nomenclature.class_of(name)
        for name, (repeat_class, _, _), in_table in zip(models.index, stated, listed, strict=True)
    ]


def _role(name: str, repeat_class: str, length: int, listed_part: str | None) -> int:
    if listed_part is not None:
        return LTR if listed_part == "LTR" else INTERNAL
    if repeat_class != "LTR":
        return BODY
    if nomenclature.names_internal_region(name):
        return INTERNAL
    if nomenclature.names_ltr(name):
        return LTR
    if nomenclature.is_de_novo(name):
        return UNRESOLVED
    return LTR if length <= LONGEST_LTR else BODY


def _assign_families(models: pd.DataFrame, members: pd.DataFrame) -> None:
    """An LTR that several families share keeps its own name. `kin` groups models that may continue each other."""
    listed = members.groupby("model")["family"].agg(list).to_dict()
    models["families"] = [tuple(dict.fromkeys(listed.get(name, ()))) for name in models.index]
    models["family"] = [
        families[0] if len(families) == 1 else nomenclature.element_of(name)
        for name, families in models["families"].items()
    ]
    kin = [
        f"family {families[0]}" if families and role == INTERNAL else f"{repeat_class} {nomenclature.stem_of(name)}"
        for name, families, role, repeat_class in models[["families", "role", "repeat_class"]].itertuples()
    ]
    models["kin"] = pd.factorize(np.array(kin, dtype=object))[0]


def choose_models(models: pd.DataFrame, classes: Sequence[str], families: Sequence[str]) -> Flags:
    """Which models belong to one of the classes and one of the families; an empty list asks for any."""
    labels = [_labels(name, model) for name, model in zip(models.index, models.to_dict("records"), strict=True)]
    chosen = np.ones(len(models), dtype=bool)
    if classes and "all" not in map(str.lower, classes):
        chosen &= _matching(classes, [broad for broad, _ in labels], "class", sorted(set(models["repeat_class"])))
    if families:
        choices = list(dict.fromkeys(models[chosen].sort_values("length", ascending=False, kind="stable")["family"]))
        advice = "" if any(models["families"]) else " Names such as HML2 come from a table given with --families."
        chosen &= _matching(families, [narrow for _, narrow in labels], "family", choices, advice)
    if not chosen.any():
        raise InputError(f"No repeat of family {listing(families)} is in class {listing(classes)}.")
    _note_inferred_classes(models, chosen)
    return chosen


def with_partners(models: pd.DataFrame, chosen: Flags) -> Flags:
    """The chosen models and those that could complete their elements: any, where no family is known."""
    role, needed = models["role"].to_numpy(), chosen.copy()
    of_class = (models["repeat_class"] == "LTR").to_numpy()
    for own in (role == LTR, role != LTR):
        families = models["families"][chosen & of_class & own].tolist()
        shared = {family for names in families for family in names}
        partners = np.array([not all(families) or not shared.isdisjoint(names) for names in models["families"]])
        needed |= partners & of_class & ~own
    return needed


def _labels(name: str, model: dict[str, str]) -> tuple[set[str], set[str]]:
    """The words that choose a model as a class, and as a family."""
    stem = nomenclature.stem_of(name)
    superfamily = model["superfamily"] or stem
    shared = {superfamily, f"{model['repeat_class']}/{superfamily}"}
    broad, narrow = {model["repeat_class"], *shared}, {name, stem, model["family"], *model["families"], *shared}
    return {label.lower() for label in broad}, {label.lower() for label in narrow}


def _matching(wanted: Sequence[str], labels: list[set[str]], kind: str, choices: list[str], advice: str = "") -> Flags:
    found = np.zeros(len(labels), dtype=bool)
    for word in wanted:
        spellings = {word.lower(), _CLASS_ALIASES.get(word.lower(), "")} - {""}
        matches = np.array([not spellings.isdisjoint(known) for known in labels])
        if not matches.any():
            raise InputError(f"No repeat is of {kind} {word}. Use --{kind} with one of {listing(choices, 12)}.{advice}")
        found |= matches
    return found


def _note_inferred_classes(models: pd.DataFrame, chosen: Flags) -> None:
    inferred = ~models["class_stated"].to_numpy()
    if inferred.any():
        note(f"The class of {counted(int(inferred.sum()), 'repeat model')} is not stated and was read from the name.")
    unknown = models.index[inferred & ~chosen & (models["repeat_class"] == "Unknown")]
    if len(unknown):
        note(
            f"Left out because the name tells no class: {listing(unknown)}. "
            "Give the repeat library with --library, or keep everything with --class all."
        )
