"""A page in a browser, used as a person would use it."""

import io
from base64 import b64decode

import numpy as np
from PIL import Image

FLAGS = [
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
LAPTOP, PHONE, SMALL = (1280, 720), (360, 700), (720, 420)
PATIENCE = 60_000  # milliseconds, for a busy machine
DRAWN = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Tab:
    """It opens paused, as for someone who asks for less motion, unless it is `playing`."""

    def __init__(self, browser, file, size=SMALL, playing=False, **settings):
        self.page = page = browser.new_page(
            viewport={"width": size[0], "height": size[1]},
            reduced_motion="no-preference" if playing else "reduce",
            **settings,
        )
        self.address, self.asked, self.faults = file.as_uri(), [], []
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: self.asked.append(request.url))
        page.on("websocket", lambda socket: self.asked.append(socket.url))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        # A request that the page's policy blocks shows up here instead.
        page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))
        page.goto(self.address)
        page.locator("#legend small:not(:empty), #failures:has-text('WebGL 2')").first.wait_for()

    def control(self, name):
        """By its accessible name."""
        self.page.evaluate(DRAWN)
        return self.page.get_by_label(name, exact=True).or_(
            self.page.get_by_role("button", name=name, exact=True)
        )

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    @property
    def frame(self):
        return float(self.control("Frame").input_value())

    def go_to(self, frame):
        self.control("Frame").click()
        self.page.keyboard.type(f"{frame}\n")

    def text(self, selector):
        self.page.evaluate(DRAWN)
        return self.page.locator(selector).filter(visible=True).all_text_contents()

    def ask(self, expression):
        """JavaScript, in which the names of main.js's `player` are known."""
        names = "{ clock, view, timeline, figures }"
        script = (
            f"const {names} = (await import('main')).player; await {DRAWN}; return {expression}"
        )
        return self.page.evaluate(f"async () => {{ {script} }}")

    def picture(self):
        """The 3-D view's pixels, without its labels."""
        address = self.ask("(view.draw(), view.renderer.domElement.toDataURL())")
        return np.asarray(Image.open(io.BytesIO(b64decode(address.partition(",")[2]))), int)

    def where(self, colour):
        """The middle of the pixels of a colour, in the window's coordinates; or None."""
        rows, columns = colour(self.picture()).nonzero()
        box = self.page.locator("canvas").bounding_box()
        return (box["x"] + columns.mean(), box["y"] + rows.mean()) if len(rows) > 5 else None

    def named_at(self, x, y):
        """The lines that hovering there shows."""
        self.page.mouse.move(x, y)
        return "".join(self.text("[role=tooltip]")).splitlines()
