"""Measuring a file without holding any of it in memory, to refuse one that is too large."""

from wherefrom.core.errors import InputError
from wherefrom.formats.files import PathLike, existing_file, open_binary


def refuse_larger(path: PathLike, megabytes: int, kind: str, advice: str = "") -> None:
    """The limit applies to the unpacked content, of which a compressed file's size says little."""
    limit, size = megabytes * 10**6, existing_file(path).stat().st_size
    if size > limit or holds_more(path, b"", limit):
        raise InputError(f"{path} is too large. {kind} may hold {megabytes:,} MB, unpacked. {advice}".rstrip())


def holds_more(path: PathLike, mark: bytes, most: int) -> bool:
    """Whether the unpacked content has more than `most` of a byte, or of all bytes if `mark` is empty."""
    count = 0
    with open_binary(path) as stream:
        while count <= most and (block := stream.read(1 << 18)):
            count += block.count(mark) if mark else len(block)
    return count > most
