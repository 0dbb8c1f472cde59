"""The 3-D page: one offline HTML file, played by viser's viewer."""

from __future__ import annotations

import html
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Unpack

import numpy as np

from brachis.arrays import whole
from brachis.errors import InputError
from brachis.extras import require
from brachis.files import PathLike, atomic
from brachis.view.animation import animate
from brachis.view.motions import Motions
from brachis.view.palette import CULPRIT, code
from brachis.view.stage import Options, Stage

# The browser itself then refuses any request that the page might make.
POLICY = "default-src data: blob: 'unsafe-inline' 'unsafe-eval'"
LEGEND_STYLE = (
    "position:fixed;top:10px;right:12px;z-index:5;max-width:min(36em,80vw);max-height:70vh;"
    "overflow:hidden;pointer-events:none;padding:6px 10px;border-radius:6px;background:#fffc;"
    "color:#222;font:14px/1.5 system-ui,sans-serif;overflow-wrap:anywhere"
)


@dataclass(frozen=True)
class Page:
    """A page to play, scrub and orbit. As the last line of a notebook's cell, it shows itself."""

    html: str = field(repr=False)

    def write(self, path: PathLike) -> None:
        """Save it as one file, which needs no network."""
        with atomic(path) as stream:
            stream.write(self.html.encode(errors="replace"))

    def serve(self, port: int = 0, announce: Callable[[str], object] = print) -> None:
        """Serve it on 127.0.0.1 until interrupted. `announce` is told the address.

        The address holds a random word, so that web sites and other users cannot guess it.
        """
        content, path = self.html.encode(errors="replace"), f"/{secrets.token_urlsafe(9)}"

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                if self.path != path:
                    self.send_error(HTTPStatus.NOT_FOUND)
                    return
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_: Any) -> None:
                pass

        try:
            server = ThreadingHTTPServer(("127.0.0.1", whole(port, "port", 0, 65535)), Handler)
        except OSError as error:
            raise InputError(f"Cannot serve on port {port}: {error.strerror}.") from None
        with server, suppress(KeyboardInterrupt):
            announce(f"http://127.0.0.1:{server.server_port}{path}")
            server.serve_forever()

    def _repr_html_(self) -> str:
        style = "width:100%;height:520px;border:1px solid #ddd"
        return f'<div><iframe srcdoc="{html.escape(self.html)}" style="{style}"></iframe></div>'


def page(motions: Motions, **options: Unpack[Options]) -> Page:
    """The motions in three dimensions, with their obstacles, key poses and traces.

    Args:
        motions: A `Trajectory`, a `Plan`, an array, or a `PlanningError` to see where a plan fails.
            Or several of them, in a list or in a dictionary whose keys label them.
        options: `scene`, `body`, `keys`, `traces`, `overlay` and `up`, as `Options` describes.
    """
    viser = require("viser", "view")
    stage = Stage(motions, options)
    with _recorder(viser) as server:
        _aim(server.initial_camera, stage)
        document, notes = animate(server, stage)
    title = html.escape(", ".join(actor.motion.label for actor in stage.actors))
    policy = f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    before, _, after = document.replace("<head>", f"<head>{policy}", 1).rpartition("</body>")
    before = before.replace("<title>Viser</title>", f"<title>{title}</title>", 1)
    return Page(f"{before}{_legend(stage, notes)}</body>{after}")


@contextmanager
def _recorder(viser: Any) -> Iterator[Any]:
    """viser records only through a server, so one listens on the loopback for that moment."""
    import rich

    console = rich.get_console()
    with ExitStack() as stack:
        # Its banner would name an address that is about to close.
        stack.callback(setattr, console, "quiet", console.quiet)
        console.quiet = True
        server = viser.ViserServer(host="127.0.0.1", port=0, verbose=False)
        stack.callback(server.stop)
        yield server


def _aim(camera: Any, stage: Stage) -> None:
    """Stand back until everything fits a window that is at least half again as wide as high."""
    from brachis.view.raster import axes_toward

    points, fov = stage.outline(stage.actors), np.radians(32)
    axes = axes_toward(stage.azimuth, stage.elevation)
    seen = points @ axes.T
    middle = (seen.min(axis=0) + seen.max(axis=0)) / 2
    margin = 0.08 * max(actor.size for actor in stage.actors)
    across = ((abs(seen - middle)[:, :2] + margin) / (1.5, 1)).max(axis=1)
    distance = float((across / np.tan(fov / 2) + (seen - middle)[:, 2]).max())
    camera.look_at, camera.position = middle @ axes, middle @ axes + distance * axes[2]
    camera.fov, camera.near, camera.far = fov, distance / 200, distance * 100


def _legend(stage: Stage, notes: list[str]) -> str:
    rows = []
    for actor in stage.actors:
        motion = actor.motion
        length = f"{len(motion.take)} poses" if motion.untimed else f"{motion.seconds:.3g} s"
        rows.append(
            f'<span style="color:{code(actor.colour)}">●</span> {html.escape(motion.label)} '
            f'<span style="color:#777">{length}</span>'
        )
        if motion.failure:
            reason = html.escape(str(motion.failure))
            rows.append(f'<span style="color:{code(CULPRIT)}">{reason}</span>')
    rows += [f'<small style="color:#777">{html.escape(note)}</small>' for note in notes]
    return f'<div id="legend" style="{LEGEND_STYLE}">{"<br>".join(rows)}</div>'
