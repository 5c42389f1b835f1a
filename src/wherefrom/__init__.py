"""Where did a signal in bulk expression data come from: which cell population, which cycle, which locus?"""

import importlib
from typing import TYPE_CHECKING, Any

from wherefrom.core.errors import InputError, MissingExtraError, OptionError
from wherefrom.core.version import VERSION

if TYPE_CHECKING:
    from wherefrom.api.affinity import affinity
    from wherefrom.api.assign import assign
    from wherefrom.api.cluster import cluster
    from wherefrom.api.compare import compare
    from wherefrom.api.cycle import cycle
    from wherefrom.api.deconvolve import deconvolve
    from wherefrom.api.demo import demo
    from wherefrom.api.design import design
    from wherefrom.api.enrich import enrich
    from wherefrom.api.fetch import fetch
    from wherefrom.api.loci import loci
    from wherefrom.api.offtargets import offtargets
    from wherefrom.api.primers import primers
    from wherefrom.api.regulators import regulators
    from wherefrom.api.summarize import summarize
    from wherefrom.api.titration import titration
    from wherefrom.api.train import train
    from wherefrom.cycles.clustering.estimator import ReplicateMixture

# Importing a subpackage binds its name here, once. The name `loci` belongs to the function.
importlib.import_module("wherefrom.loci")
del globals()["loci"]

__version__ = VERSION
__all__ = [
    "InputError",
    "MissingExtraError",
    "OptionError",
    "ReplicateMixture",
    "affinity",
    "assign",
    "cluster",
    "compare",
    "cycle",
    "deconvolve",
    "demo",
    "design",
    "enrich",
    "fetch",
    "loci",
    "offtargets",
    "primers",
    "regulators",
    "summarize",
    "titration",
    "train",
]


def __getattr__(name: str) -> Any:
    """Load a function on first use, so that importing the package, and `--help`, stay quick."""
    if name not in __all__:
        raise AttributeError(f"module 'wherefrom' has no attribute {name!r}")
    module = "cycles.clustering.estimator" if name == "ReplicateMixture" else f"api.{name}"
    return getattr(importlib.import_module(f"wherefrom.{module}"), name)


def __dir__() -> list[str]:
    return list(__all__)
