"""What move_base and AMCL showed: a recovery that ignores cancels, other clients and a lost robot."""

import asyncio
import math
import time
from functools import partial

import pytest

from reins_mcp.components.navigation.costmaps import UPDATE_TYPE, Costmaps
from reins_mcp.components.navigation.localization import ESTIMATE_TYPE
from reins_mcp.errors import RobotError
from reins_mcp.links.writes import is_cancel
from tests.rules import carrier
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.part import TWIST
from tests.rules.stand_ins.vehicles import Base, Navigation

COSTMAP = "/move_base/global_costmap/costmap"
ORIGIN = {"position": {"x": 0.0, "y": 0.0, "z": 0.0}, "orientation": {"x": 0.0, "y": 0.0, "z": 0.0, "w": 1.0}}
GRID = {
    "header": {"frame_id": "map"},
    "info": {"width": 4, "height": 3, "resolution": 0.5, "origin": ORIGIN},
    "data": [0] * 12,
}


class MoveBase(Navigation):
    """Its rotate recovery commands a turn 20 times a second for 6 s, and only then looks at a cancel."""

    def __init__(self, site):
        super().__init__(site, Base(site))
        self.is_planning, self._recovery_ends, self._is_cancelled = False, 0.0, False
        self.graph.stream("/move_base", "/cmd_vel", TWIST)

    def recover(self):
        self._recovery_ends = time.monotonic() + 6
        self._turn()

    def _turn(self):
        if time.monotonic() < self._recovery_ends:
            self.graph.act(self._base.take_twist, turning := {"linear": {}, "angular": {"z": 1.0}})
            self.graph.emit("/cmd_vel", turning)
            asyncio.get_running_loop().call_later(0.05, self._turn)
        elif self._is_cancelled:
            self._end("canceled")

    def _cancel(self, goals, is_for_all):
        self._is_cancelled = time.monotonic() < self._recovery_ends
        if not self._is_cancelled:
            super()._cancel(goals, is_for_all)

    def advance(self, seconds):
        return self.is_planning or time.monotonic() < self._recovery_ends or super().advance(seconds)


