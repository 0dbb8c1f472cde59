"""Each page's Python blocks run in order in an empty folder, and its links lead somewhere."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^[ \t]*```(.*)\n((?s:.*?))^[ \t]*```", re.MULTILINE)
NOT_RUN = 'python title="your files"'


def blocks(text):
    """The label, first line number and code of each Python block."""
    for match in FENCED.finditer(text):
        if match[1].startswith("py"):
            yield match[1].strip(), text.count("\n", 0, match.start(2)), textwrap.dedent(match[2])


def script(text):
    """The blocks that run, each on the same lines as in the page."""
    code = ""
    for label, line, block in blocks(text):
        if label != NOT_RUN:
            code += "\n" * (line - code.count("\n")) + block
    return code


def read(page):
    return page.read_text(encoding="utf-8")


def name(page):
    return str(page.relative_to(ROOT))


def test_blocks_are_picked_and_keep_their_lines():
    page = f"```sh\nls\n```\n```python\na\n```\n```{NOT_RUN}\nb\n```\n  ```python\n  c\n  ```\n"
    assert script(page).splitlines() == ["", "", "", "", "a", "", "", "", "", "", "c"]


@pytest.mark.parametrize("page", [page for page in PAGES if script(read(page))], ids=name)
def test_the_code_runs(page, tmp_path):
    file, folder = tmp_path / "page.py", tmp_path / "empty"
    file.write_text(script(read(page)), encoding="utf-8")
    folder.mkdir()
    done = subprocess.run([sys.executable, file], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"Line numbers are those of {name(page)}.\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere_and_all_code_parses(page):
    text = read(page)
    for _, line, block in blocks(text):
        compile("\n" * line + block, name(page), "exec")
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", re.sub(r"`.*?`", "", FENCED.sub("", text)))
    assert [target for target in targets if not (page.parent / target).exists()] == []
