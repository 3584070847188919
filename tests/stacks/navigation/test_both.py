"""What move_base and Nav2 must both do, with their AMCL and map server, judged by where the base truly is."""

import math
import time

import pytest

from tests.stacks.navigation.conftest import KITCHEN, is_still, send_another_goal
from tests.stacks.workspace import ENDINGS, ended_by, nodes_of, outcome, true_state
from tests.support.waiting import until


@pytest.fixture(params=["move_base", "nav2"])
def stack(request):
    return request.param


async def test_it_goes_through_the_door_and_back_to_a_saved_place(rig, server):
    await server.ok("save_place", name="start")
    for goal, x in ((KITCHEN, 4), ({"place": "start"}, 0)):
        assert (result := await outcome(server, await server.ok("navigate", **goal)))["success"], result
        state = await rig.command("state")
        assert math.hypot(state["x"] - x, state["y"]) < 0.35


async def test_it_passes_each_waypoint(rig, server):
    via = [{"x": -1.0, "y": -1.0}, {"x": 1.0, "y": -1.0}]
    started = await server.ok("navigate", x=0, y=0, via=via, wait_sec=0)
    for point in (*(tuple(each.values()) for each in via), (0, 0)):
        await true_state(rig, lambda state, at=point: math.dist((state["x"], state["y"]), at) < 0.35)
    assert (await outcome(server, started))["success"]


async def test_a_zone_in_the_door_refuses_the_planned_path_and_stops_one_under_way(rig, server):
    door = [[1.9, -0.6], [2.2, -0.6], [2.2, 0.6], [1.9, 0.6]]
    started = await server.ok("navigate", **KITCHEN, wait_sec=0)
    await true_state(rig, lambda state: state["vx"] > 0.1)
    await server.ok("set_keep_out_zone", name="door", polygon=door)
    assert (await outcome(server, started))["stop_reason"] == "keep_out"
    assert (await true_state(rig, is_still))["x"] < 1.9 - 0.2
    assert "door" in (await server.fails("SAFETY_REJECTED", "navigate", **KITCHEN))["error"]


@pytest.mark.parametrize("ending", ENDINGS)
async def test_a_navigation_is_ended(rig, server, ending):
    started = await server.ok("navigate", **KITCHEN, wait_sec=0)
    await true_state(rig, lambda state: state["vx"] > 0.2)
    async with ended_by(ending, server, started):
        assert (await true_state(rig, is_still))["x"] < 3


async def test_a_costmap_shows_a_new_box(rig, server):
    before = (await server.ok("get_map", topic=rig.costmap))["cells"]["occupied"]
    await rig.command("boxes", given=[[-1.0, -1.0, -0.6, -0.6]])

    async def shows_it():
        return (await server.ok("get_map", topic=rig.costmap))["cells"]["occupied"] > before + 50

    await until(shows_it, "the box")


def initial_pose(frame, x, sigma_m=0.001):
    covariance = [sigma_m**2 * (index in (0, 7)) + 1e-6 * (index == 35) for index in range(36)]
    pose = {"pose": {"position": {"x": x}, "orientation": {"w": 1}}, "covariance": covariance}
    return {"topic": "/initialpose", "message": {"header": {"frame_id": frame}, "pose": pose}}


async def approved(server, tool, **arguments):
    token = (await server.fails("PENDING_CONFIRMATION", tool, **arguments))["confirm_token"]
    return await server.call(tool, **arguments, confirm_token=token)


async def test_an_initial_pose_succeeds_only_once_it_is_adopted(server):
    assert not (await approved(server, "publish_message", **initial_pose("odom", 0.36)))["success"]
    adopted = await approved(server, "publish_message", **initial_pose("map", 0.12))
    assert adopted["pose"]["x"] == pytest.approx(0.12, abs=0.02)


async def test_a_goal_in_a_pillar_is_refused(rig, server):
    refusal = await server.fails("NO_SOLUTION", "navigate", x=0.85, y=1.15)
    assert "navigation.tolerance_m" in refusal["error"]
    assert not any(any(velocity[1:]) for velocity in rig.velocities())


async def test_a_lost_robot_is_called_so(rig, server):
    await approved(server, "call_service", service=rig.global_localization)

    async def is_lost():
        return (await server.ok("get_state", frame="map")).get("lost")

    await until(is_lost, "AMCL's estimate")
    assert any("is lost" in warning for warning in (await server.ok("get_map"))["warnings"])
    assert not (await server.ok("preflight"))["ready"]


async def test_a_goal_that_another_client_replaces_raises_no_alarm(rig, server):
    started = await server.ok("navigate", **KITCHEN, wait_sec=0)
    await true_state(rig, lambda state: state["vx"] > 0.1)
    await send_another_goal(rig, 3.5, 1.0)
    result = await outcome(server, started)
    assert (result["stop_reason"], "hardware" in result["remediation"]) == ("cancelled_by_another", False)
    await true_state(rig, lambda state: math.hypot(state["x"] - 3.5, state["y"] - 1) < 0.35)


async def test_a_stop_with_the_navigator_dead_names_that_promptly(rig, server):
    (node,) = nodes_of(rig.ros, rig.navigator)
    node.kill()
    await until(lambda: not node.is_running(), "it to end")

    async def names_it():
        """The graph lists a dead node for a while. No answer may be late or raise an alarm meanwhile."""
        asked = time.monotonic()
        answer = await server.call("stop")
        assert answer["success"] or "has died or hangs" in answer["error"], answer
        assert "hardware" not in answer.get("remediation", "")
        assert (answer["at_rest"]["base"], time.monotonic() - asked < 6) == (True, True)
        return any("navigation has died" in warning for warning in answer.get("warnings", ()))

    await until(names_it, "the cause")
