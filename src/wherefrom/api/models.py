"""Hybridisation models on disk: `model.npz` holds plain arrays and no pickle."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from wherefrom.core.errors import InputError
from wherefrom.core.run import record_input
from wherefrom.formats.files import PathLike, existing_file
from wherefrom.probes.model.hybridisation import CHEMISTRIES, HybridisationModel
from wherefrom.probes.model.weights import SHAPES, assemble, table

FORMAT_VERSION = 1
MODEL_FILE = "model.npz"
DEFAULT_MODEL = Path(__file__).parents[1] / "probes" / "model" / "default_model.npz"
_UNREADABLE = (KeyError, ValueError, TypeError, OverflowError, OSError, EOFError, RuntimeError, BadZipFile, zlib.error)


def load_model(model: PathLike | HybridisationModel | None = None) -> HybridisationModel:
    """A model from its file or from the output folder of `train`; the shipped one by default.

    Args:
        model: A `model.npz`, the folder or result of `train`, or None.

    Returns:
        The model, which `design`, `offtargets` and `affinity` take as `model=`.

    Example:
        >>> from wherefrom.api.models import load_model
        >>> load_model().chemistry
        'RNA'
    """
    # The result of `train` stands for its model, as its folder does.
    if isinstance(held := getattr(model, "model", model), HybridisationModel):
        return held
    if hasattr(model, "training_probes"):
        raise InputError("The result of `train --degenerate` holds probes to hybridise, and no model yet.")
    if model is None:
        record_input(DEFAULT_MODEL)
        return _read(DEFAULT_MODEL)
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"The model must be a path or come from `train`; this is a {type(model).__name__}.")
    return _read(existing_file(Path(model) / MODEL_FILE if Path(model).is_dir() else model))


def save_model(model: HybridisationModel, path: Path) -> None:
    tables: dict[str, Any] = {name: table(model.weights, name) for name in SHAPES}
    facts: dict[str, Any] = {"threshold": model.threshold, "chemistry": model.chemistry, "training": model.training}
    np.savez_compressed(path, format_version=FORMAT_VERSION, **facts, **tables)


def _read(path: Path) -> HybridisationModel:
    fault = f"is not a hybridisation model, or is damaged. Give the {MODEL_FILE} of `train`"
    with suppress(*_UNREADABLE), path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as stored:
        if (version := int(stored["format_version"])) > FORMAT_VERSION:
            fault = f"has model format {version}; this wherefrom reads format {FORMAT_VERSION}. Upgrade wherefrom"
        elif version == FORMAT_VERSION:
            # Models from before 0.3.0 lack plain_gaps, which is then 0.
            weights = assemble(**{name: stored[name] for name in SHAPES if name in stored or name != "plain_gaps"})
            threshold, chemistry = float(stored["threshold"]), str(stored["chemistry"])
            if np.isfinite(weights).all() and 0 <= threshold < np.inf and chemistry in CHEMISTRIES:
                return HybridisationModel(weights, threshold, chemistry, str(stored["training"]))
    raise InputError(f"{path} {fault}.")
