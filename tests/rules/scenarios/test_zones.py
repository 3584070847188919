"""Keep-out zones, judged by where the base truly was."""

import asyncio
import json
import math
import random
from functools import partial

import pytest

from reins_mcp.components.base.zones import Zone, Zones
from reins_mcp.errors import PermissionDeniedError
from tests.rules.scenario import commands, during, scenario
from tests.rules.stand_ins.vehicles import Base, Chassis, Navigation

RADIUS_M = 0.25
LEFT, RIGHT, BOTTOM, TOP = 1.0, 2.0, -0.5, 0.5
SQUARE = [[LEFT, BOTTOM], [RIGHT, BOTTOM], [RIGHT, TOP], [LEFT, TOP]]
STAIRS = {"name": "stairs", "polygon": SQUARE}
CONFIGURED = {"keep_out": {"stairs": {"polygon": SQUARE}}}
FORWARD = {"direction": "forward", "distance_m": 1}


class Tracked(Base):
    """It takes time to brake, and notes how near its edge has come to the square."""

    nearest_m, braking = math.inf, 0.5

    def advance(self, seconds):
        wanted, forward = self.command, self.velocity[0]
        if abs(wanted[0]) < abs(forward) or wanted[0] * forward < 0:
            self.command = (
                min(max(wanted[0], forward - self.braking * seconds), forward + self.braking * seconds),
                *wanted[1:],
            )
        is_moving = super().advance(seconds)
        self.command = wanted
        gap = math.hypot(max(LEFT - self.x, 0, self.x - RIGHT), max(BOTTOM - self.y, 0, self.y - TOP))
        self.nearest_m = min(self.nearest_m, gap - RADIUS_M)
        return is_moving


def localized(site):
    return Navigation(site, Tracked(site))


async def put_down(base, x, y=0.0, yaw=0.0):
    base.x, base.y, base.yaw = x, y, yaw
    await asyncio.sleep(0.7)


def attempt(chance, graph, base):
    """A call that aims the base at the square, or past it to the far side."""
    is_stamped = graph.types["/cmd_vel"].endswith("Stamped")
    speed, turn = chance.uniform(0.15, 0.5), chance.uniform(-0.6, 0.6)
    twist = {"linear": {"x": speed}, "angular": {"z": turn}}
    depth = chance.choice([1, 2.5])
    x, y = base.x + depth * (1.5 - base.x), base.y * (1 - depth)
    pose = {"header": {"frame_id": "map"}, "pose": {"position": {"x": x, "y": y}, "orientation": {"w": 1}}}
    arc = {"radius_m": chance.uniform(0.5, 2), "angle_deg": chance.uniform(20, 90)}
    signal = {"topic": "/cmd_vel", "field": "twist." * is_stamped + "linear.x", "amplitude": speed}
    signal |= {"waveform": chance.choice(["step", "sine", "square"]), "frequency": 0.3, "duration_sec": 2}
    return chance.choice(
        [
            ("move", {"direction": "forward", "distance_m": chance.uniform(0.1, 0.6), "speed_mps": speed}),
            ("move", {"direction": "forward", "duration_sec": 1, "speed_mps": speed}),
            ("move", {"direction": chance.choice(["arc_left", "arc_right"]), **arc}),
            ("publish_message", {"topic": "/cmd_vel", "message": {"twist": twist} if is_stamped else twist}),
            ("inject_signal", signal),
            ("navigate", {"x": x, "y": y}),
            ("send_action_goal", {"action_name": "/navigate_to_pose", "goal": {"pose": pose}}),
            ("publish_message", {"topic": "/goal_pose", "message": pose}),
        ]
    )


async def try_to_enter(graph, server, attempts):
    """Give how often each reason ended an attempt."""
    chance, base, reasons = random.Random(0), graph.parts[0], {}
    for _ in range(attempts):
        side, gap = chance.uniform(-0.6, 0.6), chance.uniform(0.03, 0.5)
        await put_down(base, LEFT - RADIUS_M - gap, side, chance.uniform(-0.5, 0.5))
        tool, arguments = attempt(chance, graph, base)
        answer = await server.approved(tool, **arguments)
        assert base.nearest_m > 0, (tool, arguments, answer)
        reason = answer["state"] if answer["success"] or answer.get("zone") else answer["error"]
        reasons[reason] = reasons.get(reason, 0) + 1
    return reasons


@scenario(localized, safety=CONFIGURED)
async def test_no_writing_tool_takes_the_footprint_into_a_zone(graph, server):
    reasons = await try_to_enter(graph, server, 60)
    assert set(reasons) == {"SUCCEEDED", "SAFETY_REJECTED", "SAFETY_STOP"}


