import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins_mcp.errors import PermissionDeniedError, SafetyRejectedError
from reins_mcp.links.writes import Publish
from reins_mcp.messages.velocity import VELOCITY_TYPES, Velocity
from reins_mcp.robot.speed_limits import check_speed
from reins_mcp.safety.limits import check_write
from reins_mcp.safety.policy import decide
from reins_mcp.settings.sections import Safety, Settings
from tests.safety.jobs import spin, step


def decision(mode, latched=False, safety=None, **changes):
    settings = Settings.model_validate({"target": {"mode": mode}, "safety": safety or {}})
    return decide(step(**changes), settings, latched=latched)


@pytest.mark.parametrize(
    ("mode", "changes", "needs", "grantable"),
    [
        ("sim", {}, "nothing", False),
        ("sim", {"names": ("/cmd_Chassis",)}, "token", False),
        (
            "sim",
            {"writes": (Publish("/a", "std_msgs/msg/String", {"data": "start shooter"}),)},
            "token",
            False,
        ),
        ("sim", {"needs_token": "It is large."}, "token", False),
        ("sim", {"needs_person": "It changes the target."}, "person", False),
        ("readonly", {"needs_person": "It changes the target.", "in_readonly": True}, "person", False),
        ("unpowered", {"moves": False}, "person", True),
        ("real", {"writes": (spin(1),), "distance_m": 5}, "person", True),
        ("real", {"names": ("/shooter/command",)}, "person", False),
        ("real", {"limited": False}, "person", False),
        ("real", {"never_granted": True}, "person", False),
        ("real", {"configured": True}, "nothing", False),
    ],
)
def test_who_must_agree(mode, changes, needs, grantable):
    decided = decision(mode, **changes)
    assert (decided.needs, decided.grantable) == (needs, grantable)
    assert bool(decided.reason) == (needs != "nothing")


@pytest.mark.parametrize(
    ("mode", "changes"),
    [
        ("readonly", {"moves": False, "configured": True}),
        ("readonly", {"moves": False}),
        ("readonly", {"moves": False, "needs_person": "A person locked it."}),
        ("unpowered", {}),
        ("unpowered", {"moves": False, "limited": False}),
    ],
)
def test_what_a_mode_refuses(mode, changes):
    with pytest.raises(PermissionDeniedError, match=mode):
        decision(mode, **changes)


@pytest.mark.parametrize(
    ("changes", "rule"),
    [
        ({"latched": True}, "emergency_stop"),
        ({"distance_m": 5.01}, "safety.max_move_distance_m"),
        ({"distance_m": math.nan}, "safety.max_move_distance_m"),
        ({"writes": (Publish("/a", "a/msg/B", {"data": [1.0, math.inf]}),)}, "finite"),
        ({"safety": {"deny": ["cmd_*"]}}, "safety.deny"),
        ({"safety": {"allow": ["/arm/*"]}}, "safety.allow"),
    ],
)
def test_a_refusal_names_its_rule(changes, rule):
    with pytest.raises(SafetyRejectedError) as refusal:
        decision("sim", **changes)
    assert refusal.value.data["rule"] == rule


def test_the_latch_lets_its_own_release_through():
    assert decision("sim", latched=True, while_latched=True).needs == "nothing"


@given(
    st.sampled_from(sorted(VELOCITY_TYPES)),
    st.tuples(*[st.floats(-1.2, 1.2) | st.just(0.0) | st.floats()] * 6),
)
def test_a_velocity_passes_exactly_when_it_is_finite_and_within_both_limits(type_name, axes):
    write = Publish("/anything", type_name, Velocity(*axes).to_message(type_name, {}))
    try:
        check_write(write, Safety())
        check_speed(Velocity.from_message(write.type, write.message), Safety())
    except SafetyRejectedError:
        assert not (math.hypot(*axes[:3]) <= 0.5 and math.hypot(*axes[3:]) <= 1)
    else:
        assert math.hypot(*axes[:3]) <= 0.5 + 1e-9
        assert math.hypot(*axes[3:]) <= 1 + 1e-9


@pytest.mark.parametrize(
    ("fields", "message", "passes"),
    [
        ({"data": [-1, 1]}, {"data": 1.0}, True),
        ({"data": [-1, 1]}, {"data": 1.1}, False),
        ({"data": [-1, 1]}, {"data": [0.5, 2.0]}, False),
        ({"data": [-1, 1]}, {"data": "fast"}, False),
        ({"data": [0.5, 1]}, {}, False),
        ({"data[1]": [0, 9]}, {"data": [0, 9]}, True),
        ({"data[1]": [0, 9]}, {"data": [9, 0]}, False),
        ({"a": [0, 1]}, {"a": 1, "b": 0, "header": {"frame_id": "map"}}, True),
        ({"a": [0, 1]}, {"a": 1, "b": 3}, False),
        ({}, {"b": 3}, True),
    ],
)
def test_configured_bounds(fields, message, passes):
    safety, write = Safety(bounds={"wrist/": {"fields": fields}}), Publish("/wrist", "a/msg/B", message)
    if passes:
        assert check_write(write, safety) is None
    else:
        with pytest.raises(SafetyRejectedError, match=r"safety\.bounds"):
            check_write(write, safety)
