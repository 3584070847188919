import math

import pytest

from reins_mcp.errors import InvalidArgumentError
from reins_mcp.messages.definitions import PARTS, Definitions
from reins_mcp.messages.validation import conform
from tests.support.shared import shared

TWIST = "geometry_msgs/msg/Twist"


@pytest.mark.parametrize("version", [1, 2])
def test_every_upstream_interface_parses(version):
    definitions = Definitions(version)
    files = sorted(shared(f"interfaces/ros{version}").glob("*/*/*.*"))
    assert len(files) > 50
    for file in files:
        name = f"{file.parts[-3]}/{file.parts[-2]}/{file.stem}"
        definitions.add(name, file.read_text())
        assert all(definitions.get(name + part) is not None for part in PARTS[file.parts[-2]])
    goal = definitions["control_msgs/action/FollowJointTrajectory_Goal"]
    assert goal.fields[0].type == "trajectory_msgs/msg/JointTrajectory"


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ({"linear": {"xx": 1}}, "linear.xx"),
        ({"linear": {"x": True}}, "linear.x"),
        ({"linear": {"x": "0.1"}}, "linear.x"),
        ({"linear": {"x": None}}, "linear.x"),
        ({"angular": {"z": math.nan}}, "angular.z"),
        ({"angular": {"z": 10**400}}, "angular.z"),
        ({"linear": [1, 0, 0]}, "linear"),
    ],
)
def test_a_fault_is_named(message, named):
    with pytest.raises(InvalidArgumentError, match=named):
        conform(Definitions(2), TWIST, message)


@pytest.mark.parametrize("given", [5.25, {"sec": 5, "nanosec": 250000000}, {"secs": 5, "nsecs": 250000000}])
@pytest.mark.parametrize(("version", "keys"), [(1, ("secs", "nsecs")), (2, ("sec", "nanosec"))])
def test_a_duration_reaches_each_ros_in_its_own_spelling(given, version, keys):
    point = conform(
        Definitions(version), "trajectory_msgs/msg/JointTrajectoryPoint", {"time_from_start": given}
    )
    assert point == {"time_from_start": {keys[0]: 5, keys[1]: 250000000}}


def test_arrays_and_integers_keep_to_their_definition():
    definitions = Definitions(2)
    definitions.add("a/msg/B", "uint8[] data\nint8 small\nfloat32[2] pair\nbool[<=1] flags\nstring from")
    assert conform(definitions, "a/msg/B", {"data": [1, 2], "small": 3.0, "from": "x"}) == {
        "data": "AQI=",
        "small": 3,
        "from": "x",
    }
    for bad in (
        {"data": [256]},
        {"data": "!"},
        {"small": 128},
        {"small": 1.5},
        {"pair": [1]},
        {"flags": [True] * 2},
    ):
        with pytest.raises(InvalidArgumentError, match=next(iter(bad))):
            conform(definitions, "a/msg/B", bad)
