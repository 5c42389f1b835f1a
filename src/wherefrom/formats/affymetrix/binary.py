"""Reading files whose stated sizes and offsets cannot be trusted."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wherefrom.core.errors import InputError


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Put a file's name before a parser's account of what is wrong with "it"."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot use {file}: {error}.") from None


class Cursor:
    """A position in a file's bytes. Every read is checked against the end, so no header can ask for more."""

    def __init__(self, content: bytes, byte_order: str) -> None:
        self.content, self.byte_order, self.position = content, byte_order, 0

    def skip(self, size: int) -> int:
        """Move on by `size` bytes and return where they began."""
        start = self.position
        if size < 0 or start < 0:
            raise InputError("it is damaged: a header gives a negative size or position")
        if start + size > len(self.content):
            raise InputError(
                f"it is truncated or damaged: a header calls for {start + size:,} bytes where there are "
                f"{len(self.content):,}"
            )
        self.position += size
        return start

    def take(self, size: int) -> bytes:
        return self.content[self.skip(size) : self.position]

    def unpack(self, fields: str) -> tuple[Any, ...]:
        fields = self.byte_order + fields
        return struct.unpack_from(fields, self.content, self.skip(struct.calcsize(fields)))

    def count(self) -> int:
        """A 32-bit size or number of items."""
        (number,) = self.unpack("i")
        if number < 0:
            raise InputError(f"it is damaged: a header gives an absurd size of {number:,}")
        return int(number)

    def string(self) -> bytes:
        return self.take(self.count())

    def wide_string(self) -> str:
        return self.take(2 * self.count()).decode("utf-16-be", "replace")