class Amcl:
    """It ignores a pose that is not in the map's frame, and takes a second over one that is."""

    def __init__(self, site, sigma_m=0.1):
        self.graph, self.correction = site.graph, (0.0, 0.0)
        covariance = [sigma_m**2] * 36
        self.graph.latch("/amcl", "/amcl_pose", ESTIMATE_TYPE, {"pose": {"covariance": covariance}})
        self.graph.subscribe("/amcl", "/initialpose", ESTIMATE_TYPE, self._take)
        self.graph.latch("/map_server", "/map", "nav_msgs/msg/OccupancyGrid", GRID)
        self.graph.alter("/tf", self._corrected)

    def _take(self, message):
        pose = message["pose"]["pose"]
        correction = pose["position"]["x"], 2 * math.asin(pose.get("orientation", {}).get("z", 0))
        if message["header"]["frame_id"] == "map":
            asyncio.get_running_loop().call_later(1, setattr, self, "correction", correction)

    def _corrected(self, message):
        (first, second), (x, yaw) = message["transforms"], self.correction
        turn = {"x": 0, "y": 0, "z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
        return {
            "transforms": [
                first | {"transform": {"translation": {"x": x, "y": 0, "z": 0}, "rotation": turn}},
                second,
            ]
        }


move_base = partial(scenario, MoveBase, ros_version=1)


async def findings(server):
    return {each["name"]: each for each in (await server.ok("preflight"))["checks"]}


@pytest.mark.parametrize("is_reins_goal", [True, False])
@move_base()
async def test_a_stop_during_a_recovery_answers_within_a_second_and_goes_on_sending(
    graph, server, is_reins_goal
):
    base, navigation = graph.parts[:2]
    if is_reins_goal:
        await server.ok("navigate", x=5, y=0, wait_sec=1)
    else:
        navigation.drive_from_elsewhere()
    navigation.recover()
    await asyncio.sleep(0.2)
    asked = time.monotonic()
    answer = await server.fails("ROBOT_ERROR", "still moves", "stop")
    assert (answer["stopped"], time.monotonic() - asked < 1) == (False, True)
    await asyncio.sleep(8)
    assert base.yaw < 2, "unopposed, it turns 6 rad"
    sent = len(graph.record.received)
    await asyncio.sleep(5)
    assert len(graph.record.received) == sent


@move_base()
async def test_a_base_that_another_node_drives_on_is_reported_at_once(graph, server):
    graph.parts[1].recover()
    graph.remove("/move_base/goal", "/move_base")
    await asyncio.sleep(2.5)
    asked = time.monotonic()
    assert (await server.fails("ROBOT_ERROR", "still moves", "stop"))["at_rest"]["base"] is False
    assert time.monotonic() - asked < 1


@pytest.mark.parametrize(
    ("parameters", "advice"),
    [
        ({"clearing_rotation_allowed": True}, "clearing_rotation_allowed"),
        ({"recovery_behaviors": [{"type": "rotate_recovery/RotateRecovery"}]}, "recovery_behaviors"),
        ({"clearing_rotation_allowed": False}, None),
        ({"clearing_rotation_allowed": True, "recovery_behavior_enabled": False}, None),
    ],
)
@move_base()
async def test_preflight_names_the_setting_of_the_rotate_recovery(graph, server, parameters, advice):
    graph.declare("/move_base", **parameters)
    finding = (await findings(server)).get("recovery")
    assert f"/move_base/{advice}" in finding["remediation"] if advice else finding is None


@move_base()
async def test_a_base_whose_navigation_is_planning_for_another_client_is_not_moved(graph, server):
    graph.parts[1].is_planning = True
    graph.parts[1].drive_from_elsewhere()
    await server.fails("BUSY", "another client's goal", "move", direction="forward", distance_m=1)
    assert not commands(graph)


@scenario(sites={space: [lambda site: Navigation(site, Base(site))] for space in ("/left", "/right")})
async def test_another_base_s_goal_does_not_hold_up_a_move(graph, server):
    graph.parts[3].drive_from_elsewhere()
    await server.ok("move", direction="forward", distance_m=0.2, component="left_base")
    assert graph.parts[0].x == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("ros_version", [1, 2])
def test_a_goal_that_another_client_replaces_is_no_alarm_and_that_one_goes_on(home, ros_version):
    async def script(graph, server):
        base, navigation = graph.parts[:2]
        going = server.fails("CANCELLED", "replaced the goal", "navigate", x=-3, y=0)
        answer = await during(graph, going, navigation.drive_from_elsewhere)
        assert (answer["stop_reason"], answer["stopped"]) == ("cancelled_by_another", False)
        assert "hardware" not in answer["remediation"]
        await asyncio.sleep(10)
        assert base.x == pytest.approx(2, abs=0.2)

    scenario(lambda site: Navigation(site, Base(site)), ros_version=ros_version)(script)(home)


@move_base()
async def test_a_stop_with_move_base_dead_names_that_and_raises_no_alarm(graph, server):
    await server.ok("stop")
    graph.remove("/move_base", *(f"/move_base/{leaf}" for leaf in ("goal", "cancel", "status")))
    answer = await server.ok("stop")
    assert answer["at_rest"]["base"] is True
    assert answer["warnings"][0].startswith("The node of the navigation has died")


@move_base()
async def test_a_costmap_has_its_patches(graph, server):
    graph.latch("/move_base", COSTMAP, "nav_msgs/msg/OccupancyGrid", GRID)
    graph.stream("/move_base", f"{COSTMAP}_updates", UPDATE_TYPE)
    await asyncio.sleep(5)
    costmaps = server.host.robot.part(Costmaps)
    assert (await costmaps.read(COSTMAP))[0].cells == bytes(12)
    await asyncio.sleep(100)
    for x in (1, 3):  # The second does not fit.
        graph.emit(f"{COSTMAP}_updates", {"x": x, "y": 1, "width": 2, "height": 2, "data": [100, 99, 98, 97]})
    assert list((await costmaps.read(COSTMAP))[0].cells) == [0, 0, 0, 0, 0, 100, 99, 0, 0, 98, 97, 0]
    await asyncio.sleep(700)
    assert not graph.listeners[f"{COSTMAP}_updates"]


def initial_pose(frame, x, yaw=0.0):
    pose = {"position": {"x": x}, "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}}
    return {"topic": "/initialpose", "message": {"header": {"frame_id": frame}, "pose": {"pose": pose}}}


@pytest.mark.parametrize(("x", "yaw"), [(0.12, 0), (0, 0.2), (3, 1), (0, 0)])
@move_base(Amcl)
async def test_an_initial_pose_succeeds_once_it_is_adopted(graph, server, x, yaw):
    pose = (await server.ok("publish_message", **initial_pose("map", x, yaw)))["pose"]
    assert (pose["x"], pose["yaw"]) == pytest.approx((x, yaw), abs=0.001)


@move_base(Amcl)
async def test_an_initial_pose_that_is_ignored_is_a_failure(graph, server):
    await server.fails("ROBOT_ERROR", "does not show", "publish_message", **initial_pose("odom", 0.36))


def stopping_short(site):
    poses = [{"pose": {"position": {"x": x, "y": 0.0}}} for x in (0.0, 1.55)]
    site.graph.serve(
        "/move_base", "/move_base/make_plan", "nav_msgs/srv/GetPlan", lambda _: {"plan": {"poses": poses}}
    )


@move_base(stopping_short)
async def test_a_path_that_ends_short_of_the_goal_is_not_set_off_on(graph, server):
    await server.fails("NO_SOLUTION", "0.45 m from the goal", "navigate", x=2, y=0)
    assert not commands(graph)


@move_base(partial(Amcl, sigma_m=2.8))
async def test_a_lost_robot_is_called_so_wherever_its_pose_is_given(graph, server):
    state, picture = await server.ok("get_state", frame="map"), await server.ok("get_map")
    assert state["lost"] is True
    assert all("is lost" in answer["warnings"][-1] for answer in (state, picture))
    assert (await findings(server))["localization"]["status"] == "fail"


@pytest.mark.parametrize("is_moving", [False, True])
@scenario(lambda site: Navigation(site, Base(site)))
async def test_a_navigator_that_is_dead_but_still_listed_is_an_alarm_only_if_the_base_moves(
    graph, server, monkeypatch, is_moving
):
    send_stop = carrier.MemorySession.send_stop

    async def unanswered(session, steps):
        await send_stop(session, steps)
        if any(map(is_cancel, steps)):
            raise RobotError(f"{steps[0].name} did not answer.")

    monkeypatch.setattr(carrier.MemorySession, "send_stop", unanswered)
    graph.begin_fault("slipping", graph.parts[0].sheet.name, 60 * is_moving)
    await asyncio.sleep(1)
    answer = await server.fails("ROBOT_ERROR", "still moves" if is_moving else "has died or hangs", "stop")
    assert answer["stopped"] is (False if is_moving else None)
    assert ("hardware" in answer["remediation"]) == is_moving


@scenario(lambda site: Navigation(site, Base(site)))
async def test_a_goal_that_another_client_cancels_is_no_success(graph, server):
    going = server.fails("CANCELLED", "cancelled or replaced", "navigate", x=3, y=0)
    answer = await during(graph, going, graph.parts[1]._end, "canceled")
    assert (answer["stop_reason"], answer["stopped"]) == ("cancelled_by_another", True)


@scenario(lambda site: Navigation(site, Base(site)))
async def test_an_arrival_that_the_odometry_does_not_confirm_is_no_success(graph, server):
    def claim_arrival():
        graph.begin_fault("silent", "/odom", 20)
        graph.parts[1]._end("succeeded")

    going = server.fails("ROBOT_ERROR", "not seen at rest", "navigate", x=3, y=0)
    assert (await during(graph, going, claim_arrival))["stopped"] is None
