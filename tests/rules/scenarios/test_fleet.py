"""A fleet: whose call is whose, stops for one and for all, and missions across robots."""

import asyncio
import json

import pytest

from reins_mcp.api.scripts import as_mission, read_run
from reins_mcp.robot import fleet_stop
from reins_mcp.toolsets.access import Access
from reins_mcp.toolsets.catalogue import Catalogue
from reins_mcp.toolsets.reply import Reply
from reins_mcp.toolsets.routing import Router
from tests.rules.fleet_scenario import fleet_scenario
from tests.rules.scenario import commands
from tests.rules.scenarios.test_missions import AHEAD, LEFT, LOOK, STAIRS, states

FAR = {"direction": "forward", "distance_m": 4, "wait_sec": 0}
STEP = AHEAD["arguments"]
REAL = {"target": {"mode": "real"}}
CARTS = {name: {"target": {"namespace": f"/{name}"}} for name in ("cart1", "cart10")}
ZONE = {"name": "stairs", **STAIRS["keep_out"]["stairs"]}


def on(robot, step):
    return {**step, "robot": robot}


async def set_off(server, *names):
    started = {name: (await server.ok("move", **FAR, robot=name))["command_id"] for name in names}
    await asyncio.sleep(1)
    assert moving(server) == set(names)
    return started


def moving(server):
    return {name for name in server.graphs if any(server.base(name).command)}


def by_name(answer, key):
    return {each["name"]: each[key] for each in answer["robots"]}


@fleet_scenario(a={}, b={"safety": {"max_move_distance_m": 0.1}}, c={"target": {"mode": "readonly"}})
async def test_a_call_names_its_robot_and_meets_that_robots_rules(server):
    for unnamed in ({}, {"robot": ""}, {"robot": "null"}):
        await server.fails("INVALID_ARGUMENT", "must name its robot", "move", **STEP, **unnamed)
    await server.fails("INVALID_ARGUMENT", "must name its robot", "get_state")
    await server.fails("NOT_FOUND", "no robot d", "move", **STEP, robot="d")
    await server.fails("SAFETY_REJECTED", "0.1 m", "move", **STEP, robot="b")
    await server.fails("PERMISSION_DENIED", "readonly", "move", **STEP, robot="c")
    await server.fails("CAPABILITY_UNAVAILABLE", "has no", "get_chassis_status", robot="a")
    moved = await server.ok("move", **STEP, robot=" A")
    assert [bool(commands(graph)) for graph in server.graphs.values()] == [True, False, False]
    assert (await server.ok("get_command_status", command_id=moved["command_id"]))["robot"] == "a"
    await server.fails("NOT_FOUND", "No robot has", "get_command_status", command_id="move-0")
    await server.fails("INVALID_ARGUMENT", "must name its robot", "get_command_status", command_id="latest")
    latest = await server.ok("get_command_status", command_id="latest", robot="a")
    assert latest["command_id"] == moved["command_id"]
    listed = await server.ok("list_robots")
    assert by_name(listed, "mode") == {"a": "sim", "b": "sim", "c": "readonly"}
    assert [pose["x"] for pose in by_name(listed, "pose").values()] == pytest.approx([0.3, 0, 0], abs=0.02)


@fleet_scenario(a={}, b={}, c={})
async def test_a_named_stop_is_for_one_robot_and_any_other_for_all(server):
    started = await set_off(server, "a", "b", "c")
    assert (await server.ok("stop", robot="a"))["stopped"] is True
    assert moving(server) == {"b", "c"}
    await server.ok("cancel_command", command_id=started["b"])
    assert moving(server) == {"c"}
    misspelt = await server.ok("stop", robot="cc", why="no such argument")
    assert (moving(server), misspelt["stopped"]) == (set(), True)
    assert "no robot 'cc'" in misspelt["warnings"][0]
    assert by_name(misspelt, "cancelled") == {"a": [], "b": [], "c": [started["c"]]}
    await set_off(server, "a", "b")
    assert by_name(await server.operate("stop", robot="b"), "stopped") == {"b": True}
    assert moving(server) == {"a"}
    assert by_name(await server.operate("stop"), "stopped") == dict.fromkeys("abc", True)


