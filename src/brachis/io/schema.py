"""Checking a YAML file against a schema, with errors that name the key."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from brachis.errors import FileError, InputError, unknown_name

Schema = TypeVar("Schema", bound=BaseModel)

LONGEST_VALUE_SHOWN = 60


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put the file or key that is being read in front of any error's message."""
    try:
        yield
    except (InputError, FileError) as error:
        raise FileError(f"{place}: {error}") from None


def tidied(
    written: Mapping[Any, Any], keys: Collection[str], may_be_empty: Callable[[str], bool]
) -> dict[str, Any]:
    """The entries that hold something, under `keys`, which match in any letter case."""
    tidy = {}
    for spelling, entry in written.items():
        key = str(spelling).lower().replace("-", "_")
        if key not in keys:
            raise unknown_name("key", spelling, keys)
        if key in tidy:
            raise InputError(f"The key {key!r} is there twice.")
        if entry is None and not may_be_empty(key):
            raise InputError(f"The key {key!r} is empty. Give it a value, or remove it.")
        tidy[key] = entry
    return {key: entry for key, entry in tidy.items() if entry is not None}


def validated(schema: type[Schema], contents: Any) -> Schema:
    """`contents` as an instance of `schema`, or an `InputError` about the first wrong key."""
    try:
        return schema.model_validate(contents)
    except ValidationError as failure:
        error = failure.errors()[0]
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error["loc"])
    if error["type"] == "missing":
        cause = "This key is missing."
    elif error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
    else:
        wanted = "Input should hold keys" if error["type"] == "model_type" else error["msg"]
        cause = f"{wanted}, but is {_shown(error['input'])}."
    raise InputError(f"{key[1:]}: {cause}" if key else cause)


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"a {'list' if isinstance(value, list) else 'mapping'} of {len(value)}"
    return "empty" if value is None else repr(value)[:LONGEST_VALUE_SHOWN]
