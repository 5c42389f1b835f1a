"""Names of samples, columns and labels, as different people and programs spell them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache, partial
from itertools import combinations

import pandas as pd

from wherefrom.core.errors import InputError, listing

_BATCH_NAME = re.compile(
    r"\b(id|(batch|lane|run|plate|donor|litter|cage|subject|patient|site|block|chip|flowcell|operator|pair|mouse"
    r"|animal|rat|individual|participant|volunteer|person|replicate|rep) ?(id|no|nr|num|number)?)$"
)
# What sequencers, aligners and counters add to a sample's name, and R to that.
_FILE_ENDING = re.compile(
    r"(?:\.(?:bam\.[tc]|cel|bam|sam|cram|fastq|fq|fcs|gz|txt|tsv|csv|tab(?:ular)?|out|sf|h5|results|cnttable|cnt)"
    r"|\.*(?:aligned|sortedbycoord|totranscriptome|readspergene|accepted\.hits))$"
)
_STEP_ENDING = re.compile(
    r"\.+(?:sort(?:ed)?|markdup|mkdup|dedup(?:licated)?|rmdup|nodup|marked|trim(?:med)?|filtered|merged|uniq(?:ue)?"
    r"|mapped|star|hisat2?|tophat2?|bowtie2?|bwa|salmon|kallisto|rsem|htseq|featurecounts?|quant|abundance|genes?"
    r"|isoforms|counts?|readcounts?|raw|reads|tpm|fpkm|rpkm|cpm|val\.[12]|r1|(?:r2\.)?001|l00\d|s\d+)$"
)
_LABEL = re.compile(r"^(?:sample|(?:raw\.?|read\.?)?counts?|tpm|fpkm|rpkm|cpm)\.")
_MOST_WORDS = 24
_Way = Callable[[list[str], list[str]], dict[str, str]]
_CONTROL = re.compile(
    r"controls?|ctrl|ctl|wt|wild.?type|untreated|unstimulated|uninfected|vehicle|dmso|pbs|saline|placebo|sham|mock"
    r"|none|scrambled?|normal|healthy|baseline|before|pre"
)


def name_key(name: object) -> str:
    """A column or label name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


@lru_cache(maxsize=1 << 16)
def _as_r_would(name: str) -> str:
    """R turns `8dpp-1` into `X8dpp.1`; people write `_` or a space in the same places."""
    return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", name.strip().casefold()))


@lru_cache(maxsize=1 << 16)
def _stems(name: str) -> list[str]:
    """A file's name less one ending after another. After those come its folders, which may name the sample."""
    stems: list[str] = []
    for part in reversed(re.split(r"[/\\]", name.strip())):
        stems.append(_as_r_would(part))
        while ending := _FILE_ENDING.search(stems[-1]) or _STEP_ENDING.search(stems[-1]):
            stems.append(stems[-1][: ending.start()])
    return stems + [_LABEL.sub("", stem) for stem in stems if _LABEL.match(stem)]


@lru_cache(maxsize=1 << 16)
def _file_stem(name: str) -> str:
    stem = _as_r_would(re.split(r"[/\\]", name.strip())[-1])
    return re.sub(r"(\.sorted)?\.(cel|bam|sam|cram|fastq|fq|fcs)(\.gz)?$", "", stem)


def _as_number(name: str) -> str:
    """A spreadsheet turns the sample `007` into `7`, and pandas turns `1` into `1.0`."""
    return repr(float(name.replace(",", "."))) if re.fullmatch(r"-?\d{1,12}([.,]\d+)?", name.strip()) else name


def _accession(name: str) -> str:
    """GEO names a file `GSM123_liver_1`, and its sheets say `GSM123`."""
    return re.sub(r"^(gsm\d+)\D.*", r"\1", name.strip().casefold())


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def match_names(wanted: Iterable[str], available: Iterable[str], *, files: bool = True) -> dict[str, str]:
    """Pair each wanted name with its spelling among the available ones. A doubtful name stays unpaired.

    With `files`, a name may also be the part of a file's name that a pipeline left of it.
    """
    left, right = list(dict.fromkeys(wanted)), list(dict.fromkeys(available))
    pairs: dict[str, str] = {}
    for find in _SPELLINGS + _FILE_NAMES * files:
        pairs |= find(left, right)
        taken = set(pairs.values())
        left, right = [name for name in left if name not in pairs], [name for name in right if name not in taken]
        if not left or not right:
            break
    return pairs


