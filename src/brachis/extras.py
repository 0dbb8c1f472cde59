"""Importing the packages behind optional features."""

from importlib import import_module
from types import ModuleType

from brachis.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say which extra installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the package {error.name}. "
            f'In a clone of brachis, run: pip install ".[{extra}]"'
        ) from None
