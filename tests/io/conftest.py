import pytest

import brachis as bx
from tests.io.samples import TEXTS


@pytest.fixture
def folder(tmp_path):
    """A folder that holds every sample."""
    for name, text in TEXTS.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def read_text(folder):
    """Read text as a file with the given name."""

    def read(name, text, **options):
        (folder / name).write_bytes(text.encode())
        return bx.read(folder / name, **options)

    return read