def shared_samples(wanted: Collection[str], ours: str, available: Collection[str], theirs: str) -> dict[str, str]:
    """`match_names` in the order of the wanted names, or an error that shows how the two sources spell theirs."""
    if not (pairs := match_names(wanted, available)):
        raise InputError(
            f"No sample name is shared: {theirs} has {listing(available, 3)}; {ours} has {listing(wanted, 3)}. "
            "Samples are matched by name, so use the same names in both."
        )
    return {name: pairs[name] for name in wanted if name in pairs}


def _by_spelling(spelling: Callable[[str], str], left: list[str], right: list[str]) -> dict[str, str]:
    ours, theirs = _unique_by(spelling, left), _unique_by(spelling, right)
    return {name: theirs[key] for key, name in ours.items() if key in theirs}


def _by_stem(names: list[str], files: list[str]) -> dict[str, str]:
    spelled = _unique_by(_as_r_would, names)
    found = [(next((stem for stem in _stems(file) if stem in spelled), ""), file) for file in files]
    uses = Counter(stem for stem, _ in found)
    return {spelled[stem]: file for stem, file in found if stem and uses[stem] == 1}


def _by_own_part(names: list[str], files: list[str]) -> dict[str, str]:
    """One pipeline puts the sample's name at the same place in all its files, whatever it puts around it."""
    words = {file: _as_r_would(file).split(".") for file in files}
    if len({parts[-1] for parts in words.values()}) > 1 or files[0][-1:].isdigit():  # no word ends them all
        words = {file: parts for file, parts in words.items() if _FILE_ENDING.search(_as_r_would(file))}
    spelled, most = _unique_by(_as_r_would, names), min(max(map(len, words.values()), default=0), _MOST_WORDS)
    found = []
    for start, stop in combinations(range(most), 2):
        cut = {".".join(parts[start : stop - most]): file for file, parts in words.items()}
        pairs = {spelled[key]: file for key, file in cut.items() if key in spelled}
        if len(cut) == len(words) and len(pairs) >= max(2, min(len(words), len(names)) / 2):
            found.append(pairs)
    best = [pairs for pairs in found if len(pairs) == max(map(len, found))]
    return best[0] if best and all(pairs == best[0] for pairs in best) else {}


def _turned(find: _Way, left: list[str], right: list[str]) -> dict[str, str]:
    return {ours: theirs for theirs, ours in find(right, left).items()}


_SPELLINGS: tuple[_Way, ...] = tuple(
    partial(_by_spelling, spelling) for spelling in (str, _plain, _as_number, _as_r_would, _file_stem, _accession)
)
# Endings are cut from one side at a time, or WT_S1 and WT_S2 would be the same sample.
_FILE_NAMES: tuple[_Way, ...] = (_by_stem, partial(_turned, _by_stem), _by_own_part, partial(_turned, _by_own_part))


def _unique_by(spelling: Callable[[str], str], names: list[str]) -> dict[str, str]:
    keys = [spelling(name) for name in names]
    uses = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if uses[key] == 1}


def resolve_names(wanted: Sequence[str], available: Iterable[str], kind: str) -> list[str]:
    """The available spelling of each name that a user typed, or an error that lists the choices."""
    choices = list(available)
    pairs = match_names(wanted, choices, files=kind == "sample")
    if unknown := [name for name in wanted if name not in pairs]:
        raise InputError(f"There is no {kind} named {listing(unknown)}. The choices are {listing(choices, 12)}.")
    return [pairs[name] for name in wanted]


def one_spelling(labels: pd.Series) -> pd.Series:
    """Labels that differ only in case, spacing or a final full stop, all spelled as the first of them is."""
    first: dict[str, str] = {}
    keys = {
        label: " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
        for label in labels.unique()
    }
    return labels.map({label: first.setdefault(key, label) for label, key in keys.items()})


def names_a_control(level: str) -> bool:
    return bool(_CONTROL.fullmatch(unicodedata.normalize("NFKC", level).casefold().rstrip(".")))


def natural_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels, with `8 dpp` before `10 dpp`."""

    def key(label: str) -> list[str | float]:
        parts = re.split(r"((?:^-)?\d+(?:\.\d+)?)", label.casefold())
        return [float(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(dict.fromkeys(labels), key=key)


def name_words(name: object) -> str:
    """The words of a column's name, in lower case: `PatientID` and `patient_id` are both `patient id`."""
    return " ".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).casefold()))


def names_a_batch(column: str) -> bool:
    """Whether a column's numbers are labels: batch 3 is not three times batch 1."""
    # The last word decides, so that `donor_age` stays a number.
    return bool(_BATCH_NAME.search(name_words(column)))
