"""Reading YAML, and so JSON, as plain values."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, YAMLError, load_all
from yaml.composer import Composer
from yaml.constructor import ConstructorError, SafeConstructor
from yaml.cyaml import CParser
from yaml.resolver import BaseResolver

from brachis.errors import FileError
from brachis.files import PathLike

TAG = "tag:yaml.org,2002:"
# Plain values as in YAML 1.2 and JSON. In 1.1, 1e-3 is text, 010 is eight and 1:30 is ninety.
PLAIN_VALUES = {
    "float": r"[-+]?(\d[\d_]*\.[\d_]*|\.\d[\d_]*|\d[\d_]*(?=[eE]))([eE][-+]?\d+)?"
    r"|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)",
    "int": r"[-+]?(\d[\d_]*|0x[0-9a-fA-F]+|0o[0-7]+)",
    "bool": "true|True|TRUE|false|False|FALSE",
    "null": "~|null|Null|NULL|",
    "merge": "<<",
}


class _Loader(Composer, CParser, SafeConstructor, BaseResolver):
    """libyaml parses, but Python composes: C's recursion would crash on a deeply nested file."""

    def __init__(self, written: bytes) -> None:
        CParser.__init__(self, written)
        for base in (Composer, SafeConstructor, BaseResolver):
            base.__init__(self)
        self._short: dict[str, Node] = {}

    def compose_scalar_node(self, anchor: Any) -> Any:
        """Equal small integers share a node, since an octomap lists a great many bytes."""
        event = self.peek_event()
        if anchor or event.tag or not event.implicit[0] or len(event.value) > 4:
            return super().compose_scalar_node(anchor)
        if node := self._short.get(event.value):
            self.get_event()
        elif (node := super().compose_scalar_node(anchor)).tag == TAG + "int":
            self._short[event.value] = node
        return node

    def compose_mapping_node(self, anchor: Any) -> MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f'found duplicate key "{key.value}"'
                raise ConstructorError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return node


for _name, _pattern in PLAIN_VALUES.items():
    _Loader.add_implicit_resolver(TAG + _name, re.compile(f"(?:{_pattern})$", re.ASCII), None)
_Loader.add_constructor(TAG + "int", lambda _, n: int(n.value, 0 if {*"xo"} & {*n.value} else 10))
# ROS's files mark angles with these tags.
_Loader.add_constructor("!degrees", lambda _, node: math.radians(float(node.value)))
_Loader.add_constructor("!radians", lambda _, node: float(node.value))


def read_yaml(path: PathLike) -> Any:
    """The file's one document, which may end in "---". A repeated key is an error."""
    try:
        written = Path(path).read_bytes()
        documents = [each for each in load_all(written, _Loader) if each is not None]
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from None
    except (YAMLError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        cause = getattr(error, "problem", None) or error
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        hint = " It has no-break spaces; retype them." if "\xa0".encode() in written else ""
        raise FileError(f"{path}{place} is not valid YAML: {cause}.{hint}") from None
    if len(documents) != 1:
        raise FileError(f"{path} holds {len(documents)} YAML documents, where one is needed.")
    return documents[0]