@pytest.mark.parametrize("fault", ["link down", "stops time out", "hangs"])
@fleet_scenario(a={}, b={})
async def test_a_robot_in_trouble_delays_no_other_and_is_named(server, fault):
    await set_off(server, "a", "b")
    if fault == "link down":
        server.network("a").drop(100, holder_is_on_robot=False)
    elif fault == "hangs":
        server.network("a").latency_sec = 2 * fleet_stop.ANSWER_SEC
    else:
        server.graphs["a"].begin_fault(fault, "a", 100)
    stopping = asyncio.create_task(server.call("stop"))
    await asyncio.sleep(0.001)
    assert "b" not in moving(server)
    answer = await stopping
    assert (answer["success"], by_name(answer, "success")) == (False, {"a": False, "b": True})
    assert answer["stopped"] is not True
    assert answer["error"].startswith("Not known to have stopped: a.")
    assert by_name(await server.ok("list_robots"), "is_moving")["b"] is False


@fleet_scenario(a={}, b={})
async def test_a_fleet_with_one_unmeasured_robot_is_not_called_stopped(server):
    server.graphs["b"].begin_fault("silent", "/odom", 100)
    answer = await server.ok("stop")
    assert (answer["stopped"], by_name(answer, "stopped")) == (None, {"a": True, "b": None})
    assert "of b was measured at rest" in answer["warnings"][0]


@pytest.mark.parametrize("entries", [{"a": {}, "b": {}}, CARTS], ids=["addresses", "namespaces"])
def test_latches_zones_and_places_are_each_robots_own(entries, home):
    one, other = entries

    async def script(server):
        await server.ok("set_keep_out_zone", **ZONE, robot=one)
        await server.ok("save_place", name="door", robot=one)
        await server.fails("SAFETY_REJECTED", "stairs", "navigate", x=0, y=1, robot=one)
        await server.fails("NOT_FOUND", "door", "navigate", place="door", robot=other)
        await server.ok("emergency_stop", robot=one)
        await server.ok("navigate", x=0, y=1, robot=other)
        assert by_name(await server.ok("list_robots"), "emergency_stop") == {one: True, other: False}
        assert by_name(await server.ok("emergency_stop"), "latch_saved") == {one: True, other: True}
        pending = await server.call("release_emergency_stop", robot=other)
        await server.ok("release_emergency_stop", robot=other, confirm_token=pending["confirm_token"])
        assert by_name(await server.ok("list_robots"), "emergency_stop") == {one: True, other: False}

    fleet_scenario(**entries)(script)(home)


@fleet_scenario(REAL, a={}, b={})
async def test_an_approval_and_a_grant_are_for_one_robot(server):
    pending = await server.call("move", **STEP, robot="b")
    assert pending["summary"].startswith("b: Drive")
    assert Router(server.fleet, Catalogue()).gate_of(Reply(pending)).approvals.has(pending["confirm_token"])
    assert [each["robot"] for each in (await server.operate("pending"))["pending"]] == ["b"]
    await server.operate("approve", token=pending["confirm_token"], grant_sec=60)
    await server.fails(
        "PERMISSION_DENIED", "unknown", "move", **STEP, robot="a", confirm_token=pending["confirm_token"]
    )
    await server.fails("PENDING_CONFIRMATION", "approval", "move", **STEP, robot="a")
    await server.ok("move", **LEFT["arguments"], robot="b")
    assert not commands(server.graphs["a"])
    (log,) = (server.fleet.home / "audit").iterdir()
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(e["robot"], e["by"]) for e in entries if e.get("decision") == "allowed"] == [("b", "grant")]