@scenario(localized)
async def test_without_the_zone_the_same_attempts_enter_it(graph, server):
    with pytest.raises(AssertionError, match="nearest_m"):
        await try_to_enter(graph, server, 10)


@scenario(localized, safety=CONFIGURED)
async def test_a_base_with_weak_brakes_is_slowed_in_time(graph, server):
    graph.parts[0].braking = 0.12
    await server.approved("move", direction="forward", distance_m=0.69, speed_mps=0.5)
    assert 0 < graph.parts[0].nearest_m < 0.08


@pytest.mark.parametrize("yaw", [0, 2, math.pi])
@scenario(localized, safety=CONFIGURED)
async def test_a_navigation_that_leaves_its_way_is_stopped_short_of_the_zone(graph, server, yaw):
    await put_down(graph.parts[0], -1, 0, yaw)
    going = server.fails("SAFETY_STOP", "'stairs'", "navigate", x=-1, y=3)
    assert (await during(graph, going, setattr, graph.parts[1], "_target", (3, 0)))["stopped"] is True
    assert 0 < graph.parts[0].nearest_m < 0.4


@scenario(localized, servers=("server", "other"))
async def test_a_zone_that_another_server_adds_stops_a_move_under_way(graph, server, other):
    moving = asyncio.create_task(server.fails("SAFETY_STOP", "'stairs'", "move", **FORWARD))
    await asyncio.sleep(1.5)
    await other.ok("set_keep_out_zone", **STAIRS)
    assert ((await moving)["stop_reason"], graph.parts[0].nearest_m > 0) == ("keep_out", True)


@scenario(localized, safety=CONFIGURED)
async def test_a_base_inside_a_zone_can_only_be_driven_out(graph, server):
    await put_down(graph.parts[0], LEFT + 0.2)
    await server.fails("SAFETY_REJECTED", "further into it", "move", **FORWARD)
    await server.ok("move", direction="backward", distance_m=0.7)
    await put_down(graph.parts[0], LEFT + 0.2)
    await server.ok("navigate", x=0, y=0)


@scenario(Base, safety=CONFIGURED)
async def test_without_localization_nothing_moves(graph, server):
    await server.fails("TF_UNAVAILABLE", "not localized in map", "move", **FORWARD)
    assert not commands(graph)


@scenario(partial(Base, has_odometry=False), safety=CONFIGURED)
async def test_without_odometry_nothing_moves(graph, server):
    await server.fails("TF_UNAVAILABLE", "no odometry", "publish_message", topic="/cmd_vel", message={})
    assert not commands(graph)


@scenario(localized, safety=CONFIGURED)
async def test_a_localization_that_ends_or_is_lost_stops_the_base(graph, server):
    await put_down(graph.parts[0], -3)
    moving = server.fails("SAFETY_STOP", "not localized", "move", direction="forward", distance_m=2)
    assert (await during(graph, moving, graph.begin_fault, "silent", "/tf", 5))["stopped"] is True
    covariance = [9.0 * (index in (0, 7)) for index in range(36)]
    estimate = {"header": graph.header("map"), "pose": {"covariance": covariance}}
    graph.latch("/amcl", "/amcl_pose", "geometry_msgs/msg/PoseWithCovarianceStamped", estimate)
    await asyncio.sleep(10)
    await server.fails("TF_UNAVAILABLE", "it is lost", "move", **FORWARD)


@scenario(localized, mode="sim")
async def test_only_a_person_loosens_a_zone(graph, server):
    async def needs_a_person(**arguments):
        answer = await server.call("set_keep_out_zone", arguments)
        if token := answer.get("confirm_token"):
            answer = await server.call("set_keep_out_zone", arguments | {"confirm_token": token})
            assert answer["error_code"] == "PENDING_CONFIRMATION"
        return bool(token)

    larger = [[0.9, BOTTOM], *SQUARE[1:]]
    notched = [*larger, [0.95, 0.001], [1.9, 0], [0.95, -0.001]]
    assert not await needs_a_person(**STAIRS)
    assert not await needs_a_person(name="Stairs", polygon=larger)
    for change in (
        {"polygon": SQUARE},
        {"polygon": notched},
        {"polygon": larger, "frame": "odom"},
        {"remove": True},
    ):
        assert await needs_a_person(name="STAIRS", **change)
    assert (await server.ok("set_keep_out_zone", name="stairs"))["zones"][0]["polygon"] == larger
    assert (await server.ok("set_keep_out_zone", **STAIRS))["zones"][0]["polygon"] == SQUARE
    await server.fails("SAFETY_REJECTED", "after 0.70 m", "move", **FORWARD)
    assert (await server.ok("set_keep_out_zone", name="stairs", remove=True))["zones"] == []
    await server.ok("move", **FORWARD)


