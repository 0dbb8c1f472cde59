"""What the lower layers need of `io`, which lies above them.

Users look for files at `Trajectory.write` and `Robot.from_urdf`. Those call the functions declared
here, and `brachis/__init__.py` supplies them, so no import points up the layers.
"""

from collections.abc import Callable
from typing import Any

write_trajectory: Callable[..., None]
read_robot: Callable[..., dict[str, Any]]
