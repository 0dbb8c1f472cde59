"""Each page's code runs in order in a new folder, and its links lead somewhere."""

import re

import pytest

from brachis.cli.main import COMMANDS
from tests.pages import NOT_RUN, ROOT, anchors, blocks, follow, links, read, script

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name(page):
    return str(page.relative_to(ROOT))


def test_blocks_are_picked_and_keep_their_lines():
    page = "```sh\nbrachis x 'y z'  # exits with 1\n```\n```python\na\n```\n"
    page += f"```python{NOT_RUN}\nb\n```\n  ```python\n  c\n  ```\n"
    assert script(page).splitlines() == ["", "", "", "", "a", "", "", "", "", "", "c"]
    assert script(page, commands=True).splitlines()[1].endswith("main(['x', 'y z']) == 1")


def test_links_and_headings_are_found():
    page = "# 1. MoveIt's `scenes`\n[a](b.md#c), [`d`](#e), [f](https://g)\n```sh\n# h\n```\n"
    assert (links(page), anchors(page)) == ([("b.md", "c"), ("", "e")], {"1-moveits-scenes"})


@pytest.mark.parametrize("page", [page for page in PAGES if script(read(page))], ids=name)
def test_the_code_runs(page, tmp_path):
    done = follow(page, tmp_path)
    assert done.returncode == 0, f"Line numbers are those of {name(page)}.\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere_and_all_code_parses(page):
    text = read(page)
    for label, line, block in blocks(text):
        if label.startswith("py"):
            compile("\n" * line + block, name(page), "exec")
    for path, anchor in links(text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(read(target)), f"{path}#{anchor}"


def test_the_api_page_has_every_public_name_and_command():
    text = read(ROOT / "docs/api.md")
    public = re.findall(r" as (\w+)", read(ROOT / "src/brachis/__init__.pyi"))
    wanted = [*public, *(f"brachis {command}" for command in COMMANDS)]
    assert [word for word in wanted if not re.search(rf"`{word}\b", text)] == []
