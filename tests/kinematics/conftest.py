import json

import pytest

from reins_mcp.kinematics.model import Model
from tests.support.shared import shared
from tests.support.spheres import SphereRobot


@pytest.fixture(scope="session")
def expected():
    return json.loads(shared("corpus/expected.json").read_text())["urdf"]


@pytest.fixture(scope="session")
def panda():
    """The Panda made of spheres, and its independent judge."""
    texts = [
        shared(f"corpus/planning/{name}").read_bytes() for name in ("panda_spherized.urdf", "panda.srdf")
    ]
    return Model.parse(*texts), SphereRobot(*texts)
