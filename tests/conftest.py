import pytest

from benchmarks.common import DATA


@pytest.fixture(scope="session")
def data():
    """The folder of other people's recordings and robots, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the benchmark data is absent; set BRACHIS_DATA to its folder")
    return DATA
