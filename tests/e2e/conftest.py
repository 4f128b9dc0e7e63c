import os
import socket

import pytest

from rig import Rig


@pytest.fixture
def hf():
    rig = Rig()
    yield rig
    rig.close()


@pytest.fixture
def agents():
    """Where npm has installed the real agents and the MCP SDK."""
    if os.getuid() == 0 or len(socket.if_nameindex()) > 1:
        pytest.skip("real agents run only as an ordinary user with no network; use tests/agents")
    return os.environ["HOLDFAST_TEST_AGENTS"]
