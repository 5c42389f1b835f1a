"""Where `fetch` keeps a species' Gene Ontology files."""

import os
from pathlib import Path

from wherefrom.core.errors import require
from wherefrom.core.species import find_species
from wherefrom.formats.files import PathLike

_LAYOUT = "go-v1"


def cached_files(species: str, cache: PathLike | None = None) -> tuple[Path, Path]:
    """A species' ontology and annotations. Each species has its own ontology, so the two are of one release."""
    found = find_species(species)
    root = cache or os.environ.get("WHEREFROM_CACHE") or require("pooch", extra="fetch").os_cache("wherefrom")
    folder = Path(root) / _LAYOUT / found.name
    return folder / "go-basic.obo", folder / f"{found.go_file}.gaf.gz"