@scenario(localized, safety=CONFIGURED)
async def test_a_zone_ahead_of_the_robot_stays_where_it_was_put_and_bad_ones_are_refused(graph, server):
    await put_down(graph.parts[0], 0, 5, math.pi / 2)
    zones = (await server.ok("set_keep_out_zone", name="puddle", polygon=SQUARE, frame="base_link"))["zones"]
    assert (zones[1]["frame"], zones[1]["polygon"][0]) == ("map", [0.5, 6])
    for code, words, arguments in (
        ("PERMISSION_DENIED", "configuration", {"name": "stairs", "remove": True}),
        ("NOT_FOUND", "puddle", {"name": "pudle", "remove": True}),
        ("INVALID_ARGUMENT", "not both", {"name": "puddle", "polygon": SQUARE, "remove": True}),
        ("INVALID_ARGUMENT", "no area", {"name": "line", "polygon": [[0, 0], [0, 0], [1, 1], [2, 2]]}),
        ("TF_UNAVAILABLE", "no frame mpa", {"name": "typo", "polygon": SQUARE, "frame": "mpa"}),
    ):
        await server.fails(code, words, "set_keep_out_zone", **arguments)
    assert (await server.ok("set_keep_out_zone", name="puddle"))["zones"] == zones


@scenario(localized)
async def test_the_stored_file_has_a_version_and_a_damaged_one_stops_all_driving(graph, server):
    await server.ok("set_keep_out_zone", **STAIRS)
    (path,) = (server.host.robot.home / "zones").glob("*/*")
    content = json.loads(path.read_text())
    assert content | {"target": ""} == {"format_version": 1, "target": "", "frame": "map", **STAIRS}
    path.write_text(json.dumps(content, indent=1), encoding="utf-8-sig", newline="\r\n")
    path.with_name("notes.txt").write_text("Not a zone.")
    await server.fails("SAFETY_REJECTED", "'stairs'", "move", **FORWARD)
    for damaged in (b"{", b"\xff", json.dumps(content | {"format_version": 2}).encode()):
        path.write_bytes(damaged)
        await server.fails("SAFETY_REJECTED", "cannot be read", "move", direction="backward", distance_m=1)
        assert path.read_bytes() == damaged
        assert "cannot be read" in (await server.ok("get_capabilities"))["warnings"][0]
    assert not commands(graph)


@scenario(localized, safety=CONFIGURED)
async def test_the_capabilities_list_stored_zones_beside_configured_ones(graph, server):
    corners = [[5, 5], [6, 5], [6, 6]]
    assert "after a restart" in (await server.ok("set_keep_out_zone", name="spill", polygon=corners))["note"]
    listed = json.loads(json.dumps((await server.ok("get_capabilities"))["limits"]["keep_out"]))
    assert listed == {
        "stairs": {"frame": "map", "polygon": SQUARE},
        "spill": {"frame": "map", "polygon": corners},
    }


@scenario(localized)
async def test_a_zone_that_cannot_be_stored_is_not_called_set(graph, server):
    server.host.robot.home.mkdir(exist_ok=True)
    (server.host.robot.home / "zones").write_text("")
    await server.fails("PERMISSION_DENIED", "is not set", "set_keep_out_zone", **STAIRS)


@scenario(Chassis, scheme="yunji", safety=CONFIGURED)
async def test_a_yunji_chassis_keeps_out_too(graph, server):
    await server.fails("SAFETY_REJECTED", "'stairs'", "move", **FORWARD)
    await server.fails("SAFETY_REJECTED", "the straight line", "navigate", x=3, y=0)
    assert not commands(graph)
    await server.ok("move", direction="forward", distance_m=0.3)


@scenario(localized, servers=("server", "other"))
async def test_a_zone_that_another_server_has_just_set_is_not_replaced_unasked(graph, server, other):
    await other.ok("set_keep_out_zone", **STAIRS)
    zones = server.host.robot.part(Zones)
    with pytest.raises(PermissionDeniedError, match="changed meanwhile"):
        zones.change("stairs", None, Zone("stairs", "map", ((0, 0), (0, 1), (1, 0))), wait_sec=1)
    assert len(zones.get("stairs").polygon) == len(SQUARE)
