"""Where did a signal in bulk expression data come from: which cell population, which cycle, which locus?"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from wherefrom import api
from wherefrom.core.errors import InputError, MissingExtraError, OptionError
from wherefrom.core.version import VERSION

if TYPE_CHECKING:
    from wherefrom.api.affinity import affinity as affinity
    from wherefrom.api.assign import assign as assign
    from wherefrom.api.cluster import cluster as cluster
    from wherefrom.api.compare import compare as compare
    from wherefrom.api.cycle import cycle as cycle
    from wherefrom.api.deconvolve import deconvolve as deconvolve
    from wherefrom.api.demo import demo as demo
    from wherefrom.api.design import design as design
    from wherefrom.api.enrich import enrich as enrich
    from wherefrom.api.fetch import fetch as fetch
    from wherefrom.api.loci import loci as loci
    from wherefrom.api.offtargets import offtargets as offtargets
    from wherefrom.api.primers import primers as primers
    from wherefrom.api.regulators import regulators as regulators
    from wherefrom.api.summarize import summarize as summarize
    from wherefrom.api.titration import titration as titration
    from wherefrom.api.train import train as train
    from wherefrom.cycles.clustering.estimator import ReplicateMixture as ReplicateMixture

# Importing a subpackage binds its name here, once. The name `loci` belongs to the function.
importlib.import_module("wherefrom.loci")
del globals()["loci"]

__version__ = VERSION
__all__ = ["InputError", "MissingExtraError", "OptionError", "ReplicateMixture"]
__all__ += [module.name for module in pkgutil.iter_modules(api.__path__) if module.name != "models"]


def __getattr__(name: str) -> Any:
    """Load a function on first use, so that importing the package, and `--help`, stay quick."""
    if name not in __all__:
        raise AttributeError(f"module 'wherefrom' has no attribute {name!r}")
    module = "cycles.clustering.estimator" if name == "ReplicateMixture" else f"api.{name}"
    return getattr(importlib.import_module(f"wherefrom.{module}"), name)


def __dir__() -> list[str]:
    return list(__all__)