@fleet_scenario(**CARTS)
async def test_a_robot_under_a_namespace_neither_sees_nor_writes_its_neighbour(server):
    topics = json.dumps(await server.ok("list_topics", robot="cart1"))
    assert "/cart1/odom" in topics
    assert "/cart10" not in topics
    write = {"topic": "/cart10/cmd_vel", "message": {}, "robot": "cart1"}
    await server.fails("NOT_FOUND", "outside /cart1", "publish_message", **write)
    graph = server.graphs["cart1"]
    graph.subscribe("/display", "/map", "std_msgs/msg/String", None)
    await server.fails("SAFETY_REJECTED", "outside /cart1", "publish_message", **write | {"topic": "/map"})
    assert not graph.record.received
    await set_off(server, "cart1", "cart10")
    await server.ok("stop", robot="cart1")
    assert moving(server) == {"cart10"}


@pytest.mark.parametrize("prefixed", [(), ("cart1",), tuple(CARTS)])
def test_frames_work_with_and_without_prefixes(prefixed, home):
    async def script(server):
        for name, x in zip(CARTS, (0.5, -0.5), strict=True):
            await server.ok("set_keep_out_zone", **ZONE, robot=name)
            await server.fails("SAFETY_REJECTED", "stairs", "navigate", x=0, y=1, robot=name)
            await server.ok("navigate", x=x, y=0, robot=name)
            await server.ok("navigate", x=x, y=0, frame="base_link", robot=name)
            (goal, _) = commands(server.graphs[name], f"/{name}/navigate_to_pose")
            assert goal["pose"]["header"]["frame_id"] == f"{name}/" * (name in prefixed) + "map"
        for name, x in zip(CARTS, (1, -1), strict=True):
            for frame in ("map", f"{name}/map"):
                pose = (await server.ok("get_state", frame=frame, robot=name))["pose"]
                assert (pose["x"], server.base(name).x) == pytest.approx((x, x), abs=0.12)

    fleet_scenario(prefixed=prefixed, **CARTS)(script)(home)


@fleet_scenario(a={}, b={})
async def test_only_the_mode_of_a_fleets_robot_can_be_changed(server):
    await server.fails("PERMISSION_DENIED", "addresses", "configure_target", target="sim", robot="a")
    await server.ok("configure_target", mode="readonly", robot="a")
    assert by_name(await server.ok("list_robots"), "mode") == {"a": "readonly", "b": "sim"}
    assert len(list((server.fleet.home / "audit").iterdir())) == 1


@fleet_scenario(a={}, b=REAL, c={})
async def test_a_mission_across_robots_has_one_approval_and_each_robots_gate(server):
    steps = [
        on("a", AHEAD),
        on("b", LEFT),
        {"tool": "move", "arguments": {**STEP, "robot": "b"}},
        on("a", LOOK),
    ]
    pending = await server.fails("PENDING_CONFIRMATION", "approval", "run_mission", steps=steps)
    assert [line[:5] for line in pending["summary"].split("\n")[1:]] == ["1. a:", "2. b:", "3. b:", "4. a:"]
    assert "It starts at (0.00, 0.00), facing 90°" in pending["summary"], "b is not where a has gone"
    await server.operate("approve", token=pending["confirm_token"], grant_sec=0)
    started = await server.ok("run_mission", steps=steps, confirm_token=pending["confirm_token"], wait_sec=0)
    await server.fails("BUSY", started["command_id"], "move", **STEP, robot="b")
    await server.ok("move", **STEP, robot="c")
    answer = await server.ok("get_command_status", command_id=started["command_id"], wait_sec=60)
    assert [each["robot"] for each in answer["steps"]] == list("abba")
    ends = [value for name in "ab" for value in (server.base(name).x, server.base(name).y)]
    assert ends == pytest.approx([0.3, 0, 0, 0.3], abs=0.02)
    (log,) = (server.fleet.home / "audit").iterdir()
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    assert [each["robot"] for each in entries if each["event"] == "step"] == list("abba")
    repeated, _ = as_mission(read_run(log))
    assert [each.get("robot") or each["arguments"]["robot"] for each in repeated["steps"]] == list("abbac")


