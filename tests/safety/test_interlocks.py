import pytest

from reins_mcp.components.yunji.interlocks import check_direction, check_release, check_start
from reins_mcp.errors import ReinsError, RobotError
from reins_mcp.links.yunji.status import Status
from reins_mcp.messages.velocity import Velocity
from reins_mcp.settings.loading import load_settings, override
from reins_mcp.settings.sections import Safety

READY = {
    "move_status": "succeeded",
    "estop_state": False,
    "soft_estop_state": False,
    "hard_estop_state": False,
    "power_percent": 15,
    "current_pose": {"x": 0, "y": 0, "theta": 0},
    "current_floor": 1,
    "error_code": "00000000",
}


def verdict(check, *arguments):
    try:
        check(*arguments)
    except ReinsError as error:
        return error.data.get("rule", error.code)
    return "allowed"


@pytest.mark.parametrize(
    ("changes", "start", "release"),
    [
        ({}, "allowed", "allowed"),
        ({"error_code": None}, "allowed", "allowed"),
        ({"estop_state": True}, "emergency_stop", "allowed"),
        ({"soft_estop_state": True}, "emergency_stop", "allowed"),
        ({"hard_estop_state": True}, "emergency_stop", "hardware_emergency_stop"),
        ({"power_percent": 14.9}, "safety.min_battery_percent", "safety.min_battery_percent"),
        ({"move_status": "running", "move_target": "dock"}, "BUSY", "allowed"),
        ({"error_code": "00000100"}, "ROBOT_NOT_READY", "allowed"),
    ],
)
def test_what_each_status_allows(changes, start, release):
    status = Status.read(READY | changes)
    assert verdict(check_start, status, Safety()) == start
    assert verdict(check_release, status, Safety()) == release


@pytest.mark.parametrize("key", sorted(READY.keys() - {"error_code"}))
def test_a_status_that_lacks_a_field_allows_nothing(key):
    with pytest.raises(RobotError, match=key):
        Status.read({name: value for name, value in READY.items() if name != key})


def test_a_chassis_goes_forward_and_turns_only():
    assert verdict(check_direction, Velocity(vx=-0.1, wz=0.2)) == "allowed"
    assert verdict(check_direction, Velocity(vy=0.1)) == "CAPABILITY_UNAVAILABLE"


def test_the_lower_speeds_are_defaults_of_a_chassis_alone():
    def speeds(settings):
        return settings.safety.max_linear_mps, settings.safety.max_angular_rps

    chassis = load_settings({}, target="sim:yunji")
    faster = override(chassis, "safety", "max_linear_mps", 0.3, "test")
    assert speeds(chassis) == speeds(load_settings({}, target="yunji://chassis.invalid")) == (0.2, 0.4)
    assert speeds(faster) == (0.3, 0.4)
    assert speeds(override(faster, "target", "url", "sim", "test")) == (0.3, 1.0)
    assert speeds(load_settings({}, target="sim")) == (0.5, 1.0)
