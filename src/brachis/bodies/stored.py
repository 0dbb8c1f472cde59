"""Any body as JSON text, for the files that keep one."""

from __future__ import annotations

import json
from collections.abc import Mapping
from importlib import import_module

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.errors import InputError

# A file only ever picks from this table; it never names a module itself.
KINDS = {"markers": "Markers", "skeleton": "Skeleton", "robot": "Robot"}


def body_arrays(body: Body | None) -> dict[str, Array]:
    """The body as an archive's arrays. A character's mesh is kept as bytes, beside the text."""
    arrays = {"body": np.array(body_to_json(body))}
    if asset := getattr(body, "asset", None):
        arrays["body_asset"] = np.frombuffer(asset, np.uint8)
    return arrays


def stored_body(arrays: Mapping[str, Array]) -> Body | None:
    """The inverse of `body_arrays`."""
    body = body_from_json(str(arrays["body"]))
    if "body_asset" in arrays and hasattr(body, "asset"):
        body.asset = arrays["body_asset"].tobytes()  # type: ignore[union-attr]
    return body


def body_to_json(body: Body | None) -> str:
    """The text that `body_from_json` turns back into the body."""
    if body is None:
        return "null"
    for kind in KINDS:
        if isinstance(body, _body_class(kind)):
            return json.dumps({"kind": kind, "description": body.describe()})
    raise InputError(f"Only markers, skeletons and robots can be saved, not {body!r}.")


def body_from_json(text: str) -> Body | None:
    """The body that `body_to_json` described. Damage raises `InputError`."""
    try:
        stored = json.loads(text)
        if stored is None:
            return None
        body = _body_class(stored["kind"]).from_description(stored["description"])
        if not all(isinstance(name, str) for name in body.names + body.point_names):
            raise TypeError("a name is not text")
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as e:
        raise InputError(f"The stored body is damaged ({type(e).__name__}: {e}).") from None
    return body


def _body_class(kind: str) -> type[Body]:
    name = KINDS[kind]
    return getattr(import_module(f"brachis.bodies.{kind}"), name)
