"""Failures that a user can act on. The command prints these without a traceback."""

import importlib
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """The data cannot be used; the message names the cause."""


class OptionError(ValueError):
    """An option is out of range or contradicts another."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


def require(module: str, *, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(f'This needs {module}. Install it with: pip install "wherefrom[{extra}]"') from error


def listing(names: Iterable[object], limit: int = 5) -> str:
    """Name the first few items for a message: 'a, b and 7 more'."""
    texts = [str(name) for name in names]
    if len(texts) > limit:
        texts[limit:] = [f"{len(texts) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """'1 gene', '2,000 genes'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
