"""The manual's pages, read as a user follows them: their code, their links and their headings."""

import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
FENCED = re.compile(r"^[ \t]*```(.*)\n((?s:.*?))^[ \t]*```", re.MULTILINE)
NOT_RUN = ' title="your files"'


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(text):
    """The label, first line number and code of each block."""
    for match in FENCED.finditer(text):
        yield match[1].strip(), text.count("\n", 0, match.start(2)), textwrap.dedent(match[2])


def script(text, commands=False):
    """The Python blocks that run, and the `commands` among them, on the page's own lines."""
    code = ""
    for label, line, block in blocks(text):
        if label == "sh" and commands:
            label, block = "python", "".join(map(_call, block.splitlines()))
        if label.startswith("py") and not label.endswith(NOT_RUN):
            code += "\n" * (line - code.count("\n")) + block
    return code


def _call(command):
    program, *words = shlex.split(command, comments=True)
    assert program == "brachis", command
    status = 1 if command.endswith("# exits with 1") else 0
    return f"import brachis.cli.main as _cli; assert _cli.main({words}) == {status}\n"


def follow(page, folder):
    """Run a page in `folder`, which gets the examples. In a guide, the commands are run too."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    file = folder / "page.py"
    file.write_text(script(read(page), page.parent.name == "guides"), encoding="utf-8")
    return subprocess.run([sys.executable, file], cwd=folder, capture_output=True, text=True)


def links(text):
    """The path and the anchor of each link that stays in the project. Either may be empty."""
    prose = re.sub(r"`.*?`", "", FENCED.sub("", text))
    return re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose)


def anchors(text):
    """The headings, as GitHub names them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
