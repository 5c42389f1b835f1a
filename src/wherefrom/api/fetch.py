"""`fetch`: the only function that downloads anything."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from wherefrom.core.errors import InputError, require
from wherefrom.core.run import note
from wherefrom.core.species import find_species
from wherefrom.formats.files import PathLike
from wherefrom.formats.go import read_gaf, read_obo

ONTOLOGY_URL = "https://purl.obolibrary.org/obo/go/go-basic.obo"
ANNOTATIONS_URL = "https://current.geneontology.org/annotations/gaf/"
_LAYOUT = "go-v1"


@dataclass(frozen=True)
class GoFiles:
    ontology: Path
    annotations: Path

    def exist(self) -> bool:
        return self.ontology.is_file() and self.annotations.is_file()


def cached_files(species: str, cache: PathLike | None = None) -> GoFiles:
    """Where a species' files are kept. Each has its own ontology, so that the two are always of one release."""
    root = cache or os.environ.get("WHEREFROM_CACHE") or require("pooch", extra="fetch").os_cache("wherefrom")
    found = find_species(species)
    folder = Path(root) / _LAYOUT / found.name
    return GoFiles(folder / "go-basic.obo", folder / f"{found.go_file}.gaf.gz")


def fetch(species: str, *, cache: PathLike | None = None, mirror: str | None = None, update: bool = False) -> GoFiles:
    """Download the Gene Ontology and a species' annotations, unless they are in the cache already.

    `cache` defaults to $WHEREFROM_CACHE, or else the user's cache folder. `mirror` is the address of a folder that
    holds both files. `update` replaces the cached files, once the new ones have arrived whole.
    """
    files = cached_files(species, cache)
    if files.exist() and not update:
        note("Both files are in the cache already. --update downloads the current release.")
        return files
    folder = f"{mirror.rstrip('/')}/" if mirror else None
    files.ontology.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=files.ontology.parent) as scratch:
        ontology = _download(
            folder + files.ontology.name if folder else ONTOLOGY_URL, Path(scratch), files.ontology.name
        )
        annotations = _download(
            (folder or ANNOTATIONS_URL) + files.annotations.name, Path(scratch), files.annotations.name
        )
        # The releases have no fixed checksums, so reading the files is the check that they are what was asked for.
        try:
            release, catalogue = read_obo(ontology).release, read_gaf(annotations).catalogue
        except InputError as error:
            raise InputError(
                f"The server sent something else than GO files; the cache is unchanged. {error}"
            ) from error
        ontology.replace(files.ontology)
        annotations.replace(files.annotations)
    note(f"Fetched GO {release} with annotations of {len(catalogue.genes):,} genes.")
    return files


def _download(url: str, folder: Path, name: str) -> Path:
    pooch = require("pooch", extra="fetch")
    note(f"Downloading {url}")
    try:
        pooch.HTTPDownloader(chunk_size=1 << 18, timeout=60)(url, str(folder / name), None)
    except OSError as error:
        raise InputError(
            f"Could not download {url} ({error}). Without a connection, copy the two files from another machine and "
            "give them to `enrich` with --ontology and --annotations."
        ) from error
    return folder / name
