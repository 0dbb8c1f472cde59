"""Given two poses, what is the motion between them?"""

import lazy_loader

from brachis import ports

# The public names are listed in __init__.pyi and load on first use, so that --help is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _write_trajectory(*arguments: object, **options: object) -> None:
    from brachis.io.dispatch import write

    write(*arguments, **options)


def _read_robot(*arguments: object) -> dict[str, object]:
    from brachis.io.robot.load import robot_fields

    return robot_fields(*arguments)


ports.write_trajectory, ports.read_robot = _write_trajectory, _read_robot
