"""3-D vectors and frames as tuples, which stay in registers.

Each function serves plain numbers and `Lanes`. A frame is its x, y and z axes, then its origin.
"""

from typing import Any, TypeAlias

from brachis.arrays import Array
from brachis.compiled.jit import inline

Vector: TypeAlias = tuple[Any, Any, Any]
Axes: TypeAlias = tuple[Vector, Vector, Vector]
Frame: TypeAlias = tuple[Vector, Vector, Vector, Vector]


@inline
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vector, factor: Any) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def rotate(frame: Frame | Axes, v: Vector) -> Vector:
    """A direction in the frame, seen from outside it."""
    x, y, z = frame[0], frame[1], frame[2]
    return (
        x[0] * v[0] + y[0] * v[1] + z[0] * v[2],
        x[1] * v[0] + y[1] * v[1] + z[1] * v[2],
        x[2] * v[0] + y[2] * v[1] + z[2] * v[2],
    )


@inline
def unrotate(frame: Frame, v: Vector) -> Vector:
    """A direction outside the frame, seen from inside it."""
    return dot(v, frame[0]), dot(v, frame[1]), dot(v, frame[2])


@inline
def transform(frame: Frame, point: Vector) -> Vector:
    """A point in the frame, seen from outside it."""
    return add(rotate(frame, point), frame[3])


@inline
def compose(outer: Frame, local: Frame) -> Frame:
    x, y, z = rotate(outer, local[0]), rotate(outer, local[1]), rotate(outer, local[2])
    return x, y, z, transform(outer, local[3])


@inline
def seen_from(viewer: Frame, frame: Frame) -> Frame:
    """`frame` in the coordinates of `viewer`."""
    x, y, z = unrotate(viewer, frame[0]), unrotate(viewer, frame[1]), unrotate(viewer, frame[2])
    return x, y, z, unrotate(viewer, subtract(frame[3], viewer[3]))


@inline
def about_axis(axis: Vector, cos: Any, sin: Any) -> Axes:
    """Rodrigues' rotation about a unit axis."""
    x, y, z = axis
    rest = 1.0 - cos
    return (
        (cos + x * x * rest, x * y * rest + z * sin, x * z * rest - y * sin),
        (x * y * rest - z * sin, cos + y * y * rest, y * z * rest + x * sin),
        (x * z * rest + y * sin, y * z * rest - x * sin, cos + z * z * rest),
    )


@inline
def from_quaternion(x: Any, y: Any, z: Any, w: Any) -> Axes:
    """The rotation of a quaternion of any length."""
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return (
        (1.0 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)),
        (s * (x * y - z * w), 1.0 - s * (x * x + z * z), s * (y * z + x * w)),
        (s * (x * z + y * w), s * (y * z - x * w), 1.0 - s * (x * x + y * y)),
    )


@inline
def read_vector(array: Array) -> Vector:
    return array[0], array[1], array[2]


@inline
def read_frame(m: Array) -> Frame:
    """The top three rows of a homogeneous matrix."""
    return (
        (m[0, 0], m[1, 0], m[2, 0]),
        (m[0, 1], m[1, 1], m[2, 1]),
        (m[0, 2], m[1, 2], m[2, 2]),
        (m[0, 3], m[1, 3], m[2, 3]),
    )


@inline
def write_frame(m: Array, frame: Frame) -> None:
    m[0, 0], m[1, 0], m[2, 0] = frame[0]
    m[0, 1], m[1, 1], m[2, 1] = frame[1]
    m[0, 2], m[1, 2], m[2, 2] = frame[2]
    m[0, 3], m[1, 3], m[2, 3] = frame[3]
