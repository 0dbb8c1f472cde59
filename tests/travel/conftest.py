import pytest

import brachis as bx
from tests.travel.walker import walks


@pytest.fixture(scope="session")
def model():
    return bx.learn(walks())
