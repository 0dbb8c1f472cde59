"""Reading and writing .gltf and .glb files, and reading .fbx."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from brachis.archive import reading
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.files import PathLike, atomic
from brachis.io.gltf import container, fbx
from brachis.io.gltf.library import Library
from brachis.io.gltf.writer import animated, on_character
from brachis.io.source import Options, choose
from brachis.trajectory import Trajectory

SUFFIXES = (".glb", ".gltf", ".fbx")


def parts(path: Path) -> list[str]:
    """The names of the file's animations."""
    return list(_opened(path).clips)


def read(path: Path, options: Options) -> Trajectory:
    """One animation, on the character in the file `options.skeleton` if that is given."""
    library = _opened(path)
    clip = library.clips[choose(list(library.clips), options.part, "animation")]
    return _played(library.take(clip), _character(options.skeleton))


def read_all(path: Path, options: Options) -> dict[str, Trajectory]:
    """Every animation, with the file opened once."""
    library, character = _opened(path), _character(options.skeleton)
    return {name: _played(library.take(clip), character) for name, clip in library.clips.items()}


def write(take: Trajectory, path: Path, character: PathLike | None = None) -> None:
    """Write the take with its character, or add it to the one in the file `character`."""
    if path.suffix.lower() == ".fbx":
        raise InputError("FBX is only read. Write a .glb, which keeps the character's mesh.")
    if not isinstance(take.body, Skeleton):
        raise InputError("glTF holds only the motion of a skeleton. Try .c3d, .trc or .csv.")
    document = animated(take, path.stem, _character(character))
    data = (container.as_glb if path.suffix.lower() == ".glb" else container.as_gltf)(document)
    with atomic(path) as file:
        file.write(data)


def _opened(path: Path) -> Library:
    if path.suffix.lower() == ".fbx":
        return Library(container.parsed(fbx.converted(path.read_bytes()), path.parent), "FBX")
    return Library(container.parsed(path.read_bytes(), path.parent))


def _character(path: PathLike | None) -> Library | None:
    if path is None:
        return None
    with reading(path):
        if Path(path).suffix.lower() not in SUFFIXES:
            raise InputError(f"A character's extension must be one of {', '.join(SUFFIXES)}.")
        return _opened(Path(path))


def _played(take: Trajectory, character: Library | None) -> Trajectory:
    if character is None:
        return take
    played = on_character(take, character)[0]
    played.source = replace(
        take.source, kept=None, notes=take.source.notes + character.document.notes
    )
    return played
