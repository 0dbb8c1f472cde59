"""The options that say what robot is meant and where it stands, as changes to a problem's keys."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from brachis.errors import InputError


def _repeatable(text: str) -> Parameter:
    return Parameter(negative="", help=f"{text} Repeatable.")


Arguments = Annotated[list[str] | None, _repeatable("A xacro file's argument, as NAME=VALUE.")]
PackageFolders = Annotated[
    list[str] | None,
    _repeatable("Where `package://` addresses lead: a workspace's folder, or NAME=FOLDER."),
]
IgnoredVisuals = Annotated[
    list[str] | None, _repeatable("A link with only visual geometry that is not solid.")
]
FramePlaces = Annotated[
    list[str] | None,
    _repeatable(
        "Where a frame of the scene is, seen from the robot's root: NAME=X,Y,Z,QX,QY,QZ,QW, "
        "NAME=X,Y,Z or NAME=OTHER_FRAME."
    ),
]


def given(**options: Any) -> dict[str, Any]:
    """The options that are set. Their paths start here, not at a problem file's folder."""
    return {
        key: str(value.absolute()) if isinstance(value, Path) else value
        for key, value in options.items()
        if value is not None
    }


def setting(
    robot: Mapping[str, Any],
    scene: Path | None,
    arguments: Iterable[str] | None,
    packages: Iterable[str] | None,
    frames: Iterable[str] | None,
) -> dict[str, Any]:
    """The keys `robot` and `scene`, if the options change them."""
    places = {name: _place(name, text) for name, text in _named("--frame", frames).items()}
    named = [text for text in packages or () if "=" in text and not Path(text).is_dir()]
    folders: list[Any] = [
        {name: _folder(text)} for name, text in _named("--package", named).items()
    ]
    folders += [_folder(text) for text in packages or () if text not in named]
    body = {
        **robot,
        **given(arguments=_named("--arg", arguments) or None, packages=folders or None),
    }
    return given(robot=body or None, scene=given(file=scene, frames=places or None) or None)


def _named(option: str, texts: Iterable[str] | None) -> dict[str, str]:
    """NAME=VALUE, or ROS's NAME:=VALUE."""
    named: dict[str, str] = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (equals and (name := name.removesuffix(":").strip())):
            raise InputError(f"{option} takes NAME=VALUE, not {text!r}.")
        if named.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name!r} two values.")
    return named


def _folder(text: str) -> str:
    folder = Path(text).expanduser().absolute()
    if not (text and folder.is_dir()):
        raise InputError(f"--package needs a folder, and there is none at {text!r}.")
    return str(folder)


def _place(name: str, text: str) -> str | dict[str, list[float]]:
    try:
        values = [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        if "," not in text:
            return text
        values = []
    if len(values) not in (3, 7):
        raise InputError(f"--frame {name} takes X,Y,Z or X,Y,Z,QX,QY,QZ,QW, not {text!r}.")
    return {"position": values[:3], "quaternion_xyzw": values[3:] or [0, 0, 0, 1]}
