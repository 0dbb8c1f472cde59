"""An FBX file as glTF. It is converted by `fbx_scene`, in a process of its own."""

from __future__ import annotations

import subprocess
import sys
from functools import lru_cache

from brachis.errors import InputError
from brachis.extras import require

REFUSED = 3  # the exit status with which the process gives a reason


@lru_cache(maxsize=2)  # a command opens a clip and its character several times
def converted(data: bytes) -> bytes:
    """The .glb with the nodes, skinned meshes and animations of an FBX file."""
    require("ufbx", "fbx")
    command = [sys.executable, "-P", "-m", "brachis.io.gltf.fbx_scene"]  # -P: no module from here
    ended = subprocess.run(command, input=data, capture_output=True, check=False)
    if ended.returncode == REFUSED:
        raise InputError(ended.stdout.decode(errors="replace"))
    if ended.returncode:
        last = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"ufbx failed on it ({last or ended.returncode}). Export it as glTF.")
    return ended.stdout
