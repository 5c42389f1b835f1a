"""`fetch`: the only function that downloads anything."""

import contextvars
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from wherefrom.core.errors import InputError, require
from wherefrom.core.run import command, note, record_input
from wherefrom.enrichment.species import find_species
from wherefrom.formats.files import PathLike
from wherefrom.formats.genes.go import read_gaf, read_obo
from wherefrom.inputs.set_collections import cached_files
from wherefrom.report.page import Page, Section, Table
from wherefrom.report.result import Result

ONTOLOGY_URL = "https://purl.obolibrary.org/obo/go/go-basic.obo"
ANNOTATIONS_URL = "https://current.geneontology.org/annotations/gaf/"


class FetchResult(Result):
    """Where the two files are. `write` saves a record of them, not copies."""

    ontology: Path
    annotations: Path
    cached: pd.DataFrame

    @property
    def answer(self) -> str:
        return f"GO {self.summary['go_release']} and its {self.summary['species']} annotations are in the cache."

    def page(self) -> Page:
        release = self.summary["go_release"]
        methods = f"The Gene Ontology (release {release}) and its annotations came from the GO Consortium."
        return Page("Gene Ontology files", [Section("Files", [Table(self.cached)])], methods)


@command
def fetch(
    species: str,
    *,
    cache: PathLike | None = None,
    mirror: str | None = None,
    update: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> FetchResult:
    """Download the Gene Ontology and a species' annotations, unless they are in the cache already.

    Args:
        species: A common name, a Latin name or a taxon number.
        cache: The folder to keep the files in; by default $WHEREFROM_CACHE, or else the user's cache folder.
        mirror: The address of a folder that holds both files, in place of the GO Consortium's.
        update: Replace the cached files, once the new ones have arrived whole.
        seed: Has no effect: nothing here is random.
        threads: Has no effect.

    Returns:
        A result with the paths of the two files, `ontology` and `annotations`.

    Example:
        >>> import wherefrom
        >>> wherefrom.fetch("mouse").ontology.name
        'go-basic.obo'
    """
    ontology, annotations = paths = cached_files(species, cache)
    if update or not all(path.is_file() for path in paths):
        folder = mirror and mirror.rstrip("/") + "/"
        urls = folder + ontology.name if folder else ONTOLOGY_URL, (folder or ANNOTATIONS_URL) + annotations.name
        _refresh(paths, urls)
    else:
        note("Both files are in the cache already. --update downloads the current release.")
    if cache is not None:
        note(f"For `enrich --species` to find these files, set WHEREFROM_CACHE to {cache}.")
    record_input(annotations)
    summary = {"species": find_species(species).name, "go_release": read_obo(ontology)[2]}
    cached = pd.DataFrame({"path": map(str, paths), "bytes": [path.stat().st_size for path in paths]})
    return FetchResult(summary=summary, ontology=ontology, annotations=annotations, cached=cached)


def _refresh(paths: tuple[Path, Path], urls: tuple[str, str]) -> None:
    download = require("pooch", extra="fetch").HTTPDownloader(chunk_size=1 << 18, timeout=60)
    readers: list[Callable[[Path], object]] = [read_obo, read_gaf]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=paths[0].parent) as scratch:
        for path, url, read in zip(paths, urls, readers, strict=True):
            note(f"Downloading {url}")
            try:
                download(url, str(Path(scratch, path.name)), None)
                # A release has no fixed checksum, so reading the file is the check. It is not yet an input of the run.
                contextvars.Context().run(read, Path(scratch, path.name))
            except OSError as error:
                raise InputError(
                    f"Could not download {url} ({error}). Without a connection, copy the two files from another "
                    "machine and give them to `enrich` with --ontology and --annotations."
                ) from error
            except InputError as error:
                raise InputError(f"The server did not send whole GO files; the cache is unchanged. {error}") from error
        for path in paths:
            Path(scratch, path.name).replace(path)
