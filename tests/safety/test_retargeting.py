import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins_mcp.safety.retargeting import approval_reason, retarget
from reins_mcp.settings.sections import MODES_BY_STRICTNESS, Settings

ROBOT, OTHER = "ws://robot.invalid:9090", "ssh://other.invalid"


def settings(url=ROBOT, mode=None, **target):
    sections = {"base": {"cmd_vel_topic": "/drive"}, "safety": {"max_linear_mps": 0.1}}
    return Settings.model_validate({"target": {"url": url, "mode": mode, **target}, **sections})


@pytest.mark.parametrize(
    ("present", "change", "mode", "is_free"),
    [
        (settings(), (None, "readonly", None), "readonly", True),
        (settings(), (None, "sim", None), "sim", False),
        (settings(), ("sim", None, None), "sim", True),
        (settings(), (OTHER, "readonly", None), "readonly", False),
        (settings(mode="sim"), (OTHER, None, None), "real", False),
        (settings(mode="readonly"), ("sim", None, None), "readonly", True),
        (settings(mode="readonly"), ("sim", "sim", None), "sim", False),
        (settings(), (None, None, "other.invalid"), "real", False),
        (settings(ssh_host="other.invalid"), (None, None, ""), "real", False),
    ],
)
def test_who_decides_a_change(present, change, mode, is_free):
    wanted = retarget(present, present, *change)
    assert (wanted.mode, approval_reason(present, wanted) is None) == (mode, is_free)


def test_secrets_stay_with_their_address_and_limits_go_everywhere():
    configured = settings(headers={"Authorization": "secret"})
    elsewhere = retarget(configured, configured, "ws://other.invalid", None, None)
    assert (elsewhere.target.headers, elsewhere.safety) == ({}, configured.safety)
    simulated = retarget(configured, configured, "sim", None, None)
    assert (simulated.base.cmd_vel_topic, simulated.safety) == (None, configured.safety)
    assert retarget(configured, simulated, ROBOT, None, None).target.headers == configured.target.headers


CHANGES = st.tuples(
    st.sampled_from([None, ROBOT, OTHER, "sim", "SIM:ros1", "ros2"]),
    st.sampled_from([None, *MODES_BY_STRICTNESS]),
    st.sampled_from([None, "", "other.invalid"]),
)


@given(st.sampled_from(MODES_BY_STRICTNESS), st.lists(CHANGES, max_size=6))
def test_no_series_of_free_changes_reaches_hardware_in_a_looser_mode(mode, changes):
    present = configured = settings(mode=mode)
    for change in changes:
        wanted = retarget(configured, present, *change)
        present = present if approval_reason(present, wanted) else wanted
        assert present.target.ssh_host is None
        if not present.target.is_simulator:
            assert present.target.url == ROBOT
            assert MODES_BY_STRICTNESS.index(present.mode) <= MODES_BY_STRICTNESS.index(mode)