@pytest.mark.parametrize(
    ("second", "code", "words"),
    [
        (AHEAD, "INVALID_ARGUMENT", "must name its robot"),
        (on("d", AHEAD), "NOT_FOUND", "no robot d"),
        (on("b", AHEAD), "SAFETY_REJECTED", "0.1 m"),
        (on("c", AHEAD), "PERMISSION_DENIED", "readonly"),
        (on("b", {"tool": "move", "arguments": {**STEP, "robot": "a"}}), "INVALID_ARGUMENT", "two robots"),
    ],
)
@fleet_scenario(a={}, b={"safety": {"max_move_distance_m": 0.1}}, c={"target": {"mode": "readonly"}})
async def test_a_step_that_its_own_robot_refuses_moves_no_robot(server, second, code, words):
    await server.fails(code, words, "run_mission", steps=[on("a", AHEAD), second])
    assert not any(map(commands, server.graphs.values()))


@pytest.mark.parametrize("how", ["stop", "emergency_stop", "lost link"])
@fleet_scenario(a={}, b={})
async def test_what_ends_the_commands_of_one_of_its_robots_ends_the_mission(server, how):
    started = await server.ok("run_mission", steps=[AHEAD, on("b", AHEAD)], robot="a", wait_sec=0.5)
    assert moving(server) == {"a"}
    if how == "lost link":
        server.network("b").drop(1, holder_is_on_robot=True)
    else:
        await server.ok(how, robot="b")
    answer = await server.call("get_command_status", command_id=started["command_id"], wait_sec=60)
    assert (answer["success"], states(answer)[1], moving(server)) == (False, "NOT_RUN", set())
    assert server.base("a").x < 0.25
    assert not commands(server.graphs["b"])


@fleet_scenario(REAL, a={}, b={})
async def test_a_persons_stop_of_one_of_its_robots_voids_a_missions_approval(server):
    steps = [on("a", AHEAD), on("b", AHEAD)]
    token = (await server.call("run_mission", steps=steps))["confirm_token"]
    assert (await server.call("run_mission", steps=steps))["confirm_token"] == token
    assert [each["robot"] for each in (await server.operate("pending"))["pending"]] == ["a, b"]
    await server.operate("approve", token=token, grant_sec=0)
    await server.operate("stop", robot="b")
    await server.fails("PERMISSION_DENIED", "void", "run_mission", steps=steps, confirm_token=token)
    assert not any(map(commands, server.graphs.values()))


@fleet_scenario(a={}, b={})
async def test_a_key_does_only_what_it_is_for_and_any_key_may_stop(server):
    reader, of_b = Access("wall", read_only=True), Access("crew", robots=frozenset("b"))
    await server.ok("get_state", robot="a", access=reader)
    await server.fails("PERMISSION_DENIED", "only read", "move", **STEP, robot="a", access=reader)
    await server.fails("PERMISSION_DENIED", "only read", "save_place", name="x", robot="a", access=reader)
    await server.fails("PERMISSION_DENIED", "not for a", "get_state", robot="a", access=of_b)
    steps = [on("b", AHEAD), on("a", AHEAD)]
    await server.fails("PERMISSION_DENIED", "not for a", "run_mission", steps=steps, access=of_b)
    assert not any(map(commands, server.graphs.values()))
    assert (await server.ok("get_state", access=of_b))["robot"] == "b"
    listing = await server.ok("run_mission", steps=[{"tool": "list_robots"}], robot="b", access=of_b)
    assert list(by_name(listing["steps"][0]["result"], "mode")) == ["b"]
    for access, name in ((reader, {}), (of_b, {"robot": "a"})):
        await set_off(server, "a")
        await server.ok("stop", access=access, **name)
        assert not moving(server)
    refused = [each for each in server.fleet.hosts["a"].robot.gate.audit.recent if "key" in each]
    assert [(each["key"], each["tool"]) for each in refused] == [("wall", "move")]
