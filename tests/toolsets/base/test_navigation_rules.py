"""The limits on navigation, by whichever tool it is asked for."""

import contextlib
import math

import pytest

from tests.support.client import reins
from tests.support.sim import sim_robot
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("nav-rules")

# The living room's south and the kitchen's, without the door between them.
FENCE = {"polygon": [[-2, -2], [6, -2], [6, 0.6], [-2, 0.6]]}
SAFETY = {
    "geofence": FENCE,
    "max_navigation_distance_m": 5,
    "max_navigation_mps": 0.6,
    "deny": ["/goal_pose"],
}


@pytest.fixture(scope="module")
async def running(tmp_path_factory):
    async with contextlib.AsyncExitStack() as stack:
        scenes = {}
        for dialect in ("ros1", "ros2"):
            folder = tmp_path_factory.mktemp(dialect)
            rig = await stack.enter_async_context(sim_robot(dialect, folder))
            scenes[dialect] = rig, await stack.enter_async_context(reins(rig, folder, safety=SAFETY))
        yield scenes


async def fresh(running, dialect="ros2"):
    rig, server = running[dialect]
    await rig.command("reset")

    async def is_home():
        state = await server.call("get_state", frame="map")
        return (
            state["success"]
            and math.hypot(state["pose"]["x"], state["pose"]["y"]) < 0.01
            and not state["is_moving"]
        )

    await until(is_home)
    return rig, server


def stamped(x, y):
    return {"header": {"frame_id": "map"}, "pose": {"position": {"x": x, "y": y}, "orientation": {"w": 1}}}


def ways(version, x, y):
    """Every call that sends a goal."""
    pose = stamped(x, y)
    yield "navigate", {"x": x, "y": y}
    if version == 2:
        yield "send_action_goal", {"action_name": "navigate_to_pose", "goal": {"pose": pose}}
    else:
        yield "send_action_goal", {"action_name": "move_base", "goal": {"target_pose": pose}}
        yield "publish_message", {"topic": "move_base_simple/goal", "message": pose}
        yield "publish_message", {"topic": "/move_base/goal", "message": {"goal": {"target_pose": pose}}}


@pytest.mark.parametrize("dialect", ["ros1", "ros2"])
async def test_a_goal_that_breaks_a_rule_is_never_sent(running, dialect):
    rig, server = await fresh(running, dialect)
    cases = [
        (5.5, 0, "safety.max_navigation_distance_m", "5.5 m"),
        (1, 1, "safety.geofence", "is outside"),
        (4, 0, "safety.geofence", "planned path leaves"),
    ]
    for x, y, rule, words in cases:
        for tool, arguments in ways(rig.ros_version, x, y):
            result = await server.fails("SAFETY_REJECTED", tool, **arguments)
            assert result["rule"] == rule, (tool, result)
            assert words in result["error"]
    result = await server.fails("NO_SOLUTION", "navigate", x=2.6, y=-1.2)
    assert "obstacle" in result["error"]
    assert {entry["name"] for entry in rig.received()} <= {"/compute_path_to_pose", "/move_base/make_plan"}


async def test_a_raw_goal_is_followed_to_its_end(running):
    rig, server = await fresh(running, "ros1")
    result = await server.ok("publish_message", topic="/move_base_simple/goal", message=stamped(0.3, 0))
    assert result["final_pose"]["x"] == pytest.approx(0.3, abs=0.05)
    assert len(rig.received("/move_base/goal")) == 1


async def test_a_goal_topic_keeps_the_rules_for_its_own_name(running):
    _, server = await fresh(running)
    result = await server.fails(
        "SAFETY_REJECTED", "publish_message", topic="/goal_pose", message=stamped(1, 0)
    )
    assert result["rule"] == "safety.deny"


async def assert_cancelled(rig, server, reason, order, **arguments):
    """Give the robot an order during a navigation, which must then end for this reason."""
    started = await server.ok("navigate", x=2.4, y=0, wait_sec=0)
    await until(lambda: any(vx for _, vx, _, _ in rig.velocities()))
    await rig.command(order, **arguments)
    result = await server.call("get_command_status", command_id=started["command_id"], wait_sec=30)
    assert (result["state"], result["stop_reason"]) == ("SAFETY_STOP", reason), result
    assert rig.received("/navigate_to_pose/_action/cancel_goal")
    assert rig.velocities()[-1][1:] == (0, 0, 0)


@pytest.mark.parametrize(
    ("order", "arguments", "reason"),
    [
        ("navigation", {"speed": 0.9}, "overspeed"),
        ("teleport", {"x": 0.3, "y": 1.5}, "odometry_jump"),
        ("doubt", {"sigma_m": 3}, "localization_lost"),
    ],
)
async def test_a_monitor_cancels_the_goal(running, order, arguments, reason):
    await assert_cancelled(*await fresh(running), reason, order, **arguments)


@pytest.mark.parametrize(
    ("topic", "how", "setting", "reason"),
    [
        ("/odom", "repeat", "odom_stale_sec", "odometry_stale"),
        ("/scan", "silent", "sensor_stale_sec", "scan_stale"),
    ],
)
async def test_a_frozen_sensor_cancels_the_goal(running, tmp_path, topic, how, setting, reason):
    rig, _ = await fresh(running)
    async with reins(rig, tmp_path, safety=SAFETY | {setting: 2}) as server:
        await assert_cancelled(rig, server, reason, "freeze", topic=topic, how=how)


