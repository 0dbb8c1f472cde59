"""The 3-D page: one offline HTML file, which `player/` draws with three.js."""

from __future__ import annotations

import base64
import html
import json
import secrets
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any, Unpack

from brachis.arrays import whole
from brachis.errors import InputError
from brachis.extras import require
from brachis.files import PathLike, atomic
from brachis.view.content import content
from brachis.view.motions import Motions
from brachis.view.packing import packed
from brachis.view.stage import Options, Stage

PLAYER = Path(__file__).with_name("player")
THREE = "elements/scene/dist/index.js"  # in NiceGUI: three.js and its controls, as one module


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
        document, path = self.html.encode(errors="replace"), f"/{secrets.token_urlsafe(9)}"

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                if self.path != path:
                    self.send_error(HTTPStatus.NOT_FOUND)
                    return
                self.send_response(HTTPStatus.OK)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Content-Length", str(len(document)))
                self.end_headers()
                self.wfile.write(document)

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
        escaped = html.escape(self.html)
        style = "width:100%;height:600px;border:1px solid #ddd"
        return f'<div><iframe title="Motion" srcdoc="{escaped}" style="{style}"></iframe></div>'


def page(motions: Motions, **options: Unpack[Options]) -> Page:
    """The motions in three dimensions, with their obstacles, key poses and traces.

    Args:
        motions: A `Trajectory`, a `Plan`, an array, or a `PlanningError` to see where a plan fails.
            Or several of them, in a list or in a dictionary whose keys label them.
        options: `scene`, `body`, `constraints`, `keys`, `traces`, `overlay` and `up`, as `Options`
            describes.
    """
    modules, stage = _modules(), Stage(motions, options)
    document = Template((PLAYER / "page.html").read_text("utf-8")).substitute(
        title=html.escape(", ".join(actor.motion.label for actor in stage.actors)),
        style=(PLAYER / "page.css").read_text("utf-8"),
        modules=modules,
        content=base64.b64encode(packed(content(stage))).decode(),
    )
    return Page(document)


@cache
def _modules() -> str:
    """The source of each JavaScript module by its name, compressed."""
    # Only a file of NiceGUI's is needed, and importing it would load a whole web framework.
    package = find_spec("nicegui") or require("nicegui", "view").__spec__
    assert package and package.origin
    files = {file.stem: file for file in sorted(PLAYER.glob("*.js"))}
    files["three"] = Path(package.origin).parent / THREE
    sources = {name: file.read_text("utf-8") for name, file in files.items()}
    return base64.b64encode(zlib.compress(json.dumps(sources).encode())).decode()
