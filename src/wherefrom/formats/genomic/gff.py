"""GTF and GFF3: the ninth column, and which lines make up each locus. The order of the lines means nothing."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from sys import intern
from typing import NamedTuple
from urllib.parse import unquote

from wherefrom.core.errors import counted, listing
from wherefrom.core.run import note

LABELS = ("family", "structure", "repertoire", "region")
# Transcripts of one gene overlap or lie close. Hardly a gene is longer than this.
_WIDEST_GAP = 1_000_000
_DEEPEST_NESTING = 50

# A comment, or a key and its value, which may hold a semicolon if it is quoted.
_GTF_ATTRIBUTE = re.compile(r'(?:#.*|([^\s;]++)\s++"?+((?<=")[^"]*+|(?:[^;]*[^\s;])?))[";\s]*+')
_USUAL_IDS = re.compile(
    r'gene_id "([^"]++)";(?: \w++ "[^"]*+";)*? transcript_id "([^"]++)"|(?:ID=([^;%]++);)?Parent=([^;]++)'
)
_RARE_WORDS = ("locus", "class_id", "_dup", "gene_id=", "geneID=", *LABELS)
_GFF3_ATTRIBUTE = re.compile(r"([^;=\s]++) *+=([^;]*+)")
_QUOTED_TWICE = re.compile(r'"?\S+ +(\\"|""(?=[^;]))')  # by R and by spreadsheets
_COPY_SUFFIX = re.compile(r"_(dup)?\d+$")  # UCSC's mark on a transcript that it places again
_NO_LABELS = ("",) * len(LABELS)
# What each type of the Sequence Ontology is to us. The first match decides.
_ROLES = {
    "alignment": "match",
    "gene": r"gene$|gene_segment$",
    "repeat": r"transpos|repeat|mobile|provir|ltr|/|^(line|sine)",
    "transcript": r"rna$|transcript$",
    "exon": r"exon$",
    "coding": r"^cds$|utr|_codon$",
    "sequence": r"^(region|chromosome|contig|scaffold|supercontig)$",
}
# The lines that give a locus its bases: the first of these groups that it has.
_BASES = ({"exon"}, {"repeat"}, {"coding"})
_START = attrgetter("start")


class GffLine(NamedTuple):
    chrom: str
    start: int
    end: int
    strand: str
    kind: str
    locus: str  # as the user set it, to be taken whole
    gene: str
    transcript: str
    id: str
    parents: str
    name: str
    labels: tuple[str, ...]


def feature_attributes(text: str) -> dict[str, str]:
    """The ninth column. `Parent` keeps its escapes, since a comma there separates and `%2C` does not."""
    text = text.strip()
    if "=" in text.partition(" ")[0]:
        pairs = dict(_GFF3_ATTRIBUTE.findall(text.strip('"') if text[0] == '"' else text))
        if "%" in text:
            return {key: value if key == "Parent" else unquote(value) for key, value in pairs.items()}
        return pairs
    if ('""' in text or "\\" in text) and (quoted := _QUOTED_TWICE.match(text)):
        text = text.replace(quoted[1], '"')
    return dict(_GTF_ATTRIBUTE.findall(text.lstrip('"')))


def parse_feature(place: tuple[str, int, int, str], kind: str, text: str) -> GffLine:
    # Most lines of a large file hold many attributes, of which only the first ids matter.
    if usual := _USUAL_IDS.match(text):
        for word in _RARE_WORDS:
            if word in text:
                break
        else:
            gene, transcript, own, parents = usual.groups("")
            ids = "", intern(gene), intern(transcript), own, intern(parents), ""
            return GffLine._make((*place, intern(kind), *ids, _NO_LABELS))
    attributes = feature_attributes(text)
    get = attributes.get
    gene, transcript = get("gene_id") or get("geneID", ""), get("transcript_id", "")
    labels: tuple[str, ...] = _NO_LABELS
    if not attributes.keys().isdisjoint(LABELS):
        labels = tuple("" if (label := get(name, "")) == "." else label for name in LABELS)
    # In the repeat tracks of TEtranscripts and UCSC, gene_id names the family and transcript_id the copy.
    if "class_id" in attributes or ("_dup" in transcript and transcript.startswith(f"{gene}_dup")):
        gene, labels = transcript, (gene, *labels[1:])
    # AUGUSTUS names its genes and transcripts with a bare word.
    own = get("ID", "") if attributes else text.strip(' .;"')
    name = get("Name") or get("name") or get("gene_name", "")
    names = get("locus", ""), intern(gene), intern(transcript), own, intern(get("Parent", "")), name
    return GffLine._make((*place, intern(kind), *names, labels))


def gather_loci(features: list[GffLine], *, genes_only: bool) -> Iterator[tuple[str, list[GffLine]]]:
    """Each locus's name and the features that give it its bases.

    Beside genes, other features are no loci; but repeats are, unless `genes_only`.
    """
    owners, members = _Owners(features), dict[tuple[str, str], list[GffLine]]()
    for feature in features:
        for owner in (feature.gene,) if feature.gene and not (feature.parents or feature.locus) else owners.of(feature):
            members.setdefault((owner, feature.chrom), []).append(feature)
    roles = {key: set(map(_role, {feature.kind for feature in group})) for key, group in members.items()}
    genes = {key for key, own in roles.items() if _is_gene(own)}
    has_genes = bool(genes) if genes_only else any("gene" in own for own in roles.values())
    left_out, copied = Counter[str](), []
    for key, group in members.items():
        name, first, own = key[0], group[0], roles[key]
        named = key in genes or first.locus or (first.gene and "alignment" not in own)
        whole_sequence = own == {"sequence"} and first.start == 0 and first.id
        if not named and (whole_sequence or (has_genes and (genes_only or "repeat" not in own))):
            left_out[first.kind] += 1
            continue
        copies = [group] if first.locus or len(group) == 1 else _copies(group)
        copied += [name] * (len(copies) > 1)
        for copy in copies:
            yield name if len(copies) == 1 else f"{name}_{first.chrom}_{min(map(_START, copy))}", _with_bases(copy)
    if left_out:
        kinds = listing(f"{kind} ({count:,})" for kind, count in left_out.most_common())
        note(f"Left out {counted(left_out.total(), 'feature')} of types that are no genes: {kinds}.")
    if copied:
        note(f"One id lies in several places for {listing(copied)}. Each copy is a locus, named with its place.")


@cache
def _role(kind: str) -> str:
    return next((role for role, pattern in _ROLES.items() if re.search(pattern, kind, re.IGNORECASE)), "other")


def _is_gene(roles: set[str]) -> bool:
    """Exons or a CDS make a gene, unless they are parts of an alignment or a repeat."""
    return bool(roles & {"gene", "transcript"} or (roles & {"exon", "coding"} and not roles & {"alignment", "repeat"}))


class _Owners:
    """Leads from a feature, through its parents, to the names of its loci. An exon may belong to two genes."""

    def __init__(self, features: list[GffLine]) -> None:
        self._gene_of = {f.transcript: f.locus or f.gene for f in features if f.transcript and (f.locus or f.gene)}
        self._defined: dict[tuple[str, str], list[GffLine]] = {}
        self._known: dict[GffLine, list[str]] = {}
        self._children: dict[tuple[str, str], list[str]] = {}  # the loci of all lines with these parents
        wanted = {unquote(name) for names in {feature.parents for feature in features} for name in names.split(",")}
        for feature in sorted((feature for feature in features if feature.id and feature.id in wanted), key=_START):
            self._defined.setdefault((feature.chrom, feature.id), []).append(feature)

    def of(self, feature: GffLine, depth: int = 0) -> list[str]:
        # A gene's parent is an operon or a chromosome.
        if not feature.parents or depth > _DEEPEST_NESTING or _role(feature.kind) == "gene":
            return [self._name(feature, feature.id)]
        if known := self._children.get((feature.chrom, feature.parents)):
            return known
        names, is_for_all = [], True
        for name in map(unquote, feature.parents.split(",")):
            lines = self._defined.get((feature.chrom, name))
            # Where files were joined an id recurs, and the parent is the line that holds the child.
            parent = lines[max(bisect_right(lines, feature.start, key=_START) - 1, 0)] if lines else None
            is_for_all &= parent is not None and len(lines or ()) == 1 and _role(parent.kind) != "sequence"
            if parent is None or _role(parent.kind) == "sequence":
                names.append(self._name(feature, feature.id if parent else name))
                continue
            if parent not in self._known:
                self._known[parent] = [self._name(parent, parent.id)]  # which ends a circle of parents
                self._known[parent] = self.of(parent, depth + 1)
            names += self._known[parent]
        names = list(dict.fromkeys(names))
        if is_for_all:
            self._children[feature.chrom, feature.parents] = names
        return names

    def _name(self, feature: GffLine, own: str) -> str:
        own = feature.transcript or own
        named = feature.locus or feature.gene or self._gene_of.get(own) or own or feature.name
        return named or f"{feature.chrom}:{feature.start}-{feature.end}"


def _copies(group: list[GffLine]) -> list[list[GffLine]]:
    """Part the features of one id by strand, and where they lie apart with no gene or transcript across the gap."""
    if {feature.strand for feature in _with_bases(group)} >= {"+", "-"}:
        sides = ([feature for feature in group if (feature.strand == "-") == minus] for minus in (False, True))
        return [copy for side in sides for copy in _copies(side)]
    genes = [feature for feature in group if _role(feature.kind) == "gene"]
    if len(genes) == 1:
        return [group]
    transcripts = {feature.transcript for feature in group}
    originals = {_COPY_SUFFIX.sub("", name) for name in filter(_COPY_SUFFIX.search, transcripts)}
    gap = 0 if genes or originals & transcripts else _WIDEST_GAP
    ends = {feature.transcript: feature.end for feature in sorted(group, key=attrgetter("end")) if feature.transcript}
    copies: list[list[GffLine]] = []
    reach = -_WIDEST_GAP - 1
    for feature in sorted(group, key=_START):
        if feature.start > reach + gap:
            copies.append([])
        copies[-1].append(feature)
        # Older tables give both copies one transcript id, which then spans more than any gene.
        end = ends.get(feature.transcript, feature.end)
        reach = max(reach, feature.end, end if end - feature.start < 3 * _WIDEST_GAP else 0)
    return copies if len(copies) > 1 else [group]


def _with_bases(features: list[GffLine]) -> list[GffLine]:
    for roles in _BASES:
        if chosen := [feature for feature in features if _role(feature.kind) in roles]:
            return chosen
    return features
