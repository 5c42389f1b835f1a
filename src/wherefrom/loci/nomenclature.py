"""What the name of a repeat model says about it, by the conventions of Repbase, Dfam and RepeatModeler."""

import re

# MER numbers are shared between LTR elements and DNA transposons, so the LTR ones are listed.
_LTR_MERS = (
    "4|9|11|21|31|34|39|41|48|49|50|51|52|54|57|61|65|66|67|68|70|72|73|74|76|77|83|84|87|88|89|90|92|95|101|110|129"
)
_CLASSES = {
    "Simple_repeat": r"\(.*\)n$|[ACGT]+[-_]rich$",
    "LTR": rf".*(LTR|ERV|[-_]int$|[-_]I$)|MER({_LTR_MERS})(\D|$)|MLT[12]|MST[A-D]|THE1|HUERS|Harlequin|PABL|PRIMA|LOR1"
    r"|MamGyp|MamRep(605|1151|1527)|Gypsy|Copia|BEL\d*[-_]|IAP|ORR1|MT[A-E2]|ETn|MuLV|MMTV|MuRRS",
    "LINE": r"L[1-5](\D|$)|Lx|HAL1|CR1|RTE|MamRTE|Plat_L3|X\d+\w?_LINE|Jockey",
    "SINE": r"Alu|MIR|F[LR]?AM|.*SINE|B[1-4](\D|$)|PB1|ID\d?(_|$)",
    "Retroposon": r"SVA",
    "DNA": r"MER\d|Charlie|Tigger|Zaphod|Arthur|Kanga|Ricksha|Looper|Cheshire|MADE|HSMAR|Mariner|hAT|.*_DNA$",
}
_CLASS_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _CLASSES.items()}
_INTERNAL_SUFFIX = re.compile(r"([-_](int|I))+(?=$|_[A-Z][A-Za-z]{1,3}$)|[-_]INT$")
_LTR_SUFFIX = re.compile(r"[-_]LTR\w?(?=$|_[A-Z][A-Za-z]{1,3}$)")
_PROVIRUS = re.compile(r"[HM]?ERV|HUERS|Harlequin")
DE_NOVO = re.compile(r"(rnd|ltr)-\d+_family-\d+|TE_\d+|DR\d{7}")  # serial numbers, which say nothing of a model
_SUBFAMILY = re.compile(r"Alu|MIR|MST|SVA|[A-Za-z_-]+\d+")


def class_of(name: str) -> str:
    """The repeat class, or "Unknown". For files that do not state it."""
    return next((label for label, pattern in _CLASS_PATTERNS.items() if pattern.match(name)), "Unknown")


def names_internal_region(name: str) -> bool:
    return bool(_INTERNAL_SUFFIX.search(name) or (_PROVIRUS.match(name) and "LTR" not in name))


def element_of(name: str) -> str:
    """The name without the mark of its part: HERVK-int is HERVK, Gypsy-2_LTR is Gypsy-2, L1HS_3end is L1HS."""
    bare = _LTR_SUFFIX.sub("", _INTERNAL_SUFFIX.sub("", name))
    return re.sub(r"_(5end|orf2|3end)$", "", bare) or name


def stem_of(name: str) -> str:
    """What sister models share: MER41 for MER41B and MER41-int, L1 for L1PA3."""
    element = element_of(name)
    match = None if DE_NOVO.match(name) else _SUBFAMILY.match(element)
    return match.group() if match else element


def safe_name(text: str) -> str:
    """The text as it may stand in a locus or region name, which no spreadsheet takes for a formula."""
    return re.sub(r"[^\w.-]+", "_", text, flags=re.ASCII).lstrip("_-").rstrip("_") or "unnamed"
