"""Reading YAML, and so JSON, as plain values."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor

from brachis.errors import FileError
from brachis.files import PathLike


class _WithAngles(SafeConstructor):
    """ROS's files mark angles with !degrees or !radians."""


for _tag, _convert in (("!degrees", math.radians), ("!radians", float)):
    _WithAngles.add_constructor(_tag, lambda _, node, convert=_convert: convert(float(node.value)))


def read_yaml(path: PathLike) -> Any:
    """The file's one document, which may end in "---". A repeated key is an error."""
    reader = YAML(typ="safe")
    reader.Constructor = _WithAngles
    try:
        written = Path(path).read_bytes()
        documents = [each for each in reader.load_all(written) if each is not None]
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        cause = getattr(error, "problem", None) or error
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        hint = " It has no-break spaces; retype them." if "\xa0".encode() in written else ""
        raise FileError(f"{path}{place} is not valid YAML: {cause}.{hint}") from None
    if len(documents) != 1:
        raise FileError(f"{path} holds {len(documents)} YAML documents, where one is needed.")
    return documents[0]
