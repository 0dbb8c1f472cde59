import warnings

import pytest

import brachis as bx


@pytest.fixture
def quiet():
    """Fail on any warning that the test does not expect."""
    with warnings.catch_warnings(action="error", category=bx.BrachisWarning):
        yield