async def test_a_navigation_that_strays_is_stopped_at_the_geofence(running):
    rig, server = await fresh(running)
    await rig.command("navigation", detour=[1.0, 2.0])
    result = await server.fails("SAFETY_STOP", "navigate", x=2, y=0)
    assert result["stop_reason"] == "geofence"
    assert 0.3 < (await rig.command("state"))["y"] < 0.8


async def test_a_robot_outside_the_geofence_may_come_back_in(running):
    rig, server = await fresh(running)
    await rig.command("teleport", x=0.5, y=0.9, yaw=-1.57)
    await until(lambda: is_at(server, 0.5))
    assert (await server.ok("navigate", x=0.5, y=0.3))["final_pose"]["y"] < 0.6


async def test_a_goal_topic_in_a_namespace_behind_a_mux_is_held_to_the_distance_limit(tmp_path):
    async with (
        sim_robot("ros2", tmp_path, "--namespace", "r1", "--twist-mux", "--sim-time") as rig,
        reins(rig, tmp_path, safety={"max_navigation_distance_m": 0.8}) as server,
    ):
        await server.ok("publish_message", topic="/r1/goal_pose", message=stamped(0.3, 0))
        await rig.command("navigation", detour=[2.4, 0])
        result = await server.fails(
            "SAFETY_STOP", "publish_message", topic="/r1/goal_pose", message=stamped(-0.2, 0)
        )
        assert (result["stop_reason"], result["stopped"]) == ("distance_limit", True)
        assert 1.1 < (await rig.command("state"))["x"] < 1.8


async def test_a_claimed_success_is_checked(running):
    rig, server = await fresh(running)
    await rig.command("navigation", short_by=0.8)
    result = await server.fails("ROBOT_ERROR", "navigate", x=1, y=0)
    assert result["stop_reason"] == "missed_goal"
    assert result["distance_remaining_m"] > 0.6


async def test_a_flat_battery_keeps_it_home(running):
    rig, server = await fresh(running)
    await rig.command("battery", percent=5)

    async def is_flat():
        return (await server.ok("get_state"))["battery"]["percent"] == 5

    await until(is_flat)
    result = await server.fails("SAFETY_REJECTED", "navigate", x=1, y=0)
    assert result["rule"] == "safety.min_battery_percent"


async def test_a_lost_robot_is_refused_until_it_is_given_a_pose_which_needs_a_token(running):
    rig, server = await fresh(running)
    await rig.command("unlocalize")

    async def is_refused():
        return "not localized" in (await server.call("navigate", x=1, y=0, dry_run=True)).get("error", "")

    await until(is_refused)
    estimate = {"header": {"frame_id": "map"}, "pose": {"pose": stamped(0.5, -0.5)["pose"]}}
    call = {"topic": "/initialpose", "message": estimate}
    pending = await server.fails("PENDING_CONFIRMATION", "publish_message", **call)
    assert "geofence" in pending["summary"]
    assert rig.received("/initialpose") == []
    await server.ok("publish_message", **call, confirm_token=pending["confirm_token"])
    assert (await server.ok("navigate", x=1, y=0, dry_run=True))["start"]["y"] == -0.5


async def test_a_service_that_relocalizes_needs_a_token_and_leaves_the_robot_unsure(running):
    rig, server = await fresh(running, "ros1")
    call = {"service": "/global_localization"}
    pending = await server.fails("PENDING_CONFIRMATION", "call_service", **call)
    assert "geofence" in pending["summary"]
    assert rig.received("/global_localization") == []
    await server.ok("call_service", **call, confirm_token=pending["confirm_token"])

    async def is_refused():
        return "not sure where" in (await server.call("navigate", x=1, y=0, dry_run=True)).get("error", "")

    await until(is_refused)


async def test_bad_arguments_are_named(running):
    _, server = await fresh(running)
    for arguments in ({}, {"x": 1}, {"place": "a", "x": 1, "y": 0}, {"place": " "}):
        await server.fails("INVALID_ARGUMENT", "navigate", **arguments)
    result = await server.fails("TF_UNAVAILABLE", "navigate", x=1, y=0, frame="base_lnk")
    assert "base_link" in result["error"]


async def test_in_real_mode_an_approval_is_for_the_place_as_it_was(tmp_path):
    async with sim_robot("ros2", tmp_path) as rig, reins(rig, tmp_path, mode="real") as server:
        await server.ok("save_place", name="Dock")
        await rig.command("teleport", x=-0.4)
        await until(lambda: is_at(server, -0.4))
        pending = await server.fails("PENDING_CONFIRMATION", "navigate", place="dock")
        assert "'Dock' at (0.00, 0.00)" in pending["summary"]
        assert (await server.operator("approve", pending["confirm_token"], typed="y\n"))[0] == 0
        assert (await server.ok("save_place", name="dock"))["replaced"]["name"] == "Dock"
        result = await server.call("navigate", place="dock", confirm_token=pending["confirm_token"])
        assert not result["success"]
        assert rig.received("/navigate_to_pose") == []
        await server.ok("save_place", name="DOCK", forget=True)
        assert (await server.ok("list_places"))["places"] == []


async def is_at(server, x):
    return (await server.ok("get_state"))["pose"]["x"] == x
