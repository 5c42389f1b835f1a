"""The gene lists of a run, and the same lists in the names of a database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from wherefrom.core.errors import InputError, counted, listing
from wherefrom.core.gene_sets import Catalogue
from wherefrom.core.run import left_out, note, note_left_out
from wherefrom.enrichment.identifiers import Matches, match_ids

_TOP_GENES = 500


@dataclass(frozen=True)
class GeneLists:
    lists: dict[str, pd.Series]  # each indexed by id; a smaller value ranks higher, and equal values tie
    background: list[str] | None = None  # every id that could have been listed, if that is known
    ranked: bool = False
    tables: Sequence[pd.DataFrame] = ()  # that may map the ids, the user's own first
    species: str | None = None  # as the user named it

    def listed(self) -> list[str]:
        return list(dict.fromkeys(name for order in self.lists.values() for name in order.index.tolist()))

    def ids(self) -> list[str]:
        return list(dict.fromkeys([*self.listed(), *(self.background or [])]))


def top_genes(lists: GeneLists, top: int | None) -> GeneLists:
    """Each ranking's top genes as a plain list, against all of its genes."""
    background = lists.background or lists.listed()
    size = top or max(min(_TOP_GENES, len(background) // 10), 1)
    # Genes that tie across the cut stay out together; otherwise the file's order would choose among them.
    heads = {name: order[order.rank(method="max") <= size] for name, order in lists.lists.items()}
    if not any(map(len, heads.values())):
        raise InputError(f"More than {size:,} genes tie for the first place. Raise --top.")
    taken = counted(size, "gene")
    note(f"Took up to {taken} from the top of each ranked list (--top), against all {len(background):,}.")
    heads = {name: order for name, order in heads.items() if len(order)}
    return replace(lists, lists=heads, background=background, ranked=False)


def match_lists(lists: GeneLists, catalogue: Catalogue) -> tuple[GeneLists, pd.DataFrame]:
    """The lists by gene, best first and within their background; and a table of what each listed id matched."""
    listed, background = lists.listed(), lists.background or []
    matches = match_ids(lists.ids(), catalogue, lists.tables, lists.species)
    gene_of, found = matches.genes, sum(name in matches.known for name in listed)
    text = f"Matched {found:,} of {counted(len(listed), 'listed id')} ({found / len(listed):.0%})"
    outside = _outside(listed, background, matches) if background else set()
    if background:
        text += f" and {sum(name in matches.known for name in background) / len(background):.0%} of the background"
    note(f"{text} to {catalogue.source}.")
    if merged := len(listed) - len({gene_of[name] for name in listed}):
        best = ", at its best rank" if lists.ranked else ""
        note(f"{counted(merged, 'listed id')} named a gene that another id names too. Each gene counts once{best}.")
    left_out((name for name in listed if name not in matches.known), f"not found in {Path(catalogue.source).name}")
    by_gene = {}
    for name, order in lists.lists.items():
        order = order[~order.index.isin(outside)].sort_values(kind="stable")
        genes = pd.Index([gene_of[one] for one in order.index.tolist()], dtype=object)
        by_gene[name] = order.set_axis(genes)[~genes.duplicated()]
    tested = list(dict.fromkeys(gene_of[name] for name in background))
    table = {"id": listed, "gene": [matches.known.get(name, "") for name in listed], "database": catalogue.source}
    return GeneLists(by_gene, tested or None, lists.ranked), pd.DataFrame(table)


def _outside(listed: list[str], background: list[str], matches: Matches) -> set[str]:
    """The listed ids that the background lacks. One that does not fit the lists is refused."""
    tested = {matches.genes[name] for name in background}
    outside = [name for name in listed if matches.genes[name] not in tested]
    if len(outside) > len(listed) / 2:
        raise InputError(
            f"{len(outside):,} of the {len(listed):,} listed ids ({listing(outside, 3)}) are not in the background "
            f"({listing(background, 3)}). The background must hold every gene tested, the listed ones included."
        )
    note_left_out(outside, "listed id", "not in the background")
    left_out(outside, "not in the background")
    rest = set(background) - set(listed)
    covered = sum(name in matches.mapped or name in matches.known for name in rest)
    if len(matches.mapped.intersection(listed)) > len(listed) / 2 and covered < len(rest) / 5:
        raise InputError(
            "The listed ids can be mapped but those of the background cannot, so everything would look enriched. "
            "Give --mapping a table of all the genes tested."
        )
    return set(outside)
