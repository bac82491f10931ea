import os
from pathlib import Path

import pytest
from cases import SQUARE

import pinncheck

# Children of the tests import the same package.
os.environ["PYTHONPATH"] = str(Path(pinncheck.__file__).parents[1])


@pytest.fixture(scope="session")
def square():
    with pinncheck.Reference(SQUARE) as reference:
        yield reference
