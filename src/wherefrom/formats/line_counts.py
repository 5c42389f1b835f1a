"""Counting a file's lines or records without holding them, to refuse too many."""

from wherefrom.formats.files import PathLike, open_binary


def holds_more(path: PathLike, mark: bytes, most: int) -> bool:
    """Whether the unpacked content has more than `most` of a byte."""
    count = 0
    with open_binary(path) as stream:
        while count <= most and (block := stream.read(1 << 22)):
            count += block.count(mark)
    return count > most
