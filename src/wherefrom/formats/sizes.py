"""Refusing a file that is too large before any of it is held in memory."""

from wherefrom.core.errors import InputError
from wherefrom.formats.files import PathLike, existing_file, open_binary


def refuse_larger(path: PathLike, megabytes: int, kind: str, advice: str = "") -> None:
    """The limit applies to the unpacked content, of which a compressed file's size says little."""
    limit, size = megabytes * 10**6, existing_file(path).stat().st_size
    if size <= limit:
        size = 0
        with open_binary(path) as stream:
            while size <= limit and (block := stream.read(1 << 22)):
                size += len(block)
    if size > limit:
        raise InputError(f"{path} is too large. {kind} may hold {megabytes:,} MB, unpacked. {advice}".rstrip())
