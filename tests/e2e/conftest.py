import pytest

from rig import Rig


@pytest.fixture
def hf():
    rig = Rig()
    yield rig
    rig.close()
